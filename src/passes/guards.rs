//! Joins the blocks that follow each other under one condition, as in an unrolled `if (inside) sum += p[i];`. Their
//! loads can then be on their way together.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::{arrivals, use_counts};
use crate::ir::{Block, Exit, Function, IdMap, Op, Terminator, Value};

/// What the joined arms make is all live at their end, so a longer row of them is joined in parts.
const MOST_LASTING: usize = 16;

/// A branch around one block.
pub(super) struct Guard {
    pub condition: Value,
    /// The edge that leads to that block.
    pub side: usize,
    pub arm: Block,
    pub join: Block,
}

/// For a structured function. Returns whether it has changed, and must be structured again.
pub(super) fn join(function: &mut Function) -> bool {
    let arrivals = arrivals(function);
    let (mut uses, mut moved, mut has_changed) = (None, FxHashSet::default(), false);
    for block in function.blocks.ids() {
        while let Some(first) = guard(function, &arrivals, block).filter(|it| arrivals[it.join] == 2)
            && let Some(second) = guard(function, &arrivals, first.join)
            && first.side == second.side
            && is_same_test(function, first.condition, second.condition)
            && let uses = uses.get_or_insert_with(|| use_counts(function))
            && let Some(lasting) = lasting_parameters(function, first.join, &second, uses)
            && (lasting.is_empty() || lasting.len() <= MOST_LASTING && arrivals[second.join] == 2)
        {
            moved.extend(function[first.join].parameters.iter().chain(&function[first.join].body).copied());
            lasting.iter().for_each(|&(parameter, count)| uses[parameter] = count);
            merge(function, block, [&first, &second], &Vec::from_iter(lasting.iter().map(|it| it.0)));
            has_changed = true;
        }
    }
    if has_changed {
        function.forget_terms(|value, _| moved.contains(&value));
    }
    has_changed
}

/// Moves the block between two guards and the second arm into the first. `lasting` become parameters of the last join.
fn merge(function: &mut Function, block: Block, [first, second]: [&Guard; 2], lasting: &[Value]) {
    let (between, mut arm) = (std::mem::take(&mut function[first.join]), std::mem::take(&mut function[second.arm]));
    let [through, around] =
        [&function[first.arm].terminator.edges[0], &function[block].terminator.edges[1 - first.side]]
            .map(|edge| FxHashMap::from_iter(between.parameters.iter().copied().zip(edge.arguments.iter().copied())));
    let brought_by = |edge: &FxHashMap<Value, Value>, value: &mut Value| *value = *edge.get(value).unwrap_or(value);

    for value in between.body.into_iter().chain(arm.body) {
        function.operands_mut(value).iter_mut().for_each(|it| brought_by(&through, it));
        function[first.arm].body.push(value);
    }
    arm.terminator.edges[0].arguments.extend_from_slice(lasting);
    arm.terminator.uses_mut().for_each(|it| brought_by(&through, it));
    function[first.arm].terminator = arm.terminator;

    let mut edge = between.terminator.edges[1 - first.side].clone();
    edge.arguments.extend_from_slice(lasting);
    edge.arguments.iter_mut().for_each(|it| brought_by(&around, it));
    function[block].terminator.edges[1 - first.side] = edge;
    function[second.join].parameters.extend_from_slice(lasting);
}

/// Equal values are not shared yet.
fn is_same_test(function: &Function, first: Value, second: Value) -> bool {
    let parts = |it: Value| (function[it].op, function[it].flags, function[it].immediate, function.operands(it));
    first == second || function[first].op.is_movable() && !parts(first).3.is_empty() && parts(first) == parts(second)
}

pub(super) fn guard(function: &Function, arrivals: &IdMap<Block, u32>, block: Block) -> Option<Guard> {
    let Terminator { exit: Exit::Branch, operands, edges, .. } = &function[block].terminator else { return None };
    (0..2).find_map(|side| {
        let (arm, join) = (edges[side].target, edges[1 - side].target);
        let is_arm = block < arm && arm < join && arrivals[arm] == 1 && function[arm].parameters.is_empty();
        (is_arm && function.successors(arm).eq([join])).then_some(Guard { condition: operands[0], side, arm, join })
    })
}

/// The parameters of a block that are used beyond its guard's arm, and how often. Nothing if its body does more than
/// test and prepare that arm.
fn lasting_parameters(
    function: &Function,
    block: Block,
    guard: &Guard,
    uses: &IdMap<Value, u32>,
) -> Option<Vec<(Value, u32)>> {
    let (own, arm) = (&function[block], &function[guard.arm]);
    let mut left: FxHashMap<_, _> = own.parameters.iter().chain(&own.body).map(|&it| (it, uses[it])).collect();
    let operands = own.body.iter().chain(&arm.body).flat_map(|&it| function.operands(it).iter().copied());
    let passed = own.terminator.edges[1 - guard.side].arguments.iter().filter(|&&it| function[it].op == Op::Parameter);
    for used in operands.chain(arm.terminator.uses()).chain(passed.copied()).chain([guard.condition]) {
        left.entry(used).and_modify(|count| *count -= 1);
    }
    let lasting = own.parameters.iter().map(|it| (*it, left[it])).filter(|it| it.1 > 0);
    own.body.iter().all(|it| function[*it].op.is_movable() && left[it] == 0).then(|| lasting.collect())
}
