//! A table-driven compiler backend for Intel GPUs.

pub mod zeinfo;
#[doc(hidden)]
pub mod cli;
