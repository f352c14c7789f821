//! The descriptions of operations, intrinsics, implicit arguments and rules.

use std::cmp::Ordering;

use strum::VariantArray;

use super::behaviour::Role;
use super::value::{Scalar, Type};
use super::{Feature, Platform};

#[allow(dead_code, unused_variables, clippy::all)]
mod generated {
    use super::*;

    include!(concat!(env!("OUT_DIR"), "/operations.rs"));

    impl ImplicitArg {
        pub(super) fn info(self) -> &'static ImplicitInfo {
            &IMPLICITS[self as usize]
        }
    }
}

pub use generated::*;

pub struct Signature {
    pub name: &'static str,
    pub docs: &'static str,
    pub parameters: &'static [Parameter],
    pub result: Shape,
    /// How the result's size stands to the first operand's.
    pub sizing: Option<Ordering>,
    /// The types and constants of its example, where the usual ones will not do.
    pub example: &'static str,
    pub effect: Effect,
    pub uniform_if: UniformIf,
    /// Whether the first two operands may change places.
    pub commutes: bool,
    pub(super) marks: u32,
    pub needs: &'static [Feature],
    /// The implicit argument that it reads, and from which component on.
    pub implicit: Option<(ImplicitArg, u32)>,
    pub lowering: Option<Lowering>,
    /// A bit for each platform where some rule lowers it.
    pub platforms: u128,
    /// The types of result for which it has an `expand`.
    pub(super) expanded: u16,
    /// For each rule of an atomic operation: the types of its address and of its result, and its platforms.
    pub(super) typings: &'static [(u16, u16, u128)],
}

pub struct Parameter {
    pub name: &'static str,
    pub shape: Shape,
    pub is_constant: bool,
    /// Stands for all the remaining operands.
    pub is_variadic: bool,
    pub(super) role: Option<Role>,
}

/// The types that an operand or a result may have.
#[derive(Clone, Copy)]
pub struct Shape {
    /// A bit for each `Scalar`.
    pub scalars: u16,
    /// Shapes with the same variable have the same scalar type.
    pub variable: Option<u8>,
    /// `None` for any number of elements.
    pub length: Option<u16>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Pure,
    Reads,
    Writes,
}

/// When a result is the same in all lanes.
#[derive(Clone, Copy)]
pub enum UniformIf {
    Always,
    Never,
    AllOperands,
    AnyOf(&'static [u8]),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Lowering {
    Rule,
    /// By a rule that calls Rust.
    Emitter,
}

/// The largest set of work-items that share a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Spread {
    Launch,
    Group,
    Thread,
    Lane,
}

/// What puts an implicit argument in the payload.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Supplier {
    Driver,
    Application,
    Pixel,
    Ray,
}

struct ImplicitInfo {
    pub supplier: Supplier,
    pub name: &'static str,
    pub ty: Type,
    pub spread: Spread,
    pub describes_argument: bool,
}

pub struct RuleInfo {
    pub file: &'static str,
    pub line: u32,
    /// The rule's text up to its `=>`.
    pub head: &'static str,
    /// The result may be written before the last operand is read, so it cannot share their registers.
    pub writes_early: bool,
    /// The result holds only the elements that are read.
    pub packs_used: bool,
    /// Why what it matches is not supported.
    pub refusal: Option<&'static str>,
}

impl Shape {
    pub fn admits(self, ty: Type) -> bool {
        self.scalars >> ty.scalar as u16 & 1 != 0 && self.length.is_none_or(|length| length == ty.count)
    }
}

