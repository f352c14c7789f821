//! What the compiler tells the simulator, so that a fault can speak of the source.
//!
//! Checked code reaches the simulator through cells: addresses that lie in no buffer. So it needs no instruction of
//! its own, and either finalizer takes it.

use std::ops::Range;
use std::sync::Arc;

const FIRST_CELL: u64 = 7 << 31;
/// No two accesses this far apart are merged.
const CELL_BYTES: u64 = 256;
/// Of each kind.
pub(crate) const MOST_CELLS: usize = 1 << 21;

#[derive(Clone, Copy)]
pub(crate) enum Cell {
    /// The code stores here the index or the offset that breaks this one of [`Checks::bounds`].
    Overrun(usize),
    /// A load gives never-written bits, with which this one of [`Checks::variables`] starts.
    Unset(usize),
    /// A load gives the size of this argument's local memory.
    LocalBytes(usize),
}

impl Cell {
    pub fn address(self) -> u64 {
        let (kind, index) = match self {
            Self::Overrun(index) => (0, index),
            Self::Unset(index) => (1, index),
            Self::LocalBytes(index) => (2, index),
        };
        FIRST_CELL + (kind * MOST_CELLS + index) as u64 * CELL_BYTES
    }

    pub fn at(address: u64) -> Option<Self> {
        let distance = address.checked_sub(FIRST_CELL).filter(|it| it.is_multiple_of(CELL_BYTES))?;
        let (number, kinds) = ((distance / CELL_BYTES) as usize, [Self::Overrun, Self::Unset, Self::LocalBytes]);
        kinds.get(number / MOST_CELLS).map(|kind| kind(number % MOST_CELLS))
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Extent {
    Bytes(u64),
    /// That of this argument's local memory.
    OfArgument(usize),
}

/// What one access must stay within. A name is such as "the private variable `sum`".
pub(crate) enum Bound {
    Index { name: String, length: u64 },
    Offset { name: String, bytes: u64, extent: Extent },
}

/// The checks that are in a program's code.
#[derive(Default)]
pub(crate) struct Checks {
    pub bounds: Vec<Bound>,
    /// Each with the place of its declaration.
    pub variables: Vec<String>,
}

/// For one kernel.
#[derive(Clone, Default)]
pub(crate) struct Clues {
    pub checks: Option<Arc<Checks>>,
    /// The variables in local memory.
    pub locals: Vec<(String, Range<u64>)>,
    /// The first byte of an instruction of the machine code, with its file and its line. The bytes rise.
    pub lines: Vec<(u32, Arc<str>, u32)>,
}
