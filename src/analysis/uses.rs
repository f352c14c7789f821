//! Where values are defined and how often they are used.

use crate::ir::{Block, Function, IdMap, Value};

/// The block that defines each value; the entry for constants and inputs.
pub(crate) fn homes(function: &Function) -> IdMap<Value, Block> {
    let mut homes = IdMap::filled(function.nodes.len(), function.entry());
    for block in function.blocks.ids() {
        function[block].parameters.iter().chain(&function[block].body).for_each(|&value| homes[value] = block);
    }
    homes
}

pub(crate) fn use_counts(function: &Function) -> IdMap<Value, u32> {
    let mut counts = IdMap::filled(function.nodes.len(), 0);
    for block in function.blocks.values() {
        for &value in &block.body {
            for &operand in function.operands(value) {
                counts[operand] += 1;
            }
        }
        block.terminator.uses().for_each(|operand| counts[operand] += 1);
    }
    counts
}
