//! The machine half of the language: platforms, types, opcodes and messages.

mod enumeration;
mod expression;
pub(crate) mod generate;
pub(crate) mod model;
mod opcode;
mod platform;
mod template;

pub(crate) use generate::generate;
use model::{Literal, LiteralKind, Machine};

use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::item::Item;
use crate::source::Name;

pub(crate) const KEYWORDS: &[&str] =
    &["feature", "parameter", "platform", "enum", "typeset", "lookup", "clauses", "opcode", "message"];

#[derive(pest_derive::Parser)]
#[grammar = "machine/machine.pest"]
struct Grammar;

type Node<'a> = crate::node::Node<'a, Rule>;

impl Node<'_> {
    /// The members of the `names` child, if there is one.
    fn names(&self) -> Vec<Name> {
        self.all(Rule::names).flat_map(|names| names.children()).map(|name| name.name()).collect()
    }

    fn number(&self) -> Result<u32, Diagnostic> {
        let text = self.pair.as_str();
        let number = text.strip_prefix("0x").map_or_else(|| text.parse(), |digits| u32::from_str_radix(digits, 16));
        number.map_err(|_| self.error("expected a number of at most 32 bits"))
    }

    fn literal(&self, kind: LiteralKind) -> Result<Literal, Diagnostic> {
        let list = |kind| self.children().map(|child| child.literal(kind)).collect::<Result<_, _>>().map(Literal::List);
        match (kind, self.rule()) {
            (LiteralKind::Number, Rule::number) => self.number().map(Literal::Number),
            (LiteralKind::Boolean, Rule::boolean) => Ok(Literal::Boolean(self.pair.as_str() == "true")),
            (LiteralKind::Text, Rule::string) => Ok(Literal::Text(self.string())),
            (LiteralKind::List, Rule::list) => list(LiteralKind::Number),
            (LiteralKind::Table, Rule::list) => list(LiteralKind::List),
            _ => Err(self.error(format!("type mismatch: expected a {kind:?}").to_lowercase())),
        }
    }
}

/// Builds the model from the items of this half. It is complete only if no mistake was recorded.
pub(crate) fn check(items: &[Item], diagnostics: &mut Diagnostics) -> Machine {
    let mut parse = |keywords: &[&str], rule| -> Vec<Node> {
        let items = items.iter().filter(|item| keywords.contains(&item.keyword.as_str()));
        items.filter_map(|item| Some(Node { item, pair: diagnostics.take(item.parse::<Grammar, _>(rule))? })).collect()
    };
    let features = parse(&["feature"], Rule::feature);
    let parameters = parse(&["parameter"], Rule::parameter);
    let platforms = parse(&["platform"], Rule::platform);
    let enums = parse(&["enum"], Rule::enumeration);
    let typesets = parse(&["typeset"], Rule::typeset);
    let lookups = parse(&["lookup"], Rule::lookup);
    let clauses = parse(&["clauses"], Rule::clauses);
    let opcodes = parse(&["opcode", "message"], Rule::opcode);

    // Each stage waits for a clean one before it, or one mistake would be echoed by every use of its name.
    let mut machine = Machine::default();
    if diagnostics.is_empty() {
        platform::declare(&mut machine, &features, &parameters, diagnostics);
        enumeration::check(&mut machine, &enums, &typesets, diagnostics);
        enumeration::check_lookups(&mut machine, &lookups, diagnostics);
    }
    if diagnostics.is_empty() {
        platform::check(&mut machine, &platforms, diagnostics);
        opcode::check(&mut machine, &opcodes, &clauses, diagnostics);
    }
    machine
}
