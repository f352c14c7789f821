//! What the application asks for: a kernel, its arguments and its range.

use super::range::Range;
use super::walk::Driver;
use crate::meaning::MathError;
use crate::sim::machine::code::{Operation, PAST_THE_END, Program};
use crate::sim::machine::image::{ImageLayout, Sampler};
use crate::sim::machine::units::Units;
use crate::tables::Platform;
use crate::zeinfo;

/// The steps that one work-group may take, unless the user says otherwise.
pub(crate) const DEFAULT_STEP_LIMIT: u64 = 50_000_000;

/// What the application passes for one kernel parameter.
#[derive(Clone, Debug, PartialEq)]
pub enum Argument {
    Value(Vec<u8>),
    Buffer(Vec<u8>),
    /// A null pointer; or, for a pointer to local memory, that many bytes.
    Null(usize),
    Image(ImageLayout, Vec<u8>),
    Sampler(Sampler),
}

impl Argument {
    pub fn contents(&self) -> Option<&[u8]> {
        match self {
            Self::Buffer(bytes) | Self::Image(_, bytes) => Some(bytes),
            _ => None,
        }
    }
}

/// A decoded kernel, ready to run any number of times.
pub(crate) struct Kernel {
    pub(in crate::sim) program: Program,
    pub(in crate::sim) info: zeinfo::Kernel,
    pub(in crate::sim) parameters: Vec<zeinfo::ArgInfo>,
    pub(in crate::sim) platform: Platform,
}

impl Kernel {
    /// Why the first instruction that the simulator cannot run would stop it.
    pub(crate) fn first_refusal(&self) -> Option<&str> {
        self.program.steps.iter().find_map(|step| match &step.operation {
            Operation::Invalid(reason) if !reason.starts_with(PAST_THE_END) => Some(reason.as_str()),
            _ => None,
        })
    }
}

pub struct Launch<'a> {
    pub range: Range,
    pub driver: Driver,
    pub step_limit: u64,
    pub math_error: MathError,
    /// Without these, a message to a fixed-function unit is a fault.
    pub units: Option<&'a Units>,
    /// Called with the number of work-groups as each one ends.
    pub progress: &'a (dyn Fn(u64) + Sync),
}

impl Launch<'_> {
    /// With the defaults for all else.
    pub fn over(range: Range) -> Self {
        let (driver, step_limit, math_error) = (Driver::OpenCl, DEFAULT_STEP_LIMIT, MathError::Least);
        Self { range, driver, step_limit, math_error, units: None, progress: &|_| {} }
    }
}
