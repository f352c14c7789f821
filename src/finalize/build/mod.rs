//! Adds instructions that the hardware can run: by the lowerings, within the restrictions, and as messages.

mod builder;
mod legalize;
mod message;
mod rules;
mod sampler;
mod shape;

pub(super) use builder::Builder;
pub(super) use legalize::integer_type;
pub(super) use legalize::part;
pub(super) use message::{Send, is_fence};
pub(super) use rules::extended;
pub(super) use shape::{MOST_STRIDE, shape_in};
