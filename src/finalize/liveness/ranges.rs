//! Sets of points, as ranges in order.

use std::ops::Range;

use smallvec::SmallVec;

/// An instruction reads at the point twice its position, and writes at the next.
pub(in crate::finalize) type Points = SmallVec<[Range<u32>; 2]>;

pub(in crate::finalize) const WORD: u32 = u64::BITS;

/// The words of a bitset that have a range's bits, each with its index.
#[inline]
pub(in crate::finalize) fn words(&Range { start, end }: &Range<u32>) -> impl Iterator<Item = (usize, u64)> + use<> {
    (start / WORD..end.div_ceil(WORD)).map(move |word| {
        let (low, high) = (start.saturating_sub(WORD * word), (end - WORD * word).min(WORD));
        (word as usize, u64::MAX.unbounded_shr(WORD - (high - low)) << low)
    })
}

pub(in crate::finalize) fn merge(ranges: &mut Points) {
    ranges.sort_unstable_by_key(|it| it.start);
    ranges.dedup_by(|later, earlier| {
        let touches = later.start <= earlier.end;
        earlier.end = if touches { earlier.end.max(later.end) } else { earlier.end };
        touches
    });
}

pub(in crate::finalize) fn intersect(mut a: &[Range<u32>], mut b: &[Range<u32>]) -> bool {
    while let (Some(first), Some(second)) = (a.first(), b.first()) {
        match (first.end <= second.start, second.end <= first.start) {
            (true, _) => a = &a[a.partition_point(|it| it.end <= second.start)..],
            (_, true) => b = &b[b.partition_point(|it| it.end <= first.start)..],
            _ => return true,
        }
    }
    false
}

pub(super) fn covers(ranges: &[Range<u32>], point: u32) -> bool {
    ranges.get(ranges.partition_point(|it| it.end <= point)).is_some_and(|it| it.start <= point)
}
