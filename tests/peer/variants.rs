//! The kernels that try one intrinsic: its example with other types, constants, widths, uniform operands and masks.

use std::collections::{BTreeMap, HashSet};

use itertools::Itertools;
use strum::VariantArray;
use xegen::internals::Example;
use xegen::internals::ir::{Scalar, Type};
use xegen::internals::tables::{Intrinsic, Platform};
use xegen::{Input, Options, Program};

use crate::hints::Hints;

/// A constant has these values, unless a hint gives others.
const VALUES: std::ops::RangeInclusive<i32> = 0..=32;
/// So many are tried even where xegen makes the same code for them, since it may be wrong to.
const ALWAYS_TRIED: usize = 3;

pub struct Variant {
    /// Its width and its clause.
    pub label: String,
    pub example: Example,
    pub ours: Program,
}

pub struct Maker<'a> {
    pub intrinsic: Intrinsic,
    pub platform: Platform,
    pub hints: &'a Hints,
}

fn spelled(ty: Type) -> String {
    let scalar: &str = ty.scalar.into();
    if ty.is_vector() { format!("{scalar}[{}]", ty.count) } else { scalar.into() }
}

fn joined(first: &str, second: &str) -> String {
    [first, second].iter().filter(|it| !it.is_empty()).join(", ")
}

/// The kernels of a group declare the same functions.
fn grouped(variants: impl Iterator<Item = Variant>) -> Vec<Vec<Variant>> {
    let groups = variants.into_group_map_by(|it| it.example.text.split_once("\ndeclare").unwrap().1.to_owned());
    BTreeMap::from_iter(groups).into_values().collect()
}

impl Maker<'_> {
    pub fn variants(&self) -> Vec<Vec<Variant>> {
        let (tried, mut turn) = (self.hints.all("try").map(str::to_owned), 0);
        let clauses = [String::new()].into_iter().chain(tried).chain(self.typings());
        grouped(clauses.enumerate().flat_map(|(index, clause)| self.family(&clause, index == 0, &mut turn)))
    }

    /// The example, the same at another width for some of the lanes, and one kernel of each family of the hints.
    pub fn sample(&self) -> Vec<Vec<Variant>> {
        let clauses = ["", "call partly"].into_iter().chain(self.hints.all("try"));
        grouped(clauses.zip(0..).filter_map(|(clause, turn)| self.variant(clause, turn)))
    }

    fn whole(&self, clause: &str) -> String {
        joined(clause, &self.hints.all("with").join(", "))
    }

    /// Nothing if xegen refuses it. `turn` chooses the width.
    fn variant(&self, clause: &str, turn: usize) -> Option<Variant> {
        let widths = self.platform.simd_widths();
        let (width, mut example) = (widths[turn % widths.len()], Example::of(self.intrinsic, &self.whole(clause)));
        let label = format!("{} SIMD{width} {clause}", self.platform);
        if example.text.contains("!xegen.stage") || self.hints.covers("skip", &label) {
            return None;
        }
        example.text =
            example.text.replacen(") {\n", &format!(") !intel_reqd_sub_group_size !{{i32 {width}}} {{\n"), 1);
        let ours = xegen::compile(&Input::memory("example.ll", example.text.clone()), &Options::new(self.platform));
        Some(Variant { label, example, ours: ours.ok()? })
    }

    /// For each of the signature's type variables, a clause for each other type that it may stand for.
    fn typings(&self) -> Vec<String> {
        let signature = self.intrinsic.signature();
        let shapes = signature.parameters.iter().map(|it| it.shape).chain([signature.result]);
        let operands = Example::operands(self.intrinsic, &self.whole("")).into_iter().zip(shapes);
        let variables = operands.filter(|(_, shape)| shape.variable.is_some()).into_group_map_by(|it| it.1.variable);
        let mut clauses = Vec::new();
        for (_, members) in variables.into_iter().sorted_by_key(|it| it.0) {
            let ((_, usual, _), shape) = &members[0];
            let is_other =
                |&&scalar: &&Scalar| scalar != usual.scalar && shape.admits(Type::vector(scalar, usual.count));
            for &scalar in Scalar::VARIANTS.iter().filter(is_other) {
                let typed = members.iter().map(|((name, ty, _), _)| (name, spelled(Type::vector(scalar, ty.count))));
                clauses.push(typed.map(|(name, ty)| format!("{name}: {ty}")).join(", "));
            }
        }
        // A pointer is the same whatever the type of its bits.
        let text = |clause: &str| Example::of(self.intrinsic, &self.whole(clause)).text;
        clauses.retain(|clause| text(clause) != text(""));
        clauses
    }

    /// Only the usual clause has each pair of a width and a way of calling, and each value of every constant.
    fn family(&self, clause: &str, is_usual: bool, turn: &mut usize) -> Vec<Variant> {
        let mut operands = Example::operands(self.intrinsic, &self.whole(clause));
        operands.pop();
        let variables = operands.iter().filter(|it| it.2.is_none()).map(|it| format!("{} uniform", it.0));
        let all = variables.clone().join(", ");
        let alternate = |first| variables.clone().skip(first).step_by(2).join(", ");
        let ways = [String::new(), "call partly".into(), joined(&all, "call partly"), all, alternate(0), alternate(1)];
        let mut variants = Vec::new();
        for way in ways.iter().unique() {
            for _ in 0..if is_usual { self.platform.simd_widths().len() } else { 1 } {
                *turn += 1;
                variants.extend(self.variant(&joined(clause, way), *turn));
            }
        }
        let parameters = self.intrinsic.signature().parameters.iter().zip(&operands);
        for (_, (name, ty, usual)) in parameters.filter(|(it, _)| it.is_constant && (is_usual || it.name == "op")) {
            let usual_values = || VALUES.take(if *ty == Type::I1 { 2 } else { usize::MAX }).map(|it| it.to_string());
            let stated = self.hints.values(name);
            let (is_stated, mut codes) = (stated.is_some(), HashSet::new());
            for (index, value) in stated.unwrap_or_else(|| usual_values().collect()).into_iter().enumerate() {
                let clause = joined(&format!("{name} = {value}"), clause);
                let Some(variant) = self.variant(&clause, 0) else { continue };
                let is_new = codes.insert(variant.ours.visa("example").unwrap().to_owned());
                if Some(&value) != usual.as_ref() && (is_new || is_stated || index < ALWAYS_TRIED) {
                    *turn += 1;
                    let way = &ways[*turn / self.platform.simd_widths().len() % ways.len()];
                    variants.push(self.variant(&joined(&clause, way), *turn).unwrap_or(variant));
                }
            }
        }
        variants
    }
}
