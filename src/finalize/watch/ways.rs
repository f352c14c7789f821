//! What branches and loops do to a value's stay, which the order of the text does not show.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use crate::finalize::code::{Control, Op};
use crate::finalize::flow::Flow;

struct Loop {
    body: Range<usize>,
    parent: Option<usize>,
    /// Some lanes can leave while others go on.
    loses_lanes: bool,
}

pub(super) struct Ways {
    loops: Vec<Loop>,
    /// For each position and the end.
    innermost: Vec<Option<usize>>,
    /// For each position, the nearest label from there on that an earlier branch leads to.
    bypasses: Vec<usize>,
}

fn bypasses(ops: &[Op], flow: &Flow) -> Vec<usize> {
    let mut ahead = BinaryHeap::from([Reverse(usize::MAX)]);
    let nearest = |(at, op): (usize, &Op)| {
        while ahead.peek().is_some_and(|it| it.0 < at) {
            ahead.pop();
        }
        let nearest = ahead.peek().map_or(usize::MAX, |it| it.0);
        if let Control::Goto(target) | Control::Jump(target) = op.control {
            ahead.push(Reverse(flow.position(target)));
        }
        nearest
    };
    ops.iter().enumerate().map(nearest).collect()
}

impl Ways {
    pub fn of(ops: &[Op]) -> Self {
        let flow = Flow::of(ops);
        let mut ways = Self { loops: Vec::new(), innermost: vec![None; ops.len() + 1], bypasses: bypasses(ops, &flow) };
        // An outer loop ends after those in it.
        for (index, &(at, control)) in flow.controls.iter().enumerate().rev() {
            let (Control::Jump(start) | Control::Loop { start, .. }) = control else { continue };
            let body = flow.position(start)..at + 1;
            if body.is_empty() {
                continue;
            }
            let inside = flow.controls[..=index].iter().rev().take_while(|it| it.0 >= body.start);
            let loses_lanes = inside.into_iter().any(|it| match it.1 {
                Control::Goto(exit) | Control::Loop { exit, .. } => flow.position(exit) >= body.end,
                _ => false,
            });
            ways.loops.push(Loop { body: body.clone(), parent: ways.innermost[at], loses_lanes });
            ways.innermost[body].fill(Some(ways.loops.len() - 1));
        }
        ways
    }

    fn around(&self, at: usize) -> impl Iterator<Item = &Loop> {
        let find = |index: Option<usize>| index.map(|it| &self.loops[it]);
        std::iter::successors(find(self.innermost[at]), move |it| find(it.parent))
    }

    /// The end of a stay whose last instruction overwrites the value. Before `calm`, its registers were last
    /// written for lanes that were off, or for another variable.
    pub fn end(&self, stay: Range<usize>, calm: usize) -> usize {
        // A later trip comes after that instruction.
        let entered = self.around(stay.end - 1).take_while(|it| it.body.start >= stay.start).last();
        // And it overwrites the value of the lanes that have left.
        let left = self.around(stay.start).find(|it| it.loses_lanes && it.body.start < calm);
        let end = entered.map_or(stay.end, |it| it.body.start).min(left.map_or(usize::MAX, |it| it.body.end));
        // A pass may have moved the value's making into one arm, and the lanes of another never had it.
        end.min(self.bypasses[stay.start])
    }
}
