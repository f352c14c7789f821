//! What an instruction can reach.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::alu::Operands;
use super::barrier::Barriers;
use super::code::{Decoded, Lanes, Operand, Staging};
use super::device::Device;
use super::local::LocalMemory;
use super::thread::Thread;
use crate::native::Words;

/// A thread while it runs, with all that it can reach.
pub(crate) struct Running<'a> {
    pub device: &'a Device<'a>,
    pub thread: &'a mut Thread,
    pub local: &'a mut LocalMemory,
    pub barriers: &'a mut Barriers,
    pub operands: &'a mut Operands,
    pub sends: &'a mut Sends,
}

/// The messages of machine code that have been decoded, by their step and what was in registers.
#[derive(Default)]
pub(crate) struct Sends {
    pub payloads: FxHashMap<(usize, u64, u64), Staging>,
    pub decoded: FxHashMap<(usize, Words), Arc<Decoded>>,
}

impl Running<'_> {
    /// Reads a scalar that must be known, because it reaches `purpose`.
    pub fn scalar(&mut self, operand: &Operand, purpose: &str) -> Result<u64, String> {
        let source = &mut self.operands.sources[3];
        self.thread.registers.read(operand, Lanes::SCALAR, 1, source)?;
        if source.undefined[0] != 0 {
            return Err(never_written(purpose, 1));
        }
        Ok(source.value[0])
    }
}

pub(crate) const NEVER_WRITTEN: &str = "a never-written register";

pub(crate) fn never_written(purpose: &str, lanes: u32) -> String {
    format!("{NEVER_WRITTEN} reaches {purpose} in lane {}", lanes.trailing_zeros())
}
