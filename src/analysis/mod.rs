//! Facts about a function that passes and the emitter share.

mod call_graph;
mod cfg;
mod dominators;
pub(crate) mod known_bits;
mod liveness;
mod loops;
mod matcher;
mod pressure;
mod uniformity;
mod uses;

pub(crate) use call_graph::CallGraph;
pub(crate) use cfg::{Predecessors, arrivals, reverse_post_order};
pub(crate) use dominators::Dominators;
pub(crate) use known_bits::is_nonnegative;
pub(crate) use liveness::{Liveness, Ranges, Read, Timeline};
pub(crate) use loops::Loops;
pub(crate) use matcher::Matcher;
pub(crate) use pressure::{Demand, Pressure};
pub(crate) use uniformity::Uniformity;
pub(crate) use uses::{homes, use_counts};
