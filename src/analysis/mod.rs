//! Facts about a function that passes and the emitter share.

mod cfg;
mod dominators;
mod loops;
mod uniformity;
mod uses;

pub(crate) use cfg::{Predecessors, reverse_post_order};
pub(crate) use dominators::Dominators;
pub(crate) use loops::Loops;
pub(crate) use uniformity::Uniformity;
pub(crate) use uses::{homes, use_counts};
