//! Moves a value down to the block where it is first needed, if it takes at least the registers that its operands do.
//! Moves one up to its operands, if that takes no more registers. Nothing enters or leaves a loop.

use rustc_hash::FxHashMap;
use xegen_macros::pattern;

use super::schedule::weight;
use crate::analysis::{Dominators, Predecessors, Uniformity, use_counts};
use crate::ir::{Block, Function, Id, IdMap, Node, Op, Type, Value};
use crate::tables::Effect;

/// How many blocks are tried for one that lies on every way to a value's own.
const LONGEST_SEARCH: usize = 16;

/// What each value takes of a lane's registers.
type Weights = IdMap<Value, u32>;

pub(super) fn between_blocks(function: &mut Function, uniformity: &mut Uniformity) {
    let uses = use_counts(function);
    // A texel has only the channels that are read.
    let weigh = |value: Value| match (&function[value], weight(function, uniformity, value)) {
        (Node { op: Op::Intrinsic(_), ty: Type { count: 4, .. }, .. }, all) => all / 4 * uses[value].min(4),
        (_, all) => all,
    };
    let weights: Weights = function.nodes.ids().map(weigh).collect();
    let dominators = Dominators::of(function, &Predecessors::of(function));
    toward_uses(function, uniformity, &dominators, |function, _, value| pays(function, |it| weights[it], value));
    toward_operands(function, uniformity, &dominators, &weights, uses);
}

/// Moves down only what is made of a load, so that the thread goes on to the loads of later blocks before it waits.
pub(super) fn past_loads(function: &mut Function, uniformity: &mut Uniformity) {
    let is_load = |function: &Function, value: Value| function[value].op.effect() == Effect::Reads;
    let mut loading = function.blocks.values().filter(|block| block.body.iter().any(|&it| is_load(function, it)));
    if loading.nth(1).is_none() {
        return;
    }
    let mut is_loaded = IdMap::filled(function.nodes.len(), false);
    for value in function.instructions() {
        is_loaded[value] = is_load(function, value) || function.operands(value).iter().any(|&it| is_loaded[it]);
    }
    let dominators = Dominators::of(function, &Predecessors::of(function));
    toward_uses(function, uniformity, &dominators, |function, uniformity, value| {
        is_loaded[value] && pays(function, |it| weight(function, uniformity, it), value)
    });
}

fn toward_uses(
    function: &mut Function,
    uniformity: &mut Uniformity,
    dominators: &Dominators,
    may_move: impl Fn(&Function, &Uniformity, Value) -> bool,
) {
    // The block that dominates all the uses seen so far. Users come first, so they have moved already.
    let mut needed: IdMap<Value, Option<Block>> = IdMap::filled(function.nodes.len(), None);
    let note = |needed: &mut Option<Block>, block| {
        *needed = Some(needed.map_or(block, |other| dominators.common(other, block)))
    };
    let mut arrivals: IdMap<Block, Vec<Value>> = IdMap::filled(function.blocks.len(), Vec::new());
    for block in function.blocks.ids().rev() {
        function[block].terminator.uses().for_each(|operand| note(&mut needed[operand], block));
        for &value in function[block].body.iter().rev() {
            let mut target = needed[value]
                .filter(|&target| target != block && may_move(function, uniformity, value))
                .unwrap_or(block);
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

/// LLVM sinks a sum to the block that reads it, which keeps all its terms alive on the way.
fn toward_operands(
    function: &mut Function,
    uniformity: &mut Uniformity,
    dominators: &Dominators,
    weights: &Weights,
    mut uses: IdMap<Value, u32>,
) {
    // The latest block so far that makes or reads each value.
    let mut latest = uniformity.homes.clone();
    for block in function.blocks.ids() {
        let mut body = std::mem::take(&mut function[block].body);
        body.retain(|&value| {
            let (Node { op, ty, .. }, operands) = (function[value], function.operands(value));
            operands.iter().for_each(|&operand| uses[operand] -= 1);
            if operands.iter().any(|&operand| uniformity.homes[operand] == block) {
                operands.iter().for_each(|&operand| latest[operand] = block);
                return true;
            }
            let is_level = |other| uniformity.loops.innermost(other) == uniformity.loops.innermost(block);
            let is_freed = |it: Value| uses[it] == 0 && weights[it] > 0 && is_level(uniformity.homes[it]);
            // An element of a loaded vector takes no instruction, and its users can follow only once it has moved.
            let is_view = op == Op::Extract
                && function[operands[1]].op == Op::Constant
                && (function[operands[0]].op == Op::Parameter || function[operands[0]].is_plain_load());
            let free_from = |&it: &Value| if is_freed(it) && !is_view { latest[it] } else { uniformity.homes[it] };
            let first = operands.iter().map(free_from).max().unwrap_or(block);
            let frees_enough = || {
                let freed = operands.iter().filter(|&&it| is_freed(it)).map(|&it| weights[it]).sum::<u32>();
                freed >= weights[value].max(1)
            };
            // Flags are too few to be kept for long, and an early `insert` cannot change its vector in place.
            let may_move = || op.is_movable() && !matches!(op, Op::Spread | Op::Insert) && ty != Type::I1;
            let moves = first < block && may_move() && (is_view || frees_enough());
            let mut candidates =
                (first.index()..block.index()).take(if moves { LONGEST_SEARCH } else { 0 }).map(Block::new);
            let target = candidates.find(|&it| dominators.dominates(it, block) && is_level(it)).unwrap_or(block);
            operands.iter().for_each(|&operand| latest[operand] = latest[operand].max(target));
            (uniformity.homes[value], latest[value]) = (target, target);
            if target != block {
                function[target].body.push(value);
            }
            target == block
        });
        function[block].body = body;
        for operand in function[block].terminator.uses() {
            (uses[operand], latest[operand]) = (uses[operand] - 1, block);
        }
    }
}

fn pays(function: &Function, weight: impl Fn(Value) -> u32, value: Value) -> bool {
    let (op, own) = (function[value].op, weight(value));
    let operands: u32 = function.operands(value).iter().map(|&operand| weight(operand)).sum();
    op.is_movable() && op != Op::Spread && (op == Op::Extract || own > 0 && own >= operands)
}

/// Makes a vector anew in each block that reads its elements, where its operands take fewer registers than it does.
/// That is a message sent twice, which is still much cheaper than a spill.
pub(super) fn repeat_vectors(function: &mut Function, uniformity: &Uniformity) {
    for block in function.blocks.ids() {
        let (mut body, mut repeats) = (Vec::new(), FxHashMap::default());
        for user in std::mem::take(&mut function[block].body) {
            for place in 0..function.operands(user).len() {
                let element = function.operand(user, place);
                let Some((vector, _)) = pattern!(function, element, extract(vector, { index })) else { continue };
                let home = uniformity.homes[vector];
                let is_nearby = home == block || uniformity.loops.innermost(home) != uniformity.loops.innermost(block);
                if !is_nearby
                    && matches!(function[vector].op, Op::Intrinsic(_))
                    && pays(function, |it| weight(function, uniformity, it), vector)
                {
                    let mut repeat = |function: &mut Function, value| {
                        *repeats.entry(value).or_insert_with(|| *body.push_mut(function.duplicate(value)))
                    };
                    let (vector, element) = (repeat(function, vector), repeat(function, element));
                    function.operands_mut(element)[0] = vector;
                    function.operands_mut(user)[place] = element;
                }
            }
            body.push(user);
        }
        function[block].body = body;
    }
}
