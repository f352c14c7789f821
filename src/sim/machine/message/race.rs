//! Tells each access to shared memory to its history, and reports the races.

use crate::sim::machine::history::{Conflict, Races, Visitor};
use crate::sim::machine::local::{Accessor, Race, Use};
use crate::sim::machine::memory::Allocation;
use crate::sim::machine::order::{Observer, group_at};
use crate::sim::machine::running::Running;
use crate::sim::machine::trouble::Trouble;

impl Running<'_> {
    #[inline]
    pub(super) fn record(&mut self, kind: Use, at: usize, size: u32, value: u64, lane: usize) -> Result<(), Trouble> {
        let (thread, step) = (self.thread.index, self.thread.current);
        let who = Accessor { thread, clock: &self.barriers.clocks[thread], step };
        let Err(Race { byte, thread, step, verb }) = self.local.record(who, kind, at, size as usize, value) else {
            return Ok(());
        };
        let (byte, place) = (self.device.local_byte(byte), self.device.program.place(step));
        let now = if kind == Use::Read { "read" } else { "written" };
        let reason = format!("{byte} is {now} here, and thread {thread} {verb} it at {place} with no barrier between");
        self.complain(Trouble::in_lane(lane, format!("race on local memory: {reason}")))
    }

    #[inline]
    fn observer(&mut self) -> Observer<'_> {
        let (thread, threads) = (self.thread.index, self.barriers.clocks.len());
        Observer { group: self.group, thread, threads, clock: &mut self.barriers.clocks[thread] }
    }

    pub fn fence(&mut self, reaches_device: bool) {
        if self.device.races.is_some() {
            self.observer().fence(reaches_device);
        }
    }

    /// After an atomic operation on global memory.
    pub(super) fn publish(&mut self) {
        if let Some(races) = &self.device.races {
            self.observer().publish(&races.publications);
        }
    }

    #[inline]
    pub(super) fn read_global(
        &mut self,
        (buffer, at): (&Allocation, usize),
        size: u32,
        lane: usize,
        kind: Use,
    ) -> Result<u64, Trouble> {
        let (value, step) = (buffer.get(at, size), self.thread.current);
        if let Some(races) = &self.device.races
            && (kind == Use::Atomic || buffer.history.keeps_reads_of(self.group))
            && let Err(conflict) =
                buffer.history.read(&buffer.storage, at, size, &Visitor { observer: self.observer(), step, races })
        {
            self.report(races, buffer, conflict, if kind == Use::Read { "read" } else { "updated" }, lane)?;
        }
        Ok(value)
    }

    #[inline]
    pub(super) fn write_global(
        &mut self,
        (buffer, at): (&Allocation, usize),
        size: u32,
        value: u64,
        lane: usize,
        kind: Use,
    ) -> Result<(), Trouble> {
        let (Some(races), Use::Write, step) = (&self.device.races, kind, self.thread.current) else {
            buffer.set(at, size, value);
            return Ok(());
        };
        let who = Visitor { observer: self.observer(), step, races };
        let written = buffer.history.write(&buffer.storage, at, size, value, &who);
        written.or_else(|conflict| self.report(races, buffer, conflict, "written", lane))
    }

    #[cold]
    fn report(
        &mut self,
        races: &Races,
        buffer: &Allocation,
        Conflict { byte, event, step, is_write }: Conflict,
        now: &str,
        lane: usize,
    ) -> Result<(), Trouble> {
        let is_forgiven = races.forgives_fences && self.observer().follows_in_group(event, false);
        if (is_forgiven || self.device.keeps_going) && self.thread.complaints.contains_key(&self.thread.current) {
            return Ok(());
        }
        let (verb, place) = (if is_write { "wrote" } else { "used" }, self.device.program.place(step));
        let [x, y, z] = group_at(event.group, races.groups);
        let (whose, missing) = match (event.group == self.group, is_write) {
            (true, true) => (String::new(), "no barrier that fences global memory"),
            (true, false) => (String::new(), "no barrier"),
            (false, _) => (format!(" of work-group {x},{y},{z}"), "no release and acquire of the device's scope"),
        };
        let (name, thread) = (&buffer.name, event.thread);
        let other = format!("thread {thread}{whose} {verb} it at {place} with {missing} between");
        let reason = format!("race on global memory: byte {byte} of {name} is {now} here, and {other}");
        if is_forgiven {
            self.note(Trouble::in_lane(lane, reason));
            return Ok(());
        }
        self.complain(Trouble::in_lane(lane, reason))
    }
}
