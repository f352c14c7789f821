//! Runs programs on the simulator: tests in piglit's format, and single launches.

mod argument;
mod build;
mod counts;
mod detour;
mod element;
mod gpu;
mod header;
mod igc;
mod image;
mod launch;
mod module;
mod npy;
mod suite;
mod target;

pub(crate) use counts::{Counts, Row as CountedLaunch, read_counts};
pub use element::{Scalar as ElementType, Tolerance};
pub use igc::{build_file as build_with_igc, dump_visa as dump_igc_visa, load as load_igc_dump};
pub(crate) use launch::{Inputs, target_file};
pub use module::Module;
pub(crate) use suite::{Report, Verdict, find_tests, run_file};
pub(crate) use target::{BuildError, Compiler, Source, Target};
