//! Small improvements of lowered code.

mod accumulators;
mod copies;
mod flatten;
mod moves;
mod payloads;

pub(super) use accumulators::use_accumulators;
pub(super) use flatten::flatten;

use super::build::Builder;
use super::code::Op;

/// Those that come before scheduling.
pub(super) fn tidy(builder: &mut Builder) {
    let mut is_dropped = copies::forward(builder);
    payloads::merge(builder, &mut is_dropped);
    let grf = builder.grf();
    moves::remove(&mut builder.routine, grf, &mut is_dropped);
    remove(&mut builder.routine.ops, is_dropped);
}

fn remove(ops: &mut Vec<Op>, is_dropped: Vec<bool>) {
    let mut is_dropped = is_dropped.into_iter();
    ops.retain(|_| is_dropped.next() == Some(false));
}

/// Each with its position.
fn kept<'a>(ops: &'a [Op], is_dropped: &'a [bool]) -> impl Iterator<Item = (usize, &'a Op)> {
    ops.iter().enumerate().filter(|it| !is_dropped[it.0])
}
