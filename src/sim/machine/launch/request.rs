//! What the application asks for: a kernel, its arguments and its range.

use super::range::Range;
use super::walk::Driver;
use crate::clues::Clues;
use crate::meaning::MathError;
use crate::sim::machine::code::{Operation, PAST_THE_END, Program};
use crate::sim::machine::image::{ImageLayout, Sampler};
use crate::sim::machine::stop::Observer;
use crate::sim::machine::storage::Storage;
use crate::sim::machine::units::Units;
use crate::tables::Platform;
use crate::zeinfo;

/// The steps that one work-group may take, unless the user says otherwise.
pub(crate) const DEFAULT_STEP_LIMIT: u64 = 50_000_000;

/// What the application passes for one kernel parameter.
#[derive(Clone, Debug, PartialEq)]
pub enum Argument {
    Value(Vec<u8>),
    /// The launch works on a copy, and writes that back if it succeeds. So it is with `Image`.
    Buffer(Vec<u8>),
    /// A null pointer; or, for a pointer to local memory, that many bytes.
    Null(usize),
    Image(ImageLayout, Vec<u8>),
    Sampler(Sampler),
    /// A buffer that the launch changes in place.
    Stored(Storage),
    /// Such an image, with the bytes from one row to the next.
    StoredImage(ImageLayout, usize, Storage),
    /// A pointer of the host's, into memory that it shares with the launch.
    Address(u64),
}

impl Argument {
    pub fn contents(&self) -> Option<&[u8]> {
        match self {
            Self::Buffer(bytes) | Self::Image(_, bytes) => Some(bytes),
            _ => None,
        }
    }

    pub(super) fn size(&self) -> usize {
        match self {
            Self::Stored(storage) | Self::StoredImage(.., storage) => storage.size(),
            _ => self.contents().map_or(0, <[u8]>::len),
        }
    }

    /// Its layout, and the bytes from one row to the next.
    pub(super) fn image(&self) -> Option<(ImageLayout, usize)> {
        match *self {
            Self::Image(layout, _) => Some((layout, layout.row_bytes())),
            Self::StoredImage(layout, row_bytes, _) => Some((layout, row_bytes)),
            _ => None,
        }
    }

    pub(super) fn is_pointer(&self) -> bool {
        matches!(self, Self::Buffer(_) | Self::Null(_) | Self::Stored(_) | Self::Address(_))
    }
}

/// A decoded kernel, ready to run any number of times.
pub(crate) struct Kernel {
    pub(in crate::sim) program: Program,
    pub(in crate::sim) info: zeinfo::Kernel,
    pub(in crate::sim) parameters: Vec<zeinfo::ArgInfo>,
    pub(in crate::sim) platform: Platform,
    pub(in crate::sim) clues: Clues,
}

impl Kernel {
    pub(crate) fn add_clues(&mut self, clues: Clues) {
        let (Program { steps, files, .. }, mut lines) = (&mut self.program, clues.lines.iter().peekable());
        for origin in steps.iter_mut().map(|step| &mut step.origin) {
            if let Some((_, file, line)) = lines.next_if(|it| it.0 == origin.position) {
                let index = files.iter().position(|known| **known == **file).unwrap_or(files.len());
                files.extend((index == files.len()).then(|| file.to_string()));
                origin.source = Some((index as u32, *line));
            }
        }
        self.clues = clues;
    }

    /// Why the first instruction that the simulator cannot run would stop it.
    pub(crate) fn first_refusal(&self) -> Option<&str> {
        self.program.steps.iter().find_map(|step| match &step.operation {
            Operation::Invalid(reason) if !reason.starts_with(PAST_THE_END) => Some(reason.as_str()),
            _ => None,
        })
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum GlobalRaces {
    #[default]
    Ignored,
    Faults,
    /// But the launch goes on after one that lacks only the fence of a barrier, and tells it at the end.
    ForgivingFences,
}

pub struct Launch<'a> {
    pub range: Range,
    pub driver: Driver,
    pub step_limit: u64,
    pub math_error: MathError,
    /// Without these, a message to a fixed-function unit is a fault.
    pub units: Option<&'a Units>,
    /// Memory that kernels reach by the host's addresses.
    pub shared: &'a [Storage],
    /// It goes on after the faults that hardware passes over, and tells them at the end.
    pub keeps_going: bool,
    /// Races on local memory are always found.
    pub global_races: GlobalRaces,
    /// Called with the number of work-groups as each one ends.
    pub progress: &'a (dyn Fn(u64) + Sync),
    /// Its outcome says what each line has cost.
    pub profiles: bool,
    /// Called before each instruction.
    pub observer: Option<Observer<'a>>,
}

impl Launch<'_> {
    /// With the defaults for all else.
    pub fn over(range: Range) -> Self {
        let (driver, step_limit, math_error) = (Driver::OpenCl, DEFAULT_STEP_LIMIT, MathError::Least);
        let (units, keeps_going, global_races, profiles, observer) = Default::default();
        Self {
            range,
            driver,
            step_limit,
            math_error,
            units,
            shared: &[],
            keeps_going,
            global_races,
            progress: &|_| {},
            profiles,
            observer,
        }
    }
}
