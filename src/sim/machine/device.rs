//! What the threads of a launch find outside their work-group.

use std::ops::Range;
use std::sync::Mutex;

use rustc_hash::FxHashMap;

use super::code::Program;
use super::history::Races;
use super::image::{BoundImage, Sampler};
use super::memory::Memory;
use super::units::Units;
use crate::clues::Checks;
use crate::meaning::MathError;

/// Where those lie in [`Surface::General`].
pub(crate) const SCRATCH_START: u32 = 0x4000_0000;
pub(crate) const INDIRECT_START: u32 = 0x0003_4c40;

pub(crate) enum Surface {
    /// From this address on.
    Buffer(u64),
    Image(BoundImage),
    Local,
    /// So many bytes of the thread's scratch space, from a byte on.
    Scratch {
        start: usize,
        size: usize,
    },
    /// What an address of 32 bits without a surface reaches: the scratch space and the indirect data.
    General,
}

pub(crate) struct Device<'a> {
    pub program: &'a Program,
    pub memory: Memory,
    /// By whether the key is a bindless handle or a table index, and its value.
    pub surfaces: FxHashMap<(bool, u32), Surface>,
    pub samplers: FxHashMap<(bool, u32), Sampler>,
    /// By the address of a surface.
    pub counters: Mutex<FxHashMap<u64, u64>>,
    /// Where states have addresses, the upper half of each. The keys above are the lower halves.
    pub state_heap: Option<u32>,
    /// The address of the structure from which functions read the launch's sizes.
    pub implicit_arguments: u64,
    /// Whether each two threads share their control flow.
    pub fuses: bool,
    /// Whether the one thread of a pair that is on stays on when it loses its lanes.
    pub sticks: bool,
    /// The lanes of a thread.
    pub simd: u8,
    pub math_error: MathError,
    pub units: Option<&'a Units>,
    /// See [`Units::stand_in`].
    pub stand_in: Option<BoundImage>,
    /// Whether a launch goes on after a fault that hardware passes over.
    pub keeps_going: bool,
    pub profiles: bool,
    /// Without this, races on global memory are not looked for.
    pub races: Option<Races>,
    pub checks: Option<&'a Checks>,
    /// Which of the checked variables start never-written, if not all do. The others start as zeros.
    pub unset: Option<Vec<usize>>,
    /// The variables and the arguments in local memory.
    pub locals: Vec<Local>,
}

pub(crate) struct Local {
    pub name: String,
    pub bytes: Range<u64>,
    pub argument: Option<usize>,
}

impl Device<'_> {
    /// A byte of local memory, as a message names it.
    pub fn local_byte(&self, at: usize) -> String {
        match self.locals.iter().find(|it| it.bytes.contains(&(at as u64))) {
            Some(local) => format!("byte {} of {}", at as u64 - local.bytes.start, local.name),
            None => format!("byte {at}"),
        }
    }

    /// The key of a surface or a sampler. Nothing for an address outside the heap of states.
    pub fn key(&self, bindless: bool, handle: u64) -> Option<(bool, u32)> {
        self.state_heap.is_none_or(|heap| u64::from(heap) == handle >> 32).then_some((bindless, handle as u32))
    }

    /// What a kernel gets for the bindless state with this key.
    pub fn handle(&self, key: u32) -> u64 {
        u64::from(self.state_heap.unwrap_or(0)) << 32 | u64::from(key)
    }
}
