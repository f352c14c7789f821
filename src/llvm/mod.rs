//! The front end: everything that knows LLVM, from the input file to our IR.

mod api;
mod builtins;
mod checks;
mod clang;
mod igc;
mod import;
mod inline;
mod input;
mod limits;
mod load;
mod names;
mod object;
mod optimize;
mod passes;
mod signature;
mod spirv;
mod unit;

pub(crate) use api::survive_crashes;
pub(crate) use builtins::soft_double_library;
pub(crate) use import::{Probe, Survey};
pub use input::Input;
pub(crate) use limits::CLANG;
pub(crate) use object::{compile_object, link_objects};
pub(crate) use unit::Unit;
