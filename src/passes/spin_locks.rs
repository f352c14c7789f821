//! Keeps a lock's critical section inside the loop that waits for the lock.
//!
//! Lanes that leave a loop wait for the others. The one that took the lock would wait, holding it, for lanes that wait
//! for the lock. A branch from the release back to the loop, never taken, makes the section part of the loop.

use rustc_hash::FxHashMap;

use crate::analysis::{Dominators, Loops, Predecessors};
use crate::ir::{Block, Edge, Flags, Function, Op, Terminator, Type, Value};
use crate::tables::{Effect, Mark};

/// Needs a structured function. Returns whether it changed it.
pub(super) fn enclose(function: &mut Function) -> bool {
    let releases = releases(function);
    for &(block, place, header) in releases.iter().rev() {
        let rest = function.add_block();
        function[rest].body = function[block].body.split_off(place + 1);
        function[rest].terminator = std::mem::take(&mut function[block].terminator);
        let never = function.append(block, Op::Never, Type::I1, &[]);
        let again = Edge { target: header, arguments: function[header].parameters.clone() };
        function[block].terminator = Terminator::branch(never, again, rest);
    }
    !releases.is_empty()
}

/// Each write that follows a loop of atomics on its address: its block, its place there, and the loop's header.
fn releases(function: &Function) -> Vec<(Block, usize, Block)> {
    let (loops, dominators) = (Loops::of(function), Dominators::of(function, &Predecessors::of(function)));
    let mut waits: FxHashMap<Value, Block> = FxHashMap::default();
    let mut releases = Vec::new();
    for block in function.blocks.ids() {
        for (place, &value) in function[block].body.iter().enumerate() {
            let (node, address) = (&function[value], function.operands(value).first().copied());
            // These need all their lanes together, so no critical section holds one.
            if node.op.is(Mark::Barrier) || node.op.is(Mark::Convergent) && node.op.effect() != Effect::Writes {
                waits.clear();
            }
            let is_atomic = node.op.is(Mark::Atomic);
            let is_signal = is_atomic || node.op == Op::Store && node.flags.contains(Flags::VOLATILE);
            let Some(address) = address.filter(|_| is_signal) else { continue };
            let follows = |&header: &Block| {
                dominators.dominates(header, block) && loops.around(header).nth(1) == loops.innermost(block)
            };
            if let Some(header) = waits.remove(&address).filter(follows) {
                releases.push((block, place, header));
            } else if let Some(header) = loops.innermost(block).filter(|_| is_atomic) {
                waits.insert(address, header);
            }
        }
    }
    releases
}
