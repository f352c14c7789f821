//! A table-driven compiler backend for Intel GPUs.

#[doc(hidden)]
pub mod cli;
pub mod zeinfo;

mod analysis;
mod binary;
mod error;
mod harness;
mod ir;
mod passes;
mod sim;
mod tables;
mod visa;

pub use error::{Error, ErrorKind, Place};
pub use tables::Platform;
