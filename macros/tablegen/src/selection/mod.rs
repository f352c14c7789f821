//! The selection half of the language: the operations of the IR, intrinsics, and the rules that lower them.

mod candidate;
mod coverage;
mod expression;
mod formula;
mod generate;
mod grammar;
mod instruction;
mod meaning;
mod model;
mod operand;
mod order;
mod pattern;
mod platforms;
mod rule;
mod samples;
mod scope;
mod sequence;
mod signature;
mod terms;
mod tokens;
mod types;

pub(crate) use generate::generate;
use grammar::{Grammar, Node, Rule};
pub(crate) use model::Selection;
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
    "sequence",
    "roles",
    "rewrite",
    "expand",
    "rule",
    "unsupported",
    "meaning",
    "function",
];

/// Builds the model from the items of this half. It is complete only if no mistake was recorded.
pub(crate) fn check(items: &[Item], machine: &Machine, diagnostics: &mut Diagnostics) -> Selection {
    let mut parse = |keywords: &[&str], start| -> Vec<Node> {
        let items = items.iter().filter(|item| keywords.contains(&item.keyword.as_str()));
        items.filter_map(|item| Some(Node { item, pair: diagnostics.take(item.parse::<Grammar, _>(start))? })).collect()
    };
    let sequences = parse(&["sequence"], Rule::sequence);
    let mut signatures = parse(&["operation", "intrinsic", "predicate", "helper", "emitter"], Rule::signature);
    // Definitions of format 1 declare emitters that have since become sequences.
    signatures.retain(|it| {
        it.item.keyword != "emitter" || sequences.iter().all(|own| own.child(0).name().text != it.child(1).name().text)
    });
    let declarations = [
        parse(&["types"], Rule::types),
        parse(&["arithmetic"], Rule::requirement),
        parse(&["implicit"], Rule::implicit),
        signatures,
        parse(&["roles"], Rule::roles),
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
        let check = |node| diagnostics.take(Lowering::check(node, &selection.declarations, &sequences, machine));
        selection.rules = rules.iter().flatten().filter_map(check).collect();
    }
    if diagnostics.is_empty() {
        selection.meanings = meaning::check(&meanings, &functions, &selection.declarations, machine, diagnostics);
        order::arrange(&mut selection.rules, diagnostics);
    }
    if diagnostics.is_empty() {
        coverage::check(&selection, machine, diagnostics);
        coverage::check_sequences(&selection, &sequences, diagnostics);
    }
    selection
}
