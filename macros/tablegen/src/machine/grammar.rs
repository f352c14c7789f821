//! The parser of this half, and the values in its trees.

use super::model::{Literal, LiteralKind};
use crate::diagnostic::Diagnostic;
use crate::source::Name;

#[derive(pest_derive::Parser)]
#[grammar = "machine/machine.pest"]
#[grammar = "native/formulas.pest"]
pub(crate) struct Grammar;

pub(crate) type Node<'a> = crate::node::Node<'a, Rule>;

impl Node<'_> {
    /// The members of the `names` child, if there is one.
    pub(crate) fn names(&self) -> Vec<Name> {
        self.all(Rule::names).flat_map(|names| names.children()).map(|name| name.name()).collect()
    }

    pub(crate) fn number(&self) -> Result<u32, Diagnostic> {
        let text = self.pair.as_str();
        let number = text.strip_prefix("0x").map_or_else(|| text.parse(), |digits| u32::from_str_radix(digits, 16));
        number.map_err(|_| self.error("expected a number of at most 32 bits"))
    }

    pub(super) fn literal(&self, kind: LiteralKind) -> Result<Literal, Diagnostic> {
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
