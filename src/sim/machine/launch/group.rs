//! Runs the threads of one work-group in turn.

use std::collections::BTreeMap;

use super::dispatch::Dispatch;
use crate::sim::machine::alu::Operands;
use crate::sim::machine::barrier::Barriers;
use crate::sim::machine::code::{Operation, predefined};
use crate::sim::machine::cost::Costs;
use crate::sim::machine::execute::Work;
use crate::sim::machine::local::LocalMemory;
use crate::sim::machine::running::{Running, Sends};
use crate::sim::machine::thread::{Incident, State, Thread};
use crate::sim::machine::trouble::Trouble;

/// A thread yields after this many steps, so that one that spins on a lock lets its holder run.
const TIME_SLICE: u64 = 20_000;

/// Storage that is reused from one work-group to the next.
#[derive(Default)]
pub(super) struct Worker {
    running: Vec<Thread>,
    idle: Vec<Thread>,
    local: LocalMemory,
    barriers: Barriers,
    operands: Operands,
    sends: Sends,
    group: u64,
    /// Of the last work-group, in a launch that is profiled.
    pub costs: Costs,
    /// What the last work-group has done wrong in a launch that goes on, by the step.
    pub complaints: BTreeMap<usize, Incident>,
}

impl Worker {
    /// `abandon` is asked now and then whether the result is still wanted.
    pub fn run(&mut self, dispatch: &Dispatch, group: u64, abandon: &dyn Fn() -> bool) -> Result<Work, Box<Incident>> {
        let mut payload = dispatch.group_payload(dispatch.grid.group(group));
        let threads = payload.threads;
        self.group = group;
        self.local.reset(dispatch.local_bytes, threads);
        self.barriers.reset(threads);
        self.complaints.clear();
        self.costs.clear();
        self.idle.append(&mut self.running);
        let mut work = Work { threads: threads as u64, ..Work::default() };
        // A thread starts when the one before it stops, so without barriers they all share one set of registers.
        for index in 0..threads {
            let mut thread = self.idle.pop().unwrap_or_default();
            dispatch.start_thread(&mut thread, &mut payload, index);
            self.resume(dispatch, thread, &mut work)?;
        }
        while !self.running.is_empty() && !abandon() {
            let before = (work, self.running.len());
            for thread in std::mem::take(&mut self.running) {
                self.resume(dispatch, thread, &mut work)?;
            }
            if before == (work, self.running.len()) {
                let (waiting, ended) = (self.running.len(), threads - self.running.len());
                let what = match dispatch.device.program.steps[self.running[0].current].operation {
                    Operation::Dpas(_) => "dpasw",
                    Operation::Branch(_) => "branch",
                    _ => "barrier",
                };
                let reason = format!("not all threads reach this {what}: {waiting} wait, and {ended} have ended");
                return Err(self.running[0].incident(reason.into()).into());
            }
        }
        Ok(work)
    }

    fn resume(&mut self, dispatch: &Dispatch, mut thread: Thread, work: &mut Work) -> Result<(), Box<Incident>> {
        let result = self.advance(dispatch, &mut thread, work);
        while let Some((step, incident)) = thread.complaints.pop_first() {
            self.complaints.entry(step).or_insert(incident);
        }
        result.map_err(|trouble| thread.incident(trouble))?;
        if thread.state == State::Finished { &mut self.idle } else { &mut self.running }.push(thread);
        Ok(())
    }

    fn advance(&mut self, dispatch: &Dispatch, thread: &mut Thread, work: &mut Work) -> Result<(), Trouble> {
        if let State::AtBarrier(id) = thread.state {
            if !self.barriers.try_wait(id, thread.index)? {
                return Ok(());
            }
            thread.state = State::Ready;
        }
        let limit = dispatch.step_limit;
        if work.instructions >= limit {
            return Err(
                format!("the work-group is still running after {limit} steps; --max-steps raises the limit").into()
            );
        }
        thread.registers.set(predefined::TIMESTAMP as usize, 8, work.instructions, 0);
        let (local, barriers, operands) = (&mut self.local, &mut self.barriers, &mut self.operands);
        let (device, group) = (&dispatch.device, self.group);
        let mut running = Running { device, group, thread, local, barriers, operands, sends: &mut self.sends };
        let slice = TIME_SLICE.min(limit - work.instructions);
        *work += match dispatch.observer {
            None if device.profiles => running.run_profiled(slice, &mut self.costs)?,
            None => running.run(slice)?,
            Some(observer) => running.run_observed(slice, observer)?,
        };
        Ok(())
    }
}
