//! The vISA simulator. It sets a kernel up from `ze_info` as the driver does, and runs it strictly.

mod access;
mod alu;
mod barrier;
mod decode;
mod dpas;
mod float;
mod group;
mod image;
mod launch;
mod local;
mod math;
mod memory;
mod printf;
mod program;
mod range;
mod registers;
mod seat;
mod stage;
mod texel;
mod thread;
mod units;
mod walk;

#[cfg(test)]
mod tests;

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rayon::prelude::*;

pub(crate) use float::Format;
pub(crate) use image::{ChannelOrder, ChannelType, Comparison, ImageLayout, Sampler};
#[cfg(test)]
pub(crate) use launch::setup::Setup;
pub(crate) use math::MathError;
pub(crate) use memory::MAX_ALLOCATION;
pub(crate) use range::Range;
pub(crate) use stage::render_target;
pub(crate) use units::Units;
pub(crate) use walk::Driver;

use crate::tables::Platform;
use crate::zeinfo::{self, ProgramData};

/// The steps that one work-group may take, unless the user says otherwise.
pub(crate) const DEFAULT_STEP_LIMIT: u64 = 50_000_000;

/// What the application passes for one kernel parameter.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Argument {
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

/// Something that the kernel did wrong.
#[derive(Debug)]
pub(crate) struct Fault {
    pub reason: String,
    pub visa_line: u32,
    pub source: Option<(String, u32)>,
    pub group: [u32; 3],
    pub thread: usize,
    /// What failed assertions printed.
    pub messages: String,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some((file, line)) = &self.source {
            write!(f, "{file}:{line}: ")?;
        }
        let [x, y, z] = self.group;
        write!(f, "{} (vISA line {}, work-group {x},{y},{z}, thread {})", self.reason, self.visa_line, self.thread)?;
        self.messages.lines().try_for_each(|line| write!(f, "\n{line}"))
    }
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    /// The driver would refuse the launch.
    #[error("{0}")]
    Launch(String),
    #[error("{0}")]
    Fault(Box<Fault>),
}

/// A decoded kernel, ready to run any number of times.
pub(crate) struct Kernel {
    program: program::Program,
    info: zeinfo::Kernel,
    parameters: Vec<zeinfo::ArgInfo>,
    platform: Platform,
}

/// What threads have executed. A message is an instruction too.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Work {
    pub instructions: u64,
    pub messages: u64,
}

impl std::ops::AddAssign for Work {
    fn add_assign(&mut self, more: Self) {
        self.instructions += more.instructions;
        self.messages += more.messages;
    }
}

/// What a launch leaves beside its buffers.
#[derive(Default)]
pub(crate) struct Outcome {
    pub printed: Vec<u8>,
    pub work: Work,
}

pub(crate) struct Launch<'a> {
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

impl Kernel {
    /// Whether Level Zero gives the work-items of a launch to other lanes than OpenCL does.
    pub fn drivers_differ(&self, range: Range) -> bool {
        let differs = |size| {
            let [first, second] =
                [Driver::OpenCl, Driver::LevelZero].map(|it| walk::Walk::of(&self.info, self.platform, size, it));
            first != second
        };
        range::Grid::new(range, &self.info, self.platform).is_ok_and(|grid| grid.sizes().any(differs))
    }

    /// Runs the kernel. Buffers, images and program-scope variables are updated in place.
    pub fn run(&self, launch: &Launch, arguments: &mut [Argument], data: &mut ProgramData) -> Result<Outcome, Error> {
        let dispatch = launch::Dispatch::new(self, launch, arguments, data).map_err(Error::Launch)?;
        let groups = dispatch.grid.group_total();
        // The fault of the first work-group wins, so the report does not depend on the schedule.
        let first_fault = AtomicU64::new(u64::MAX);
        let [instructions, messages] = [0; 2].map(AtomicU64::new);
        let run = |worker: &mut group::Worker, index: u64| {
            let result = worker.run(&dispatch, dispatch.grid.group(index), &|| first_fault.load(Relaxed) < index);
            if let Ok(work) = result {
                instructions.fetch_add(work.instructions, Relaxed);
                messages.fetch_add(work.messages, Relaxed);
            }
            (launch.progress)(groups);
            result.inspect_err(|_| _ = first_fault.fetch_min(index, Relaxed)).err()
        };
        match (0..groups).into_par_iter().map_init(group::Worker::default, run).find_map_first(|error| error) {
            Some(Error::Fault(mut fault)) if fault.reason == thread::EXCEPTION => {
                if let Some((reason, messages)) = dispatch.complaint(data) {
                    (fault.reason, fault.messages) = (reason.to_owned(), messages);
                }
                Err(Error::Fault(fault))
            }
            Some(error) => Err(error),
            None => {
                dispatch.copy_back(arguments, data);
                let work = Work { instructions: instructions.into_inner(), messages: messages.into_inner() };
                Ok(Outcome { printed: dispatch.printed(data), work })
            }
        }
    }
}
