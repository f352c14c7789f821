//! Gives each variable its registers, and keeps in scratch memory what has none.

mod assign;
mod banks;
mod calls;
mod census;
mod check;
mod flags;
mod general;
mod heights;
mod narrow;
mod scalars;
mod scratch;
mod spill;
mod timeline;
mod victims;

pub(super) use census::{Census, highest};
pub(super) use check::check;
pub(super) use flags::flag_bytes;
pub(super) use general::{allocate, allocate_prolog, spill_ahead};
pub(super) use scratch::Scratch;
