//! Messages that signal and wait for barriers.

use crate::sim::machine::barrier::{Signal, WHOLE_GROUP};
use crate::sim::machine::code::{Barrier, Operand};
use crate::sim::machine::running::Running;
use crate::sim::machine::thread::State;
use crate::sim::machine::trouble::{Lane, Trouble};

impl Running<'_> {
    pub fn barrier(&mut self, barrier: &Barrier, line: u32) -> Result<(), Trouble> {
        let (thread, threads) = (self.thread.index, self.barriers.clocks.len());
        let everyone = Signal { produces: true, consumes: true, producers: threads, consumers: threads, line: None };
        let missing = self.thread.dispatch_mask & !self.thread.mask;
        let line = Some((self.device.program.unit(), line));
        let is_for_all = match *barrier {
            Barrier::Sent { id, counts, .. } => id == 0 && counts.is_none_or(|counts| counts == [threads; 2]),
            _ => matches!(barrier, Barrier::Full | Barrier::Signal),
        };
        if missing != 0 && is_for_all {
            let lane = missing.trailing_zeros();
            let reason = format!("not all work-items reach this barrier: lane {lane} is off");
            self.complain(Trouble { lane: Lane::OfThread(lane), ..reason.into() })?;
        }
        match barrier {
            Barrier::Full => {
                self.barriers.signal(WHOLE_GROUP, thread, Signal { line, ..everyone })?;
                self.thread.state = State::AtBarrier(WHOLE_GROUP);
            }
            Barrier::Signal => self.barriers.signal(WHOLE_GROUP, thread, everyone)?,
            Barrier::Wait => self.thread.state = State::AtBarrier(WHOLE_GROUP),
            Barrier::NamedSignal([id, role, producers, consumers]) => {
                let id = self.barrier_id(id)?;
                let role = self.scalar(role, "a barrier")?;
                let producers = self.scalar(producers, "a barrier")? as usize;
                let consumers = self.scalar(consumers, "a barrier")? as usize;
                let signal = Signal { produces: role != 2, consumes: role != 1, producers, consumers, line: None };
                self.barriers.signal(id, thread, signal)?;
            }
            &Barrier::Sent { id, role, counts, waits_next } => {
                let ([producers, consumers], line) =
                    (counts.unwrap_or([threads; 2]), line.filter(|_| is_for_all && waits_next));
                let id = self.barrier_id(&Operand::constant(id as u64))?;
                self.barriers.signal(
                    id,
                    thread,
                    Signal { produces: role != 2, consumes: role != 1, producers, consumers, line },
                )?;
            }
            Barrier::NamedWait(id) => self.thread.state = State::AtBarrier(self.barrier_id(id)?),
        }
        Ok(())
    }

    fn barrier_id(&mut self, id: &Operand) -> Result<usize, Trouble> {
        let id = self.scalar(id, "a barrier")? as usize;
        if id >= WHOLE_GROUP {
            return Err(format!("there is no named barrier {id}").into());
        }
        Ok(id)
    }
}
