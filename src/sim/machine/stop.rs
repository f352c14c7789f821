//! What a debugger would see of a thread of machine code, before each of its instructions.

use super::execute::Work;
use super::memory::is_private;
use super::registers::Shadowed;
use super::running::Running;
use super::thread::State;
use super::trouble::Trouble;

pub type Observer<'a> = &'a (dyn Fn(&Stop) + Sync);

/// Each reading is nothing for a byte that is not there, or was never written.
pub struct Stop<'a>(&'a Running<'a>);

fn written(memory: &Shadowed, at: u64) -> Option<u8> {
    let (byte, undefined) = memory.get(usize::try_from(at).ok().filter(|&at| at < memory.size())?, 1);
    (undefined == 0).then_some(byte as u8)
}

impl Stop<'_> {
    /// The byte of its section at which the instruction starts.
    pub fn position(&self) -> u32 {
        self.0.device.program.steps[self.0.thread.next].origin.position
    }

    /// The work-group, and the thread in it.
    pub fn thread(&self) -> (u64, usize) {
        (self.0.group, self.0.thread.index)
    }

    /// A bit for each lane that is on.
    pub fn lanes(&self) -> u32 {
        self.0.thread.mask
    }

    pub fn register_byte(&self, register: u64, byte: u64) -> Option<u8> {
        let program = self.0.device.program;
        written(
            &self.0.thread.registers,
            u64::from(program.general_registers?) + register * u64::from(program.grf_bytes) + byte,
        )
    }

    pub fn local_byte(&self, offset: u64) -> Option<u8> {
        written(&self.0.local.data, offset)
    }

    /// Of global or private memory.
    pub fn byte(&self, address: u64) -> Option<u8> {
        if is_private(address) {
            return written(&self.0.thread.private, address.wrapping_sub(self.0.thread.private_base));
        }
        let allocation = self.0.device.memory.near(address)?;
        let at = address.checked_sub(allocation.base).filter(|&at| at < allocation.size as u64)?;
        Some(allocation.get(at as usize, 1) as u8)
    }
}

impl Running<'_> {
    /// As [`Self::run`].
    pub fn run_observed(&mut self, limit: u64, observer: Observer) -> Result<Work, Trouble> {
        let mut work = Work::default();
        while work.instructions < limit {
            if self.thread.state == State::Ready {
                self.thread.rejoin();
                observer(&Stop(self));
            }
            let step = self.run(1)?;
            work += step;
            if step.instructions == 0 {
                break;
            }
        }
        Ok(work)
    }
}
