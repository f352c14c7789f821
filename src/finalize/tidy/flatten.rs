//! Replaces a branch around a few instructions with predicates on them.
//!
//! This comes after allocation, where a write under a predicate would make its variable live for longer.

use std::ops::Range;

use crate::finalize::code::{Control, Label, Op, Place, Routine, Variable};
use crate::finalize::flow::arrivals;
use crate::tables::native::NativeOpcode;
use crate::tables::{NativeCondition, NativePredicate};

const MOST_INSTRUCTIONS: usize = 6;

fn can_be_predicated(op: &Op, variables: &[Variable]) -> bool {
    let is_plain = |place| matches!(place, Place::Absent | Place::Variable(_) | Place::Immediate(_));
    let is_lasting = op.args[0].variable().is_none_or(|var| !variables[var.index()].is_local);
    (op.control, op.flag, op.it.condition) == (Control::None, None, NativeCondition::None)
        && op.args.iter().all(|it| is_plain(it.place) && it.extent == 0)
        && op.args[0].variable().is_some()
        && op.it.opcode != NativeOpcode::Math
        && !(op.it.no_mask && is_lasting)
}

pub(in crate::finalize) fn flatten(Routine { ops, variables, .. }: &mut Routine) {
    let mut arrivals = arrivals(ops);
    if arrivals.is_empty() {
        return;
    }
    let mut is_removed = vec![false; ops.len()];
    for at in 0..ops.len() {
        let (Control::Goto(target), Some(_)) = (ops[at].control, ops[at].flag) else { continue };
        let arm = |start: usize| {
            start
                ..start
                    + ops[start..]
                        .iter()
                        .take(MOST_INSTRUCTIONS)
                        .take_while(|it| can_be_predicated(it, variables))
                        .count()
        };
        let joins = |at: usize, label: Label| {
            ops[at..].iter().map(|it| it.control).take(2).eq([Control::Label(label), Control::Join])
        };
        let first = arm(at + 1);
        let arms: Vec<(Range<usize>, Label, usize)> = match ops[first.end].control {
            _ if joins(first.end, target) => vec![(first.clone(), target, first.end + 1)],
            Control::Goto(end)
                if ops[first.end].flag.is_none() && arrivals[&target.0] == 1 && joins(first.end + 1, target) =>
            {
                let second = arm(first.end + 3);
                if !joins(second.end, end) {
                    continue;
                }
                vec![(first.clone(), target, first.end + 2), (second.clone(), end, second.end + 1)]
            }
            _ => continue,
        };
        let (flag, is_inverted, point) = (ops[at].flag, ops[at].it.inverted, ops[at].location.point);
        (is_removed[at], is_removed[first.end]) = (true, arms.len() == 2);
        for ((arm, label, join), is_taken) in arms.into_iter().zip([false, true]) {
            // A debugger sees all lanes on, and most have not what the arm's variables hold.
            ops[arm.clone()].iter_mut().for_each(|op| op.location.point = point);
            for op in ops[arm].iter_mut().filter(|op| !op.it.no_mask) {
                (op.flag, op.it.predicate, op.it.inverted) = (flag, NativePredicate::Plain, is_inverted == is_taken);
            }
            let left = arrivals.entry(label.0).or_default();
            *left -= 1;
            is_removed[join] = *left == 0;
        }
    }
    super::dropped::remove(ops, is_removed);
}
