//! Global memory, which all work-groups share.

use std::sync::Mutex;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

/// Every allocation has 8 GiB of addresses to itself, so a stray pointer never lands in a neighbour.
const WINDOW_BITS: u32 = 33;

/// What OpenCL promises for the start of a buffer.
const BASE_ALIGNMENT: u64 = 128;

/// The size limit of a buffer or an image, in bytes.
pub const MAX_ALLOCATION: usize = 1 << 30;

/// Windows with a fixed purpose. Arguments take those after them.
pub(crate) mod window {
    pub const CONSTANTS: usize = 2;
    pub const GLOBALS: usize = 3;
    pub const FIRST_FREE: usize = 4;
}

/// Where a platform with a pointer to the indirect data has that: in the window before the constants.
pub(crate) const INDIRECT_ADDRESS: u64 = (1 << WINDOW_BITS) + 0x3_4c40;

/// The private memory of all threads lies around this address, beyond every window.
pub(crate) const PRIVATE_MIDDLE: u64 = 3 << 45;

pub(crate) fn is_private(address: u64) -> bool {
    address.abs_diff(PRIVATE_MIDDLE) < 1 << 45
}

fn window_of(address: u64) -> usize {
    (address >> WINDOW_BITS) as usize
}

/// The address of `size` bytes that straddle a multiple of 4 GiB, so that a lost carry is an out-of-bounds access.
pub(crate) fn place(window: usize, size: usize) -> u64 {
    let below = (size as u64 / 2).next_multiple_of(BASE_ALIGNMENT);
    ((window as u64) << WINDOW_BITS) + (1 << 32) - below
}

pub(crate) struct Allocation {
    /// What messages call it.
    pub name: String,
    pub base: u64,
    pub size: usize,
    pub writable: bool,
    /// For an array of three-element vectors, the bytes of one element. The fourth is padding.
    pub triple_of: Option<usize>,
    words: Box<[AtomicU32]>,
}

impl Allocation {
    pub fn new(name: String, window: usize, contents: &[u8], writable: bool) -> Self {
        let word = |chunk: &[u8]| AtomicU32::new(chunk.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte)));
        let words = contents.chunks(4).map(word).collect();
        Self { name, base: place(window, contents.len()), size: contents.len(), writable, triple_of: None, words }
    }

    /// Whether all the bytes from `at` that have a bit in `bits` are padding.
    pub fn is_padding(&self, at: usize, bits: u64) -> bool {
        let is_padding = |at: usize| self.triple_of.is_some_and(|element| at / element % 4 == 3);
        (at..).zip(bits.to_le_bytes()).all(|(at, bits)| bits == 0 || is_padding(at))
    }

    pub fn contents(&self) -> Vec<u8> {
        self.words.iter().flat_map(|word| word.load(Relaxed).to_le_bytes()).take(self.size).collect()
    }

    #[inline]
    pub fn get(&self, at: usize, size: u32) -> u64 {
        let word = |index: usize| u64::from(self.words[index].load(Relaxed));
        match (at % 4, size) {
            (0, 4) => word(at / 4),
            (0, 8) => word(at / 4) | word(at / 4 + 1) << 32,
            _ => (at..at + size as usize).rev().fold(0, |value, at| value << 8 | word(at / 4) >> (at % 4 * 8) & 0xff),
        }
    }

    #[inline]
    pub fn set(&self, at: usize, size: u32, value: u64) {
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

#[derive(Default)]
pub(crate) struct Memory {
    windows: Vec<Option<Allocation>>,
    /// Held for the length of an atomic message.
    pub atomics: Mutex<()>,
}

impl Memory {
    pub fn insert(&mut self, allocation: Allocation) {
        let window = window_of(allocation.base);
        if self.windows.len() <= window {
            self.windows.resize_with(window + 1, || None);
        }
        self.windows[window] = Some(allocation);
    }

    /// Adds a writable allocation and returns its address.
    pub fn allocate(&mut self, name: String, contents: &[u8], triple_of: Option<usize>) -> u64 {
        let window = self.windows.len().max(window::FIRST_FREE);
        let allocation = Allocation { triple_of, ..Allocation::new(name, window, contents, true) };
        let base = allocation.base;
        self.insert(allocation);
        base
    }

    /// The allocation nearest to an address, which may still lie outside it.
    #[inline]
    pub fn near(&self, address: u64) -> Option<&Allocation> {
        self.windows.get(window_of(address))?.as_ref()
    }
}
