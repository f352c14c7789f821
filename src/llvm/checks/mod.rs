//! Checks for the mistakes in a program that optimization would erase. Only the simulator runs such code.

mod bounds;
mod marker;
mod origins;
mod variables;

pub(super) use bounds::check_bounds;
pub(super) use marker::lower_markers;
pub(super) use variables::{Variables, name_of_global};
