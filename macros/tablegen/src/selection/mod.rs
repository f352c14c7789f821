//! The selection half of the language: the operations of the IR, intrinsics, and the rules that lower them.

mod candidate;
mod coverage;
mod expression;
mod generate;
mod meaning;
mod operand;
mod order;
mod pattern;
mod rule;
mod samples;
mod sequence;
mod signature;
mod types;

pub(crate) use generate::generate;
use rule::Lowering;
pub(crate) use samples::samples;
use signature::Declarations;
pub(crate) use signature::Kind;

use crate::diagnostic::Diagnostics;
use crate::item::Item;
use crate::machine::model::Machine;

pub(crate) const KEYWORDS: &[&str] = &[
    "types",
    "arithmetic",
    "implicit",
    "operation",
    "intrinsic",
    "predicate",
    "helper",
    "emitter",
    "rewrite",
    "expand",
    "rule",
    "unsupported",
    "meaning",
    "function",
];

#[derive(pest_derive::Parser)]
#[grammar = "selection/selection.pest"]
struct Grammar;

type Node<'a> = crate::node::Node<'a, Rule>;

/// A bit for each platform of the machine.
type Platforms = u128;

#[derive(Default)]
pub(crate) struct Selection {
    pub declarations: Declarations,
    /// Among those of one phase and one operation, the first that matches applies.
    rules: Vec<Lowering>,
    meanings: meaning::Meanings,
}

/// Builds the model from the items of this half. It is complete only if no mistake was recorded.
pub(crate) fn check(items: &[Item], machine: &Machine, diagnostics: &mut Diagnostics) -> Selection {
    let mut parse = |keywords: &[&str], start| -> Vec<Node> {
        let items = items.iter().filter(|item| keywords.contains(&item.keyword.as_str()));
        items.filter_map(|item| Some(Node { item, pair: diagnostics.take(item.parse::<Grammar, _>(start))? })).collect()
    };
    let declarations = [
        parse(&["types"], Rule::types),
        parse(&["arithmetic"], Rule::requirement),
        parse(&["implicit"], Rule::implicit),
        parse(&["operation", "intrinsic", "predicate", "helper", "emitter"], Rule::signature),
    ];
    let rules = [
        parse(&["rewrite", "expand"], Rule::rewrite),
        parse(&["rule"], Rule::rule),
        parse(&["unsupported"], Rule::unsupported),
    ];
    let (meanings, functions) = (parse(&["meaning"], Rule::meaning), parse(&["function"], Rule::function));

    // Each stage waits for a clean one before it, or one mistake would be echoed by what depends on it.
    let mut selection = Selection::default();
    if diagnostics.is_empty() {
        selection.declarations = Declarations::check(&declarations.concat(), machine, diagnostics);
    }
    if diagnostics.is_empty() {
        let check = |node| diagnostics.take(Lowering::check(node, &selection.declarations, machine));
        selection.rules = rules.iter().flatten().filter_map(check).collect();
    }
    if diagnostics.is_empty() {
        selection.meanings = meaning::check(&meanings, &functions, &selection.declarations, machine, diagnostics);
        order::arrange(&mut selection.rules, diagnostics);
    }
    if diagnostics.is_empty() {
        coverage::check(&selection, machine, diagnostics);
    }
    selection
}

/// The platforms that have all of `features`.
fn platforms_with(machine: &Machine, features: &[usize]) -> Platforms {
    let has_all = |index: &usize| features.iter().all(|feature| machine.platforms[*index].features.contains(feature));
    (0..machine.platforms.len()).filter(has_all).map(|index| 1 << index).sum()
}

fn platform_names(machine: &Machine, platforms: Platforms) -> String {
    let members = machine.platforms.iter().enumerate().filter(|(index, _)| platforms >> index & 1 == 1);
    members.map(|(_, platform)| platform.name.text.as_str()).collect::<Vec<_>>().join(", ")
}

/// Any number from -2^63 to 2^64 - 1.
fn integer(node: &Node) -> Result<i128, crate::diagnostic::Diagnostic> {
    let text = node.pair.as_str();
    let digits = text.trim_start_matches('-');
    let magnitude = digits.strip_prefix("0x").map_or_else(|| digits.parse(), |digits| u64::from_str_radix(digits, 16));
    let magnitude = i128::from(magnitude.map_err(|_| node.error("expected a number of at most 64 bits"))?);
    Ok(if text.starts_with('-') { -magnitude } else { magnitude })
}

/// A number as a definition writes it.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Number {
    Integer(i128),
    /// The bits of a double.
    Float(u64),
}

impl Number {
    fn of(node: &Node) -> Result<Self, crate::diagnostic::Diagnostic> {
        if node.rule() == Rule::integer {
            return integer(node).map(Self::Integer);
        }
        let value: f64 = node.pair.as_str().parse().map_err(|_| node.error("expected a number"))?;
        Ok(Self::Float(value.to_bits()))
    }
}
