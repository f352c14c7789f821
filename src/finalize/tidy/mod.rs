//! Small improvements of lowered code.

mod accumulators;
mod copies;
mod flatten;
mod moves;
mod payloads;

pub(super) use accumulators::use_accumulators;
pub(super) use flatten::flatten;

use super::build::Builder;

/// Those that come before scheduling.
pub(super) fn tidy(builder: &mut Builder) {
    copies::forward(builder);
    payloads::merge(builder);
    let grf = builder.grf();
    moves::remove(&mut builder.routine, grf);
}
