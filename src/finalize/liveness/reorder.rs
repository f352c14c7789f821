//! Follows the scheduler's moves, which is quicker than to find the ranges again.

use std::ops::Range;

use super::Liveness;
use super::ranges::merge;
use super::touches::Touch;
use crate::finalize::code::Access;

impl Liveness {
    /// After the instructions of each block have moved to these positions. A range ends at an edge, which has not
    /// moved, or else at its outermost access. This cannot be done with calls.
    pub fn reordered(mut self, positions: &[u32]) -> Self {
        const UNTOUCHED: Range<u32> = Range { start: u32::MAX, end: 0 };
        let is_pinned = |point: u32| point.is_multiple_of(2) && self.is_edge[point as usize / 2];
        let fit = |range: &mut Range<u32>, touched: Range<u32>| {
            if !touched.is_empty() {
                range.start = if is_pinned(range.start) { range.start.min(touched.start) } else { touched.start };
                range.end = if is_pinned(range.end) { range.end.max(touched.end) } else { touched.end };
            }
        };
        // For each variable, the index of the range that its accesses have come to, and where those now are.
        let mut latest = vec![(0, UNTOUCHED); self.ranges.len()];
        // They are out of order only after an earlier move.
        self.touches.sort_by_key(|it| it.points.start / 2);
        for Touch { access: Access { var, .. }, points, .. } in &mut self.touches {
            let (ranges, (index, touched)) = (&mut self.ranges[var.index()][..], &mut latest[var.index()]);
            while ranges[*index].end <= points.start {
                fit(&mut ranges[*index], std::mem::replace(touched, UNTOUCHED));
                *index += 1;
            }
            let start = 2 * positions[points.start as usize / 2] + points.start % 2;
            *points = start..start + points.end - points.start;
            *touched = touched.start.min(points.start)..touched.end.max(points.end);
        }
        for (ranges, (index, touched)) in self.ranges.iter_mut().zip(latest).filter(|it| !it.0.is_empty()) {
            fit(&mut ranges[index], touched);
            if ranges.len() > 1 {
                merge(ranges);
            }
        }
        self
    }
}
