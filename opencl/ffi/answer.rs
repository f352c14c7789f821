//! What a query gives.

use std::ffi::c_void;

use opencl_sys::*;
use zerocopy::{Immutable, IntoBytes};

use super::{Out, Result, ensure};

pub(crate) enum Answer {
    Bytes(Vec<u8>),
    /// The application gives a pointer to fill for each.
    Scattered(Vec<Vec<u8>>),
}

impl Answer {
    pub fn of<T: IntoBytes + Immutable + ?Sized>(value: &T) -> Self {
        Self::Bytes(value.as_bytes().into())
    }

    pub fn uint(value: u32) -> Self {
        Self::of(&value)
    }

    /// Also a field of bits.
    pub fn ulong(value: u64) -> Self {
        Self::of(&value)
    }

    /// Also a handle or a pointer.
    pub fn size(value: usize) -> Self {
        Self::of(&value)
    }

    pub fn truth(value: bool) -> Self {
        Self::uint(value.into())
    }

    pub fn text(text: impl AsRef<[u8]>) -> Self {
        Self::Bytes([text.as_ref(), &[0]].concat())
    }

    pub fn deliver(self, room: usize, value: Out<c_void>, size: Out<usize>) -> Result {
        let needed = match &self {
            Self::Bytes(bytes) => bytes.len(),
            Self::Scattered(all) => all.len() * size_of::<usize>(),
        };
        ensure(value.is_null() || room >= needed, CL_INVALID_VALUE)?;
        match self {
            Self::Bytes(bytes) => value.cast().set_all(&bytes),
            Self::Scattered(all) => {
                value.cast().targets(all.len()).into_iter().zip(&all).for_each(|(target, bytes)| target.set_all(bytes))
            }
        }
        size.set(needed);
        Ok(())
    }
}

/// An array of `cl_name_version`.
pub(crate) fn versioned<'a>(names: impl IntoIterator<Item = (&'a str, [u32; 2])>) -> Answer {
    let record = |(name, [major, minor]): (&'a str, [u32; 2])| {
        let name = name.bytes().chain(std::iter::repeat(0)).take(CL_NAME_VERSION_MAX_NAME_SIZE);
        make_version(major, minor, 0).to_ne_bytes().into_iter().chain(name)
    };
    Answer::Bytes(names.into_iter().flat_map(record).collect())
}
