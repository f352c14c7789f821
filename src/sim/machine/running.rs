//! What an instruction can reach.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::alu::Operands;
use super::barrier::Barriers;
use super::code::{Decoded, Lanes, Operand, Staging};
use super::device::Device;
use super::local::LocalMemory;
use super::thread::Thread;
use super::trouble::{Trouble, never_written};
use crate::native::Words;

/// A thread while it runs, with all that it can reach.
pub(crate) struct Running<'a> {
    pub device: &'a Device<'a>,
    /// The index of its work-group.
    pub group: u64,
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
    pub fn scalar(&mut self, operand: &Operand, purpose: &str) -> Result<u64, Trouble> {
        let source = &mut self.operands.sources[3];
        self.thread.registers.read(operand, Lanes::SCALAR, 1, source)?;
        if source.undefined[0] != 0 {
            self.complain(never_written(purpose, 1))?;
        }
        Ok(self.operands.sources[3].value[0])
    }

    /// For a fault that hardware passes over. If the launch goes on, the thread keeps the first of each step.
    #[cold]
    pub fn complain(&mut self, trouble: Trouble) -> Result<(), Trouble> {
        if !self.device.keeps_going {
            return Err(trouble);
        }
        self.note(trouble);
        Ok(())
    }

    pub fn note(&mut self, trouble: Trouble) {
        let incident = self.thread.incident(trouble);
        self.thread.complaints.entry(incident.step).or_insert(incident);
    }
}
