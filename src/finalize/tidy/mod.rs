//! Small improvements of lowered code.

mod accumulators;
mod copies;
mod dropped;
mod flatten;
mod halves;
mod invariants;
mod moves;
mod payloads;
mod uses;

pub(super) use accumulators::use_accumulators;
pub(super) use flatten::flatten;
pub(super) use invariants::hoist_headers;

use super::build::Builder;

/// Those that come before scheduling.
pub(super) fn tidy(builder: &mut Builder) {
    let mut is_dropped = copies::forward(builder);
    payloads::merge(builder, &mut is_dropped);
    let grf = builder.grf();
    moves::remove(&mut builder.routine, grf, &mut is_dropped);
    halves::split(builder, &mut is_dropped);
    dropped::remove(&mut builder.routine.ops, is_dropped);
}
