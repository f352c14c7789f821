//! Where the machine code of a kernel has the source's lines and values.

use std::collections::BTreeMap;
use std::ops::Range;

use super::Term;

/// A scalar of each lane. A run of lanes has one watch of the vISA program, and so one [`Stay`].
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Registers {
    pub watches: Range<usize>,
    pub bytes: u32,
    /// The bytes from one lane to the next. 0 if all share one.
    pub pitch: u32,
}

/// For each function of the IR that the kernel has, what its terms have become.
pub(crate) type Terms = BTreeMap<usize, Vec<Option<Term<Registers>>>>;

/// The byte of the register file at which a watched value starts, and the bytes of the code at which it is there.
#[derive(Clone, Debug, Default)]
pub(crate) struct Stay {
    pub address: u32,
    pub code: Vec<Range<u32>>,
}

/// Instructions that have one place in the source. Line 0 and point 0 stand for none.
#[derive(Clone, Debug)]
pub(crate) struct Row {
    pub code: Range<u32>,
    pub file: u32,
    pub line: u32,
    pub point: u32,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Whereabouts {
    /// In order, with no gaps.
    pub rows: Vec<Row>,
    /// For each watch.
    pub stays: Vec<Stay>,
    pub terms: Terms,
}
