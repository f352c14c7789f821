//! A table-driven compiler backend for Intel GPUs.

#[doc(hidden)]
pub mod cli;
pub mod zeinfo;

mod binary;
mod error;
mod tables;
mod visa;

pub use tables::Platform;
