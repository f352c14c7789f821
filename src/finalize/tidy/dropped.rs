//! Instructions are marked as dropped, and all leave at once: each is large to move.

use crate::finalize::code::Op;

pub(super) fn remove(ops: &mut Vec<Op>, is_dropped: Vec<bool>) {
    let mut is_dropped = is_dropped.into_iter();
    ops.retain(|_| is_dropped.next() == Some(false));
}

/// Each with its position.
pub(super) fn kept<'a>(ops: &'a [Op], is_dropped: &'a [bool]) -> impl Iterator<Item = (usize, &'a Op)> {
    ops.iter().enumerate().filter(|it| !is_dropped[it.0])
}
