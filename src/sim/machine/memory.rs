//! Global memory, which all work-groups share.

use std::sync::Mutex;

use super::history::History;
use super::storage::Storage;

/// Every allocation has 8 GiB of addresses to itself, so a stray pointer never lands in a neighbour.
const WINDOW_BITS: u32 = 33;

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

/// The private memory of all threads lies around this address, beyond every window and below the host's mappings.
pub(crate) const PRIVATE_MIDDLE: u64 = 9 << 43;

pub(crate) fn is_private(address: u64) -> bool {
    address.abs_diff(PRIVATE_MIDDLE) < 1 << 43
}

fn window_of(address: u64) -> usize {
    (address >> WINDOW_BITS) as usize
}

/// The address of `size` bytes that straddle a multiple of 4 GiB, so that a lost carry is an out-of-bounds access.
pub(crate) fn place(window: usize, size: usize) -> u64 {
    let below = (size as u64 / 2).next_multiple_of(Storage::ALIGNMENT as u64);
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
    pub storage: Storage,
    pub history: History,
    /// Stores change nothing.
    is_frozen: bool,
}

impl Allocation {
    pub fn new(name: String, window: usize, storage: Storage, writable: bool) -> Self {
        let (size, history) = (storage.size(), History::default());
        Self { name, base: place(window, size), size, writable, triple_of: None, storage, history, is_frozen: false }
    }

    /// Whether all the bytes from `at` that have a bit in `bits` are padding.
    pub fn is_padding(&self, at: usize, bits: u64) -> bool {
        let is_padding = |at: usize| self.triple_of.is_some_and(|element| at / element % 4 == 3);
        (at..).zip(bits.to_le_bytes()).all(|(at, bits)| bits == 0 || is_padding(at))
    }

    pub fn contents(&self) -> Vec<u8> {
        self.storage.to_vec()
    }

    #[inline]
    pub fn get(&self, at: usize, size: u32) -> u64 {
        self.storage.get(at, size)
    }

    #[inline]
    pub fn set(&self, at: usize, size: u32, value: u64) {
        if !self.is_frozen {
            self.storage.set(at, size, value);
        }
    }
}

#[derive(Default)]
pub(crate) struct Memory {
    windows: Vec<Option<Allocation>>,
    /// Those that lie where the host has them, in the order of their addresses.
    shared: Vec<Allocation>,
    /// Held for the length of an atomic message.
    pub atomics: Mutex<()>,
}

impl Memory {
    pub fn sharing(all: &[Storage]) -> Self {
        let allocation = |storage: &Storage| {
            let base = storage.as_ptr().addr() as u64;
            Allocation { base, ..Allocation::new(format!("the shared memory at {base:#x}"), 0, storage.clone(), true) }
        };
        let mut shared: Vec<_> = all.iter().map(allocation).collect();
        shared.sort_by_key(|it| it.base);
        Self { shared, ..Self::default() }
    }

    pub fn insert(&mut self, allocation: Allocation) {
        let window = window_of(allocation.base);
        if self.windows.len() <= window {
            self.windows.resize_with(window + 1, || None);
        }
        self.windows[window] = Some(allocation);
    }

    /// Adds a writable copy and returns its address.
    pub fn allocate(&mut self, name: String, contents: &[u8], triple_of: Option<usize>) -> u64 {
        self.map(name, Storage::holding(contents), triple_of)
    }

    /// Gives the bytes an address, unless they have one.
    pub fn map(&mut self, name: String, storage: Storage, triple_of: Option<usize>) -> u64 {
        let mut known = self.windows.iter().flatten().chain(&self.shared);
        if let Some(known) = known.find(|it| it.storage == storage && it.size > 0) {
            return known.base;
        }
        let window = self.windows.len().max(window::FIRST_FREE);
        let allocation = Allocation { triple_of, ..Allocation::new(name, window, storage, true) };
        let base = allocation.base;
        self.insert(allocation);
        base
    }

    /// From now on, stores change nothing.
    pub fn freeze(&mut self) {
        self.windows.iter_mut().flatten().chain(&mut self.shared).for_each(|it| it.is_frozen = true);
    }

    /// The allocation nearest to an address, which may still lie outside it.
    #[inline]
    pub fn near(&self, address: u64) -> Option<&Allocation> {
        self.windows.get(window_of(address)).and_then(Option::as_ref).or_else(|| self.near_shared(address))
    }

    fn near_shared(&self, address: u64) -> Option<&Allocation> {
        let margin = Storage::ALIGNMENT as u64;
        let after = self.shared.partition_point(|it| it.base.saturating_sub(margin) <= address);
        self.shared[..after].last().filter(|it| address < it.base + 2 * it.size as u64 + margin)
    }
}
