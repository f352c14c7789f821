//! The machine half of the language: platforms, types, opcodes and messages.

mod behaviour;
mod device;
mod effects;
mod enumeration;
pub(crate) mod expression;
pub(crate) mod generate;
pub(crate) mod grammar;
pub(crate) mod model;
mod opcode;
mod platform;
mod shared;
mod template;
pub(crate) mod vocabulary;

pub(crate) use generate::generate;
use grammar::{Grammar, Node, Rule};
use model::Machine;

use crate::diagnostic::Diagnostics;
use crate::item::Item;

pub(crate) const KEYWORDS: &[&str] = &[
    "feature",
    "parameter",
    "platform",
    "device",
    "enum",
    "extend",
    "typeset",
    "lookup",
    "clauses",
    "opcode",
    "message",
    "effects",
    "behaviour",
    "settings",
    "values",
];

/// Builds the model from the items of this half. It is complete only if no mistake was recorded.
pub(crate) fn check(items: &[Item], diagnostics: &mut Diagnostics) -> Machine {
    let mut parse = |keywords: &[&str], rule| -> Vec<Node> {
        let items = items.iter().filter(|item| keywords.contains(&item.keyword.as_str()));
        items.filter_map(|item| Some(Node { item, pair: diagnostics.take(item.parse::<Grammar, _>(rule))? })).collect()
    };
    let features = parse(&["feature"], Rule::feature);
    let parameters = parse(&["parameter"], Rule::parameter);
    let platforms = parse(&["platform"], Rule::platform);
    let devices = parse(&["device"], Rule::device);
    let enums = parse(&["enum"], Rule::enumeration);
    let (more_types, extensions): (Vec<_>, Vec<_>) =
        parse(&["extend"], Rule::extension).into_iter().partition(|it| it.get(Rule::more_types).is_some());
    let typesets = parse(&["typeset"], Rule::typeset);
    let lookups = parse(&["lookup"], Rule::lookup);
    let clauses = parse(&["clauses"], Rule::clauses);
    let opcodes = parse(&["opcode", "message"], Rule::opcode);
    let effects = parse(&["effects"], Rule::effects);
    let behaviours = parse(&["behaviour"], Rule::behaviour);
    let settings = parse(&["settings"], Rule::settings);
    let values = parse(&["values"], Rule::values);

    // Each stage waits for a clean one before it, or one mistake would be echoed by every use of its name.
    let mut machine = Machine::default();
    if diagnostics.is_empty() {
        platform::declare(&mut machine, &features, &parameters, diagnostics);
        enumeration::check(&mut machine, &enums, &extensions, &typesets, diagnostics);
        enumeration::check_lookups(&mut machine, &lookups, diagnostics);
    }
    if diagnostics.is_empty() {
        platform::check(&mut machine, &platforms, diagnostics);
        opcode::check(&mut machine, &opcodes, &more_types, &clauses, diagnostics);
    }
    if diagnostics.is_empty() {
        device::check(&mut machine, &devices, diagnostics);
    }
    // A value may lack its word, which only a setting can report. So no other formula may know of `values`.
    if diagnostics.is_empty() {
        effects::check(&mut machine, &effects, diagnostics);
        behaviour::check_values(&mut machine, &values, diagnostics);
    }
    if diagnostics.is_empty() {
        behaviour::check(&mut machine, &behaviours, &settings, diagnostics);
    }
    machine
}
