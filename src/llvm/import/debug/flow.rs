//! Carries what the records say of a variable along the edges. A piece is known where all ways agree on it.

use std::ops::Range;

use crate::debug::{Binding, Piece};

/// From a point on, these pieces take the place of some bytes.
pub(super) struct Change {
    pub block: usize,
    pub point: u32,
    pub bytes: Range<u64>,
    pub pieces: Vec<Piece>,
}

/// Blocks count in reverse post-order.
pub(super) struct Graph {
    /// The first point of each, and then the end of all.
    pub starts: Vec<u32>,
    pub predecessors: Vec<Vec<usize>>,
}

impl Change {
    fn apply(&self, known: &mut Vec<Piece>) {
        let first = known.partition_point(|it| it.offset + it.bytes <= self.bytes.start);
        let end = known.partition_point(|it| it.offset < self.bytes.end).max(first);
        known.splice(first..end, self.pieces.iter().copied());
    }
}

impl Graph {
    /// `changes` are in order. No point from `end` on is of interest.
    pub fn bindings(&self, changes: &[Change], end: u32) -> Vec<Binding> {
        let (first, last_changed) = (changes[0].block, changes[changes.len() - 1].block);
        let blocks =
            first..(self.starts.partition_point(|&it| it < end).max(last_changed + 1)).min(self.predecessors.len());
        let within = |block| {
            let later = &changes[changes.partition_point(|it| it.block < block)..];
            later.iter().take_while(move |it| it.block == block)
        };
        // At the end of each block. One that has not been reached yet agrees with all.
        let mut outcomes: Vec<Option<Vec<Piece>>> = vec![None; blocks.len()];
        let arriving = |outcomes: &[Option<Vec<Piece>>], block: usize| {
            if !self.predecessors[block].iter().all(|it| blocks.contains(it)) {
                return Vec::new();
            }
            let mut ways = self.predecessors[block].iter().filter_map(|it| outcomes[it - first].as_ref());
            let mut known = ways.next().cloned().unwrap_or_default();
            ways.for_each(|other| known.retain(|it| other.binary_search(it).is_ok()));
            known
        };
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for block in blocks.clone() {
                let mut known = arriving(&outcomes, block);
                within(block).for_each(|it| it.apply(&mut known));
                has_changed |= outcomes[block - first].as_ref() != Some(&known);
                outcomes[block - first] = Some(known);
            }
        }

        let mut bindings: Vec<Binding> = Vec::new();
        let mut add = |points: Range<u32>, pieces: &[Piece]| match bindings.last_mut() {
            _ if points.is_empty() || pieces.is_empty() => {}
            Some(last) if last.points.end == points.start && last.pieces == pieces => last.points.end = points.end,
            _ => bindings.push(Binding { points, pieces: pieces.to_vec() }),
        };
        for block in blocks.clone() {
            let (mut known, mut since) = (arriving(&outcomes, block), self.starts[block]);
            for change in within(block) {
                add(std::mem::replace(&mut since, change.point)..change.point, &known);
                change.apply(&mut known);
            }
            add(since..self.starts[block + 1], &known);
        }
        bindings
    }
}
