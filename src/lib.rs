//! A table-driven compiler backend for Intel GPUs.

#[doc(hidden)]
pub mod cli;
#[doc(hidden)]
pub mod internals;
pub mod simulator;
mod zebin;
pub mod zeinfo;

mod analysis;
mod binary;
mod clues;
mod debug;
mod driver;
mod emit;
mod error;
mod finalize;
mod harness;
mod ir;
mod llvm;
mod meaning;
mod native;
mod options;
mod parallel;
mod passes;
mod reference;
mod sim;
mod source;
mod tables;
mod visa;

pub use driver::{Object, Program, compile};
pub use error::{Error, ErrorKind, Place};
pub use llvm::Input;
pub use options::{Finalizer, Options, Registers, SpecConstant};
pub use tables::Platform;
