//! Runs the threads of one work-group in turn.

use super::dispatch::Dispatch;
use super::error::{Error, Fault};
use crate::sim::machine::alu::Operands;
use crate::sim::machine::barrier::Barriers;
use crate::sim::machine::code::{Operation, predefined};
use crate::sim::machine::execute::Work;
use crate::sim::machine::local::LocalMemory;
use crate::sim::machine::running::{NEVER_WRITTEN, Running, Sends};
use crate::sim::machine::thread::{State, Thread};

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
}

impl Worker {
    /// `abandon` is asked now and then whether the result is still wanted.
    pub fn run(&mut self, dispatch: &Dispatch, group: [u32; 3], abandon: &dyn Fn() -> bool) -> Result<Work, Error> {
        let mut payload = dispatch.group_payload(group);
        let threads = payload.threads;
        self.local.reset(dispatch.local_bytes, threads);
        self.barriers.reset(threads);
        self.idle.append(&mut self.running);
        let mut work = Work { threads: threads as u64, ..Work::default() };
        // A thread starts when the one before it stops, so without barriers they all share one set of registers.
        for index in 0..threads {
            let mut thread = self.idle.pop().unwrap_or_default();
            dispatch.start_thread(&mut thread, &mut payload, index);
            self.resume(dispatch, group, thread, &mut work)?;
        }
        while !self.running.is_empty() && !abandon() {
            let before = (work, self.running.len());
            for thread in std::mem::take(&mut self.running) {
                self.resume(dispatch, group, thread, &mut work)?;
            }
            if before == (work, self.running.len()) {
                let (waiting, ended) = (self.running.len(), threads - self.running.len());
                let what = match dispatch.device.program.steps[self.running[0].current].operation {
                    Operation::Dpas(_) => "dpasw",
                    Operation::Branch(_) => "branch",
                    _ => "barrier",
                };
                let reason = format!("not all threads reach this {what}: {waiting} wait, and {ended} have ended");
                return Err(fault(dispatch, group, &self.running[0], reason));
            }
        }
        Ok(work)
    }

    fn resume(
        &mut self,
        dispatch: &Dispatch,
        group: [u32; 3],
        mut thread: Thread,
        work: &mut Work,
    ) -> Result<(), Error> {
        self.advance(dispatch, &mut thread, work).map_err(|reason| fault(dispatch, group, &thread, reason))?;
        if thread.state == State::Finished { &mut self.idle } else { &mut self.running }.push(thread);
        Ok(())
    }

    fn advance(&mut self, dispatch: &Dispatch, thread: &mut Thread, work: &mut Work) -> Result<(), String> {
        if let State::AtBarrier(id) = thread.state {
            if !self.barriers.try_wait(id, thread.index)? {
                return Ok(());
            }
            thread.state = State::Ready;
        }
        let limit = dispatch.step_limit;
        if work.instructions >= limit {
            return Err(format!("the work-group is still running after {limit} steps; --max-steps raises the limit"));
        }
        thread.registers.set(predefined::TIMESTAMP as usize, 8, work.instructions, 0);
        let (local, barriers, operands) = (&mut self.local, &mut self.barriers, &mut self.operands);
        let done = Running { device: &dispatch.device, thread, local, barriers, operands, sends: &mut self.sends }
            .run(TIME_SLICE.min(limit - work.instructions))?;
        *work += done;
        Ok(())
    }
}

fn fault(dispatch: &Dispatch, group: [u32; 3], thread: &Thread, mut reason: String) -> Error {
    if let Some((step, over_read)) = thread.over_read.as_ref().filter(|_| reason.starts_with(NEVER_WRITTEN)) {
        let line = dispatch.device.program.steps[*step].origin.position;
        reason += &format!("; it may hold what {} {line} read in an {over_read}", dispatch.device.program.unit());
    }
    if reason.starts_with(NEVER_WRITTEN) && dispatch.loses_local_ids(group) {
        reason +=
            "; for this size of work-group, the OpenCL driver's tiles of local ids do not fit the kernel's payload";
    }
    let origin = dispatch.device.program.steps[thread.current].origin;
    let source = origin.source.map(|(file, line)| (dispatch.device.program.files[file as usize].clone(), line));
    Error::Fault(Box::new(Fault {
        messages: String::new(),
        reason,
        position: origin.position,
        unit: dispatch.device.program.unit(),
        step: thread.current,
        source,
        group,
        thread: thread.index,
    }))
}
