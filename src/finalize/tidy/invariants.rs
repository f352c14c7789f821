//! Writes the parts of a message's header that no trip changes before its loop, where that is one block.

use std::ops::Range;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::finalize::code::{Control, Home, Op, Place, Routine, Var};
use crate::finalize::flow::arrivals;

/// A loop must lose one of so many instructions. Otherwise the scheduler has a better use for the registers.
const LEAST_PART: usize = 4;

/// Each header then keeps a register through the loop, and `spare` tells how many the loop has left. Returns whether
/// it has moved anything.
pub(in crate::finalize) fn hoist_headers(
    routine: &mut Routine,
    grf: u32,
    spare: impl Fn(Range<usize>) -> usize,
) -> bool {
    let (mut preambles, mut is_moved) = (FxHashMap::<usize, Vec<Op>>::default(), FxHashSet::default());
    for body in plain_loops(&routine.ops) {
        let headers = invariant_moves(routine, body.clone(), grf, spare(body.clone()));
        let pays = headers.iter().map(|it| it.1.len()).sum::<usize>() * LEAST_PART >= body.len();
        for (header, moves) in headers.into_iter().filter(|_| pays) {
            routine.variables[header.index()].is_local = false;
            let copies =
                moves.iter().map(|&at| Op { location: Default::default(), number: 0, ..routine.ops[at].clone() });
            preambles
                .entry(body.start)
                .or_default()
                .extend([Op::mark(Control::Forget(header))].into_iter().chain(copies));
            is_moved.extend(moves);
        }
    }
    if is_moved.is_empty() {
        return false;
    }
    for (at, op) in std::mem::take(&mut routine.ops).into_iter().enumerate() {
        routine.ops.extend(preambles.remove(&at).into_iter().flatten().chain((!is_moved.contains(&at)).then_some(op)));
    }
    true
}

/// From the label to the jump back, which is the only branch to it and the only one in the loop.
fn plain_loops(ops: &[Op]) -> Vec<Range<usize>> {
    let (arrivals, ends) = (arrivals(ops), ops.iter().positions(Op::ends_block));
    let is_plain = |&(first, last): &(usize, usize)| match ops[last].control {
        Control::Goto(target) | Control::Jump(target) | Control::Loop { start: target, .. } => {
            ops[first].control == Control::Label(target) && arrivals[&target.0] == 1
        }
        _ => false,
    };
    ends.tuple_windows().filter(is_plain).map(|(first, last)| first..last + 1).collect()
}

/// For each header, the positions of the moves that can go.
fn invariant_moves(
    Routine { variables, ops, .. }: &Routine,
    body: Range<usize>,
    grf: u32,
    most: usize,
) -> Vec<(Var, Vec<usize>)> {
    let (mut writes, mut headers, mut forgotten) =
        (FxHashMap::<Var, Vec<_>>::default(), Vec::new(), FxHashSet::default());
    for (at, op) in ops.iter().enumerate().take(body.end).skip(body.start) {
        op.each_write(variables, |it| writes.entry(it.var).or_default().push((at, it.hull())));
        if let Control::Forget(var) = op.control {
            forgotten.insert(var);
        }
        headers.extend(op.args[1].variable().filter(|_| (1..=grf).contains(&op.args[1].extent)));
    }
    let is_invariant = |op: &Op| {
        let [to, from, ..] = op.args;
        let is_steady = match from.place {
            Place::Variable(var) => !writes.contains_key(&var) && !forgotten.contains(&var),
            place => matches!(place, Place::Immediate(_)),
        };
        op.is_move()
            && op.it.no_mask
            && to.variable().is_some()
            && !to.ty.is_float()
            && !from.ty.is_float()
            && is_steady
    };
    let movable = |header: Var| {
        let (variable, all) = (&variables[header.index()], writes.get(&header)?);
        let is_alone = |(at, bytes): &(usize, Range<u32>)| {
            all.iter().all(|(other, own)| other == at || own.end <= bytes.start || bytes.end <= own.start)
        };
        let is_plain = variable.is_local && variable.home == Home::Free && variable.bytes.end <= grf;
        (is_plain && all.len() <= grf as usize && !forgotten.contains(&header)).then_some(())?;
        let moves: Vec<_> = all.iter().filter(|it| is_invariant(&ops[it.0]) && is_alone(it)).map(|it| it.0).collect();
        (moves.len() > 1).then_some((header, moves))
    };
    headers.sort_unstable();
    headers.dedup();
    headers.into_iter().filter_map(movable).take(most).collect()
}
