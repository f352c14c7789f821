//! Boxes of bytes in the host's memory or the device's, and copies between them.

use std::sync::Arc;

use opencl_sys::*;
use xegen::simulator::Storage;

use crate::ffi::{Host, Result, ensure};

/// The bytes of a row, the rows, and the slices.
pub(crate) type Extent = [usize; 3];
/// The bytes from one row to the next, and from one slice to the next.
pub(crate) type Pitches = [usize; 2];

#[derive(Clone)]
pub(crate) struct Window {
    pub start: Host,
    pub extent: Extent,
    pub pitches: Pitches,
    /// The application may free its memory once the object that uses it has gone.
    owner: Option<Arc<dyn Send + Sync>>,
}

pub(crate) fn packed([bytes, rows, _]: Extent) -> Pitches {
    [bytes, bytes.saturating_mul(rows)]
}

/// The bytes to a byte, a row and a slice.
pub(crate) fn distance([byte, row, slice]: [usize; 3], pitches: Pitches) -> Result<usize> {
    let sum = || byte.checked_add(row.checked_mul(pitches[0])?)?.checked_add(slice.checked_mul(pitches[1])?);
    sum().ok_or(CL_INVALID_VALUE)
}

/// The bytes from the first of a box to after its last.
pub(crate) fn span(extent: Extent, pitches: Pitches) -> Result<usize> {
    ensure(!extent.contains(&0), CL_INVALID_VALUE)?;
    distance([extent[0], extent[1] - 1, extent[2] - 1], pitches)
}

impl Window {
    /// The application promises that the bytes are there.
    pub fn of_host(start: Host, offset: usize, extent: Extent, pitches: Pitches) -> Result<Self> {
        let end = span(extent, pitches)?.checked_add(offset).and_then(|end| end.checked_add(start.address()));
        ensure(!start.is_null() && end.is_some(), CL_INVALID_VALUE)?;
        Ok(Self { start: start.plus(offset), extent, pitches, owner: None })
    }

    pub fn of_storage(storage: &Storage, offset: usize, extent: Extent, pitches: Pitches) -> Result<Self> {
        ensure(span(extent, pitches)?.checked_add(offset).is_some_and(|end| end <= storage.size()), CL_INVALID_VALUE)?;
        Ok(Self::of_host(Host::of(storage.as_ptr()), offset, extent, pitches)?.keeping(Arc::new(storage.clone())))
    }

    pub fn keeping(self, owner: Arc<dyn Send + Sync>) -> Self {
        Self { owner: Some(Arc::new((self.owner, owner))), ..self }
    }

    /// The start of each, in the order of their addresses.
    fn rows(&self) -> impl Iterator<Item = Host> {
        let ([_, rows, slices], [row_bytes, slice_bytes], start) = (self.extent, self.pitches, self.start);
        (0..slices).flat_map(move |slice| (0..rows).map(move |row| start.plus(slice * slice_bytes + row * row_bytes)))
    }

    /// The two have the same extent.
    pub fn overlaps(&self, other: &Self) -> bool {
        let ends = itertools::merge(self.rows().map(Host::address), other.rows().map(Host::address));
        itertools::Itertools::tuple_windows(ends).any(|(first, second)| second - first < self.extent[0])
    }

    pub fn copy_from(&self, source: &Self) {
        assert_eq!(self.extent, source.extent);
        for (to, from) in self.rows().zip(source.rows()) {
            // SAFETY: each row lies in a storage that the window keeps alive, or in memory that the application lent.
            unsafe { to.raw().cast::<u8>().copy_from(from.raw().cast(), self.extent[0]) };
        }
    }

    /// The pattern's length divides a row's.
    pub fn fill(&self, pattern: &[u8]) {
        let run = pattern.repeat((1 << 16) / pattern.len());
        for (row, at) in self.rows().flat_map(|row| (0..self.extent[0]).step_by(run.len()).map(move |at| (row, at))) {
            // SAFETY: as for a copy.
            unsafe { row.plus(at).raw().cast::<u8>().copy_from(run.as_ptr(), run.len().min(self.extent[0] - at)) };
        }
    }
}
