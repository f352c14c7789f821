//! The syntax of the selection half, and its numbers.

use crate::diagnostic::Diagnostic;

#[derive(pest_derive::Parser)]
#[grammar = "selection/selection.pest"]
pub(super) struct Grammar;

pub(super) type Node<'a> = crate::node::Node<'a, Rule>;

/// Any number from -2^63 to 2^64 - 1.
pub(super) fn integer(node: &Node) -> Result<i128, Diagnostic> {
    let text = node.pair.as_str();
    let digits = text.trim_start_matches('-');
    let magnitude = digits.strip_prefix("0x").map_or_else(|| digits.parse(), |digits| u64::from_str_radix(digits, 16));
    let magnitude = i128::from(magnitude.map_err(|_| node.error("expected a number of at most 64 bits"))?);
    Ok(if text.starts_with('-') { -magnitude } else { magnitude })
}

/// A number as a definition writes it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Number {
    Integer(i128),
    /// The bits of a double.
    Float(u64),
}

impl Number {
    pub fn of(node: &Node) -> Result<Self, Diagnostic> {
        if node.rule() == Rule::integer {
            return integer(node).map(Self::Integer);
        }
        let value: f64 = node.pair.as_str().parse().map_err(|_| node.error("expected a number"))?;
        Ok(Self::Float(value.to_bits()))
    }
}
