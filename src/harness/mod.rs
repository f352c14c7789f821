//! Runs programs on the simulator: tests in piglit's format, and single launches.

mod argument;
mod build;
mod counts;
mod detour;
#[cfg(test)]
mod driver_tests;
mod element;
mod gpu;
mod header;
mod igc;
mod launch;
mod npy;
#[cfg(test)]
mod rule_tests;
mod suite;

pub(crate) use build::{Compiler, Module, Source, Target};
pub(crate) use counts::Counts;
pub(crate) use launch::{Inputs, target_file};
pub(crate) use suite::{Report, Verdict, find_tests, run_file};
