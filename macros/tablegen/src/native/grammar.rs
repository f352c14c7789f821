//! The syntax of machine code's definitions.

use crate::diagnostic::Diagnostics;
use crate::item::Item;

#[derive(pest_derive::Parser)]
#[grammar = "native/native.pest"]
struct Grammar;

pub(super) type Node<'a> = crate::node::Node<'a, Rule>;

pub(super) const KINDS: [(&str, Rule); 17] = [
    ("bitfield", Rule::bitfield),
    ("encoding", Rule::encoding),
    ("native", Rule::native),
    ("register", Rule::register),
    ("codes", Rule::codes),
    ("layout", Rule::layout),
    ("compaction", Rule::compaction),
    ("table", Rule::table),
    ("term", Rule::term),
    ("restriction", Rule::restriction),
    ("precaution", Rule::precaution),
    ("lowering", Rule::lowering),
    ("means", Rule::means),
    ("descriptor", Rule::descriptor),
    ("raw_message", Rule::raw_message),
    ("section", Rule::section),
    ("depth", Rule::depth),
];

pub(super) fn parse<'a>(items: impl Iterator<Item = &'a Item>, diagnostics: &mut Diagnostics) -> Vec<Node<'a>> {
    let parse = |item: &'a Item| {
        let &(_, rule) = KINDS.iter().find(|(keyword, _)| *keyword == item.keyword)?;
        Some(Node { item, pair: diagnostics.take(item.parse::<Grammar, _>(rule))? })
    };
    items.filter_map(parse).collect()
}

/// The value of a `number`.
pub(super) fn number(node: &Node) -> u32 {
    let text = node.pair.as_str();
    text.strip_prefix("0x").map_or_else(|| text.parse(), |digits| u32::from_str_radix(digits, 16)).expect("it is short")
}
