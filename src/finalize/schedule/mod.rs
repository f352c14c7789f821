//! Reorders the instructions of each block.

mod graph;
mod headroom;
mod latency;
mod pressure;

pub(super) use headroom::SPARE_FLAG_BYTES;
pub(super) use latency::{Budget, hide_latency};
pub(super) use pressure::relieve;
