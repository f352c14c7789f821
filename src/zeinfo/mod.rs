//! A kernel's payload layout and its description for the driver.

mod data;
mod model;

pub use data::*;
pub use model::*;