impl Signature {
    /// Whether a use with these operands (each a type, and whether it is a constant) and this result fits.
    pub fn check(&self, operands: &[(Type, bool)], result: Type) -> Result<(), String> {
        let (declared, last) = (self.parameters.len(), self.parameters.last());
        if operands.len() != declared && !(operands.len() + 1 >= declared && last.is_some_and(|last| last.is_variadic))
        {
            return Err(format!("it takes {declared} operands, not {}", operands.len()));
        }
        let mut variables = [None; 16];
        let mut fits = |shape: Shape, ty: Type| {
            let variable = shape.variable.and_then(|variable| variables.get_mut(usize::from(variable)));
            shape.admits(ty) && variable.is_none_or(|known| *known.get_or_insert(ty.scalar) == ty.scalar)
        };
        for (parameter, &(ty, is_constant)) in self.parameters.iter().chain(last.into_iter().cycle()).zip(operands) {
            if !fits(parameter.shape, ty) {
                return Err(format!("its operand `{}` cannot be {ty}", parameter.name));
            }
            if parameter.is_constant && !is_constant {
                return Err(format!("its operand `{}` must be a constant", parameter.name));
            }
        }
        if fits(self.result, result) { Ok(()) } else { Err(format!("its result cannot be {result}")) }
    }

    pub(crate) fn operand_for(&self, role: Role) -> Option<usize> {
        self.parameters.iter().position(|parameter| parameter.role == Some(role))
    }

    /// Whether it needs no instruction.
    pub fn is_marker(&self) -> bool {
        self.marks >> Mark::Marker as u32 & 1 != 0
    }

    /// A feature that it needs and the platform lacks.
    pub fn missing_feature(&self, platform: Platform) -> Option<Feature> {
        self.needs.iter().copied().find(|&feature| !platform.has(feature))
    }
}

impl Op {
    pub fn name(self) -> &'static str {
        self.signature().name
    }

    #[inline]
    pub fn effect(self) -> Effect {
        self.signature().effect
    }

    #[inline]
    pub fn uniform_if(self) -> UniformIf {
        self.signature().uniform_if
    }

    #[inline]
    pub fn is(self, mark: Mark) -> bool {
        self.signature().marks >> mark as u32 & 1 != 0
    }

    #[inline]
    pub fn may_expand(self, result: Scalar) -> bool {
        self.signature().expanded >> result as u16 & 1 != 0
    }

    /// Whether some rule lowers this atomic operation at these types.
    pub fn has_rule(self, platform: Platform, address: Scalar, result: Scalar) -> bool {
        let has = |set: u16, scalar| set >> scalar as u16 & 1 != 0;
        self.signature().typings.iter().any(|it| has(it.0, address) && has(it.1, result) && platform.is_among(it.2))
    }

    /// Whether the result depends on the operands alone, so that it can be moved, shared or dropped.
    #[inline]
    pub fn is_movable(self) -> bool {
        self.effect() == Effect::Pure && !self.is(Mark::Convergent)
    }
}

impl Intrinsic {
    pub fn signature(self) -> &'static Signature {
        Op::Intrinsic(self).signature()
    }

    pub fn implicit_argument(self) -> Option<(ImplicitArg, u32)> {
        self.signature().implicit
    }
}

impl ImplicitArg {
    /// Its `arg_type` in `ze_info`.
    pub fn name(self) -> &'static str {
        self.info().name
    }

    pub fn ty(self) -> Type {
        self.info().ty
    }

    pub fn spread(self) -> Spread {
        self.info().spread
    }

    pub fn supplier(self) -> Supplier {
        self.info().supplier
    }

    pub fn describes_argument(self) -> bool {
        self.info().describes_argument
    }
}

impl std::fmt::Display for Shape {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let scalars = Scalar::VARIANTS.iter().filter(|&&scalar| self.scalars >> scalar as u16 & 1 != 0);
        formatter.write_str(&scalars.map(<&str>::from).collect::<Vec<_>>().join("|"))?;
        match self.length {
            Some(1) => Ok(()),
            Some(length) => write!(formatter, "[{length}]"),
            None => formatter.write_str("[]"),
        }
    }
}

impl std::fmt::Display for Signature {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let parameters = self.parameters.iter().map(|Parameter { name, shape, is_constant, is_variadic, .. }| {
            let (before, after) = (if *is_constant { "const " } else { "" }, if *is_variadic { "..." } else { "" });
            format!("{before}{name}: {shape}{after}")
        });
        write!(formatter, "{}({}) -> {}", self.name, parameters.collect::<Vec<_>>().join(", "), self.result)
    }
}
