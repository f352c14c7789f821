//! Where values are live in one lane, and how many registers that takes, along the text of a structured function.

use std::ops::Range;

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
            let repeating = loops.outermost_left(read.block, homes[read.value]).and_then(|header| loops.latch(header));
            let end = repeating.map_or(read.time + 1, |latch| self.span(latch).end);
            ends[read.value] = ends[read.value].max(end);
        }
        ends
    }
}

/// Finds the exact times at which single values are live.
pub(crate) struct Liveness<'a> {
    timeline: &'a Timeline,
    predecessors: Predecessors,
    /// The last value that was found live out of each block.
    live_out: IdMap<Block, Option<Value>>,
}

impl<'a> Liveness<'a> {
    pub fn new(timeline: &'a Timeline, predecessors: Predecessors) -> Self {
        Self { timeline, predecessors, live_out: IdMap::filled(timeline.starts.len(), None) }
    }

    /// Sorted and disjoint. `reads` are all those of `value`, which `home` defines.
    pub fn ranges(&mut self, value: Value, home: Block, reads: &[Read]) -> Vec<Range<u32>> {
        let written = self.timeline.written[value];
        let mut ranges = Vec::with_capacity(reads.len() + 1);
        ranges.push(written..written + 1);
        let mut pending: Vec<_> = reads.iter().map(|read| (read.block, read.time + 1)).collect();
        while let Some((block, end)) = pending.pop() {
            if block == home {
                ranges.push(written..end);
                continue;
            }
            ranges.push(self.timeline.span(block).start..end);
            for &source in &self.predecessors[block] {
                if self.live_out[source].replace(value) != Some(value) {
                    pending.push((source, self.timeline.span(source).end));
                }
            }
        }
        ranges.sort_unstable_by_key(|range| range.start);
        ranges.dedup_by(|next, kept| {
            let touches = next.start <= kept.end;
            kept.end = if touches { kept.end.max(next.end) } else { kept.end };
            touches
        });
        ranges
    }
}
