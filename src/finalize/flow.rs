//! Where lanes wait. A thread runs its blocks in the order of the text, so that is a stretch of the text.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::code::{Control, Label, Op};

const TRIPS: u32 = 8;
const DEEPEST: u32 = 6;

/// For the number of each label that is used, how many branches lead to it.
pub(super) fn arrivals(ops: &[Op]) -> FxHashMap<u32, u32> {
    let mut counts = FxHashMap::default();
    for op in ops {
        let labels = match op.control {
            Control::Goto(target) | Control::Jump(target) => [Some(target), None],
            Control::Loop { start, exit } => [Some(start), Some(exit)],
            _ => continue,
        };
        labels.into_iter().flatten().for_each(|it| *counts.entry(it.0).or_default() += 1);
    }
    counts
}

/// The loops of a routine, each from its first position to the one after its jump back.
pub(super) struct Loops(Vec<Range<usize>>);

impl Loops {
    pub fn new(mut loops: Vec<Range<usize>>) -> Self {
        loops.sort_unstable_by_key(|it| Reverse(it.start));
        Self(loops)
    }

    /// Where the thread can be while lanes wait that went from one position to a later one. That includes each loop
    /// that they leave, which other lanes may go on with.
    pub fn wait(&self, from: usize, to: usize) -> Range<usize> {
        let earlier = &self.0[self.0.partition_point(|it| it.start > from)..];
        earlier.iter().fold(from, |from, it| if it.contains(&from) && it.end <= to { it.start } else { from })..to
    }

    /// Tells of positions, in order, how many loops each is in, and where the earliest of those that it can get back to starts.
    pub fn nesting(&self) -> impl FnMut(usize) -> (u32, Option<usize>) {
        let (mut starts, mut ends, mut outermost) =
            (self.0.iter().rev().peekable(), BinaryHeap::<Reverse<usize>>::new(), 0);
        move |at| loop {
            let next = starts.next_if(|it| it.start <= at);
            while ends.peek().is_some_and(|end| end.0 <= next.map_or(at, |it| it.start)) {
                ends.pop();
            }
            let Some(next) = next else { return (ends.len() as u32, (!ends.is_empty()).then_some(outermost)) };
            outermost = if ends.is_empty() { next.start } else { outermost };
            ends.push(Reverse(next.end));
        }
    }
}

/// The labels, the loops and the waits of a routine's instructions.
pub(super) struct Flow {
    first_label: u32,
    positions: Vec<usize>,
    /// Those that are not `None`, each with its position.
    pub controls: Vec<(usize, Control)>,
    pub loops: Loops,
    /// Each ends at a label.
    pub waits: Vec<Range<usize>>,
}

impl Flow {
    pub fn of(ops: &[Op]) -> Self {
        let controls: Vec<_> = ops.iter().map(|op| op.control).enumerate().filter(|it| it.1 != Control::None).collect();
        let label = |&(at, control): &(usize, Control)| match control {
            Control::Label(label) | Control::Subroutine(label) => Some((label.0, at)),
            _ => None,
        };
        let labels: Vec<_> = controls.iter().filter_map(label).collect();
        let (first_label, last) = (labels.iter().map(|it| it.0).min(), labels.iter().map(|it| it.0).max());
        let (first_label, loops) = (first_label.unwrap_or(0), Loops(Vec::new()));
        let positions = vec![0; (last.unwrap_or(0) + 1 - first_label) as usize];
        let mut flow = Self { first_label, positions, loops, waits: Vec::new(), controls: Vec::new() };
        labels.into_iter().for_each(|(label, at)| flow.positions[(label - first_label) as usize] = at);
        let back = |&(at, control): &(usize, Control)| match control {
            Control::Jump(start) | Control::Loop { start, .. } => Some(flow.position(start)..at + 1),
            _ => None,
        };
        flow.loops = Loops::new(controls.iter().filter_map(back).filter(|it| !it.is_empty()).collect());
        let wait = |&(at, control): &(usize, Control)| match control {
            Control::Goto(exit) | Control::Loop { exit, .. } => Some(flow.loops.wait(at, flow.position(exit))),
            _ => None,
        };
        flow.waits = controls.iter().filter_map(wait).collect();
        Self { controls, ..flow }
    }

    pub fn position(&self, label: Label) -> usize {
        self.positions[(label.0 - self.first_label) as usize]
    }
}

/// A guess at how often an instruction runs that is in so many loops.
pub(super) fn weight(depth: u32) -> f32 {
    TRIPS.pow(depth.min(DEEPEST)) as f32
}
