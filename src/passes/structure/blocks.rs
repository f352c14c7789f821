//! Changes to the set of blocks.

use crate::ir::{Block, Edge, Function, IdMap, Terminator};

/// Keeps the blocks of `order`, numbered in that order.
pub(super) fn renumber(function: &mut Function, order: &[Block]) {
    if order.iter().copied().eq(function.blocks.ids()) {
        return;
    }
    let mut numbers = IdMap::filled(function.blocks.len(), function.entry());
    let mut blocks = IdMap::with_capacity(order.len() + 2);
    for &block in order {
        numbers[block] = blocks.push(std::mem::take(&mut function[block]));
    }
    for edge in blocks.values_mut().flat_map(|block| &mut block.terminator.edges) {
        edge.target = numbers[edge.target];
    }
    function.blocks = blocks;
}

/// A new block that passes its parameters on to `target`.
pub(super) fn forwarder(function: &mut Function, target: Block) -> Block {
    let block = function.add_block();
    let types: Vec<_> = function[target].parameters.iter().map(|&parameter| function[parameter].ty).collect();
    let arguments = types.into_iter().map(|ty| function.add_parameter(block, ty)).collect();
    function[block].terminator = Terminator::jump(Edge { target, arguments });
    block
}
