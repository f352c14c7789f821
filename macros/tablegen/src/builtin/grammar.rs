//! The syntax of the front end's definitions.

use crate::diagnostic::Diagnostic;
use crate::item::Item;

#[derive(pest_derive::Parser)]
#[grammar = "builtin/builtin.pest"]
struct Grammar;

pub(super) type Node<'a> = crate::node::Node<'a, Rule>;

pub(super) fn parse(item: &Item, rule: Rule) -> Result<Node<'_>, Diagnostic> {
    Ok(Node { item, pair: item.parse::<Grammar, _>(rule)? })
}

/// The value of a `number`.
pub(super) fn number(node: &Node) -> u32 {
    node.pair.as_str().parse().expect("it has at most nine digits")
}
