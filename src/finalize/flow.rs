//! Where lanes wait. A thread runs its blocks in the order of the text, so that is a stretch of the text.

use std::ops::Range;

use super::code::{Control, Label, Op};

/// The loops of a routine, each from its first position to the one after its jump back.
pub(super) struct Loops(Vec<Range<usize>>);

impl Loops {
    pub fn new(mut loops: Vec<Range<usize>>) -> Self {
        loops.sort_unstable_by_key(|it| std::cmp::Reverse(it.start));
        Self(loops)
    }

    /// Where the thread can be while lanes wait that went from one position to a later one. That includes each loop
    /// that they leave, which other lanes may go on with.
    pub fn wait(&self, from: usize, to: usize) -> Range<usize> {
        let earlier = &self.0[self.0.partition_point(|it| it.start > from)..];
        earlier.iter().fold(from, |from, it| if it.contains(&from) && it.end <= to { it.start } else { from })..to
    }

    /// For each of so many positions, how many loops it is in, and the earliest position that can run after it.
    pub fn nesting(&self, positions: usize) -> Vec<(u32, usize)> {
        let (mut ends, mut starts) = (vec![0; positions + 1], self.0.iter().rev().peekable());
        let (mut depth, mut outermost) = (0, 0);
        let step = |at: usize| {
            depth -= ends[at];
            outermost = if depth == 0 { at } else { outermost };
            while let Some(it) = starts.next_if(|it| it.start == at) {
                (depth, ends[it.end]) = (depth + 1, ends[it.end] + 1);
            }
            (depth, outermost)
        };
        (0..positions).map(step).collect()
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
