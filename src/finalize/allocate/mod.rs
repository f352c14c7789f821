//! Gives each variable its registers, and keeps in scratch memory what has none.

mod check;
mod flags;
mod scan;
mod scratch;

pub(super) use check::check;
pub(super) use flags::{allocate_flags, flag_bytes};
pub(super) use scan::{Demand, File, scan};
pub(super) use scratch::Scratch;
