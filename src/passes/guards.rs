//! Joins the blocks that follow each other under one condition, as in an unrolled `if (inside) sum += p[i];`. Their
//! loads can then be on their way together.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::{arrivals, use_counts};
use crate::ir::{Block, Edge, Exit, Function, IdMap, Substitution, Terminator, Value};

/// A branch around one block.
struct Guard {
    condition: Value,
    /// The edge that leads to that block.
    side: usize,
    arm: Block,
    join: Block,
}

/// For a structured function. Returns whether it has changed, and must be structured again.
pub(super) fn join(function: &mut Function) -> bool {
    let arrivals = arrivals(function);
    let (mut uses, mut substitution, mut narrowed) = (None, Substitution::default(), FxHashSet::default());
    let mut has_changed = false;
    for block in function.blocks.ids() {
        while let Some(first) = guard(function, &arrivals, block).filter(|it| arrivals[it.join] == 2)
            && let Some(second) = guard(function, &arrivals, first.join)
            && (first.condition, first.side) == (second.condition, second.side)
            && serves_arm_alone(function, first.join, &second, uses.get_or_insert_with(|| use_counts(function)))
        {
            let (between, arm) = (std::mem::take(&mut function[first.join]), std::mem::take(&mut function[second.arm]));
            narrowed.extend(between.parameters.iter().chain(&between.body).copied());
            let through = std::mem::replace(&mut function[first.arm].terminator, arm.terminator);
            between
                .parameters
                .iter()
                .zip(&through.edges[0].arguments)
                .for_each(|(&old, &new)| substitution.replace(old, new));
            function[first.arm].body.extend(between.body.into_iter().chain(arm.body));

            let around = &mut function[block].terminator.edges[1 - first.side];
            let brought: FxHashMap<_, _> =
                between.parameters.into_iter().zip(around.arguments.iter().copied()).collect();
            let arguments =
                between.terminator.edges[1 - first.side].arguments.iter().map(|it| *brought.get(it).unwrap_or(it));
            *around = Edge { target: second.join, arguments: arguments.collect() };
            has_changed = true;
        }
    }
    if has_changed {
        function.forget_terms(|value, _| narrowed.contains(&value));
        substitution.apply(function);
    }
    has_changed
}

fn guard(function: &Function, arrivals: &IdMap<Block, u32>, block: Block) -> Option<Guard> {
    let Terminator { exit: Exit::Branch, operands, edges, .. } = &function[block].terminator else { return None };
    (0..2).find_map(|side| {
        let (arm, join) = (edges[side].target, edges[1 - side].target);
        let is_arm = block < arm && arm < join && arrivals[arm] == 1 && function[arm].parameters.is_empty();
        (is_arm && function.successors(arm).eq([join])).then_some(Guard { condition: operands[0], side, arm, join })
    })
}

/// Whether a block that ends with a guard only prepares its arm, but for the parameters that it passes on.
fn serves_arm_alone(function: &Function, block: Block, guard: &Guard, uses: &IdMap<Value, u32>) -> bool {
    let (own, arm) = (&function[block], &function[guard.arm]);
    let mut left: FxHashMap<_, _> = own.parameters.iter().chain(&own.body).map(|&it| (it, uses[it])).collect();
    let operands = own.body.iter().chain(&arm.body).flat_map(|&it| function.operands(it).iter().copied());
    let passed = own.terminator.uses().filter(|&it| function[it].op == crate::ir::Op::Parameter);
    for used in operands.chain(arm.terminator.uses()).chain(passed) {
        left.entry(used).and_modify(|count| *count -= 1);
    }
    own.body.iter().all(|&it| function[it].op.is_movable()) && left.values().all(|&count| count == 0)
}
