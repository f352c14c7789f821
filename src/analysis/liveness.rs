//! Where values are live in one lane, and how many registers that takes, along the text of a structured function.

use std::ops::Range;

use smallvec::SmallVec;

use super::{Loops, Predecessors};
use crate::ir::{Block, Id, IdMap, Value};

/// When each value that has registers of its own is written and read. Times grow along the text.
pub(crate) struct Timeline {
    /// When each block starts, and then when the last one ends.
    pub starts: Vec<u32>,
    pub written: IdMap<Value, u32>,
    pub reads: Vec<Read>,
}

#[derive(Clone, Copy)]
pub(crate) struct Read {
    pub value: Value,
    pub block: Block,
    pub time: u32,
}

impl Timeline {
    pub fn span(&self, block: Block) -> Range<u32> {
        self.starts[block.index()]..self.starts[block.index() + 1]
    }

    /// For each value, a time after which it is never read again; 0 if it is never read.
    pub fn ends(&self, homes: &IdMap<Value, Block>, loops: &Loops) -> IdMap<Value, u32> {
        let mut ends = IdMap::filled(self.written.len(), 0);
        for read in &self.reads {
            let may_repeat = loops.innermost(read.block).is_some() && homes[read.value] != read.block;
            let header = if may_repeat { loops.outermost_left(read.block, homes[read.value]) } else { None };
            let repeating = header.and_then(|header| loops.latch(header));
            let end = repeating.map_or(read.time + 1, |latch| self.span(latch).end);
            ends[read.value] = ends[read.value].max(end);
        }
        ends
    }
}

/// Sorted and disjoint ranges of time.
pub(crate) type Ranges = SmallVec<[(u32, u32); 4]>;

/// Finds the exact times at which single values are live.
pub(crate) struct Liveness<'a> {
    timeline: &'a Timeline,
    predecessors: Predecessors,
    /// The last value that was found live out of each block.
    live_out: IdMap<Block, Option<Value>>,
    pending: Vec<(Block, u32)>,
    found: Vec<(u32, u32)>,
}

impl<'a> Liveness<'a> {
    pub fn new(timeline: &'a Timeline, predecessors: Predecessors) -> Self {
        let live_out = IdMap::filled(timeline.starts.len(), None);
        Self { timeline, predecessors, live_out, pending: Vec::with_capacity(64), found: Vec::with_capacity(64) }
    }

    /// `reads` are all those of `value`, which `home` defines.
    pub fn ranges(&mut self, value: Value, home: Block, reads: impl Iterator<Item = Read>) -> Ranges {
        let written = self.timeline.written[value];
        let mut first_end = written + 1;
        self.found.clear();
        self.pending.extend(reads.map(|read| (read.block, read.time + 1)));
        while let Some((block, end)) = self.pending.pop() {
            if block == home {
                first_end = first_end.max(end);
                continue;
            }
            self.found.push((self.timeline.starts[block.index()], end));
            for &source in &self.predecessors[block] {
                if self.live_out[source].replace(value) != Some(value) {
                    self.pending.push((source, self.timeline.starts[source.index() + 1]));
                }
            }
        }
        self.found.push((written, first_end));
        self.found.sort_unstable_by_key(|&(start, _)| start);
        let mut ranges = Ranges::new();
        for &(start, end) in &self.found {
            match ranges.last_mut() {
                Some((_, last)) if start <= *last => *last = end.max(*last),
                _ => ranges.push((start, end)),
            }
        }
        ranges
    }
}
