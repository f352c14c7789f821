//! Turns the checked selection half into Rust: the tables of operations, the rewriter's rules and the selector's.

mod matcher;
mod operands;
mod operations;
mod rewrites;
mod selector;
mod statements;

use super::meaning;
use super::model::Selection;
use crate::machine::model::Machine;
use crate::output::{Generated, format};
use crate::source::Sources;

pub(crate) fn generate(selection: &Selection, machine: &Machine, sources: &Sources) -> Vec<Generated> {
    vec![
        ("operations.rs", format(operations::generate(selection, machine, sources))),
        ("operands.rs", format(operations::accessors(selection))),
        ("rewrites.rs", format(rewrites::generate(selection))),
        ("selector.rs", format(selector::matcher(selection))),
        ("sequences.rs", format(selector::sequences(selection, machine))),
        ("meanings.rs", format(meaning::code(&selection.meanings, &selection.declarations, machine))),
        ("meanings.md", meaning::page(&selection.meanings, &selection.declarations)),
    ]
}
