//! Gives each variable its registers, and keeps in scratch memory what has none.

mod flags;
mod scan;
mod scratch;

pub(super) use flags::allocate_flags;
pub(super) use scan::{Demand, File, scan};
pub(super) use scratch::Scratch;
