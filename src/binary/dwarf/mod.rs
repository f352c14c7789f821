//! Writes DWARF as Intel's debugger reads it, with one unit for each kernel.

mod entries;
mod expression;
mod lines;
mod locations;
mod sections;
mod target;
mod unit;

pub(super) use sections::write;
pub(super) use target::Target;
pub(crate) use unit::Described;
