//! A launch as the driver has prepared it.

use super::range::Grid;
use super::stage::Stage;
use super::walk::Driver;
use crate::sim::machine::device::Device;
use crate::sim::machine::memory::{place, window};
use crate::tables::Platform;
use crate::zeinfo::{self, PayloadArgument, ProgramData, Segment};

/// All that the work-groups of one launch share.
pub(super) struct Dispatch<'a> {
    pub device: Device<'a>,
    pub grid: Grid,
    pub local_bytes: usize,
    pub step_limit: u64,
    pub observer: Option<crate::sim::machine::stop::Observer<'a>>,
    pub stage: Option<Stage<'a>>,
    pub printf_buffer: Option<u64>,
    pub assert_buffer: Option<u64>,
    pub platform: Platform,
    pub driver: Driver,
    pub info: &'a zeinfo::Kernel,
    /// The address of each argument in its own kind of memory.
    pub addresses: Vec<u64>,
    /// A thread's first registers: `r0`, the local ids and the arguments.
    pub payload: Vec<u8>,
    pub private_bytes: usize,
    pub scratch_bytes: usize,
}

pub(super) fn dwords(values: &[u32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

pub(crate) fn segment_address(data: &ProgramData, segment: Segment) -> u64 {
    match segment {
        Segment::Constant | Segment::Strings => place(window::CONSTANTS, data.constants.len()),
        Segment::Global => place(window::GLOBALS, data.globals.len()),
    }
}

pub(crate) fn symbol_address(data: &ProgramData, symbol: &zeinfo::DataSymbol) -> u64 {
    segment_address(data, symbol.segment) + symbol.offset
}

impl<'a> Dispatch<'a> {
    pub fn simd(&self) -> usize {
        self.info.execution_env.simd_size as usize
    }

    /// The driver keeps one offset for each of its own values, so of two entries for one it fills only the later.
    pub fn patched_entries(&self) -> impl Iterator<Item = &'a PayloadArgument> + use<'a> {
        let entries = &self.info.payload_arguments[..];
        let is_own = |entry: &PayloadArgument| entry.arg_index.is_none() && entry.addrmode.is_none();
        let is_last = move |&(at, entry): &(usize, &PayloadArgument)| {
            !is_own(entry) || !entries[at + 1..].iter().any(|later| is_own(later) && later.arg_type == entry.arg_type)
        };
        entries.iter().enumerate().filter(is_last).map(|(_, entry)| entry)
    }
}
