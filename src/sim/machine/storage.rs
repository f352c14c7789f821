//! Bytes that the host and kernels share.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use zerocopy::{FromZeros, IntoBytes};

/// A run of bytes that lasts from one launch to the next. Clones and parts share them.
#[derive(Clone)]
pub struct Storage {
    words: Arc<Box<[AtomicU32]>>,
    /// In bytes, as is `size`.
    start: usize,
    size: usize,
}

impl Storage {
    /// What OpenCL promises for the start of a buffer.
    pub const ALIGNMENT: usize = 128;

    /// Zeros, at a multiple of `alignment` and of [`Self::ALIGNMENT`]. Nothing if there is not so much memory.
    pub fn new(size: usize, alignment: usize) -> Option<Self> {
        // A small overrun on either side then reaches no other.
        let margin = alignment.max(Self::ALIGNMENT).checked_next_power_of_two()?;
        let count = size.checked_add(margin.checked_mul(4)?)?.div_ceil(4);
        let words = <[AtomicU32]>::new_box_zeroed_with_elems(count).ok()?;
        let first = words.as_ptr().addr();
        Some(Self { start: first.next_multiple_of(margin) + margin - first, size, words: Arc::new(words) })
    }

    pub(crate) fn holding(bytes: &[u8]) -> Self {
        let mut words: Box<[_]> = std::iter::repeat_with(AtomicU32::default).take(bytes.len().div_ceil(4)).collect();
        words.as_mut_bytes()[..bytes.len()].copy_from_slice(bytes);
        Self { words: Arc::new(words), start: 0, size: bytes.len() }
    }

    pub fn size(&self) -> usize {
        self.size
    }

    /// Nothing if the range passes the end.
    pub fn part(&self, range: Range<usize>) -> Option<Self> {
        let is_inside = range.start <= range.end && range.end <= self.size;
        is_inside.then(|| Self { words: self.words.clone(), start: self.start + range.start, size: range.len() })
    }

    /// Where the host can read and write the bytes, for as long as a clone lives and no kernel runs on them.
    pub fn as_ptr(&self) -> *mut u8 {
        self.words.as_ptr().cast::<u8>().cast_mut().wrapping_add(self.start)
    }

    pub fn to_vec(&self) -> Vec<u8> {
        let words = self.words[self.start / 4..(self.start + self.size).div_ceil(4)].iter();
        words.flat_map(|word| word.load(Relaxed).to_le_bytes()).skip(self.start % 4).take(self.size).collect()
    }

    #[inline]
    pub(crate) fn get(&self, at: usize, size: u32) -> u64 {
        let (at, word) = (self.start + at, |index: usize| u64::from(self.words[index].load(Relaxed)));
        match (at % 4, size) {
            (0, 4) => word(at / 4),
            (0, 8) => word(at / 4) | word(at / 4 + 1) << 32,
            _ => (at..at + size as usize).rev().fold(0, |value, at| value << 8 | word(at / 4) >> (at % 4 * 8) & 0xff),
        }
    }

    #[inline]
    pub(crate) fn set(&self, at: usize, size: u32, value: u64) {
        let at = self.start + at;
        if at.is_multiple_of(4) && size >= 4 {
            for index in 0..size as usize / 4 {
                self.words[at / 4 + index].store((value >> (32 * index)) as u32, Relaxed);
            }
            return;
        }
        // Another work-group may be writing the other bytes of the word.
        for (at, byte) in (at..at + size as usize).zip(value.to_le_bytes()) {
            let shift = at % 4 * 8;
            self.words[at / 4].update(Relaxed, Relaxed, |word| word & !(0xff << shift) | u32::from(byte) << shift);
        }
    }
}

/// Equal ones are the same bytes of memory.
impl PartialEq for Storage {
    fn eq(&self, other: &Self) -> bool {
        (self.as_ptr(), self.size) == (other.as_ptr(), other.size)
    }
}

impl std::fmt::Debug for Storage {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} bytes at {:p}", self.size, self.as_ptr())
    }
}
