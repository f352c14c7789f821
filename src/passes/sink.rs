//! Moves a value down to the block where it is first needed, if it takes at least the registers that its operands do.
//! Nothing enters or leaves a loop.

use super::schedule::weight;
use crate::analysis::{Dominators, Predecessors, Uniformity};
use crate::ir::{Block, Function, IdMap, Op, Value};

pub(super) fn toward_uses(function: &mut Function, uniformity: &mut Uniformity) {
    let dominators = Dominators::of(function, &Predecessors::of(function));
    // The block that dominates all the uses seen so far. Users come first, so they have moved already.
    let mut needed: IdMap<Value, Option<Block>> = IdMap::filled(function.nodes.len(), None);
    let note = |needed: &mut Option<Block>, block| {
        *needed = Some(needed.map_or(block, |other| dominators.common(other, block)))
    };
    let mut arrivals: IdMap<Block, Vec<Value>> = IdMap::filled(function.blocks.len(), Vec::new());
    for block in function.blocks.ids().rev() {
        function[block].terminator.uses().for_each(|operand| note(&mut needed[operand], block));
        for &value in function[block].body.iter().rev() {
            let mut target = needed[value].filter(|_| pays(function, uniformity, value)).unwrap_or(block);
            while target != block && uniformity.loops.innermost(target) != uniformity.loops.innermost(block) {
                target = dominators.parent(target);
            }
            function.operands(value).iter().for_each(|&operand| note(&mut needed[operand], target));
            uniformity.homes[value] = target;
            arrivals[target].push(value);
        }
    }
    for (block, arrived) in function.blocks.values_mut().zip(arrivals.values()) {
        block.body = arrived.iter().rev().copied().collect();
    }
}

fn pays(function: &Function, uniformity: &Uniformity, value: Value) -> bool {
    let (op, own) = (function[value].op, weight(function, uniformity, value));
    let operands: u32 = function.operands(value).iter().map(|&operand| weight(function, uniformity, operand)).sum();
    op.is_movable() && op != Op::Spread && (op == Op::Extract || own > 0 && own >= operands)
}
