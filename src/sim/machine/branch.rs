//! The branches of machine code. The two threads of a fused pair take each together.

use super::alu::Enables;
use super::code::{Branch, Destination, Lanes, Operation};
use super::running::Running;
use super::thread::{State, Way};
use super::trouble::{Trouble, never_written, unknown_branch};

impl Running<'_> {
    fn step_at(&self, address: u32) -> Result<usize, Trouble> {
        let found = self.device.program.addresses.binary_search(&address);
        found.map_err(|_| format!("a jump goes to {address:#x}, where no instruction starts").into())
    }

    fn find(&mut self, destination: &Destination) -> Result<usize, Trouble> {
        match destination {
            Destination::Step(step) => Ok(*step),
            Destination::Computed { origin, distance } => {
                let distance = self.scalar(distance, "the address of a jump")?;
                self.step_at(origin.wrapping_add(distance as u32))
            }
        }
    }

    pub fn branch(&mut self, branch: &Branch, lanes: Lanes, enables: Enables) -> Result<(), Trouble> {
        let (mask, next, was_on) = (self.thread.mask, self.thread.next, self.thread.is_on());
        let (taken, unknown) = (lanes.spread(enables.predicate) & mask, lanes.spread(enables.unknown) & mask);
        if unknown != 0 {
            self.complain(unknown_branch(unknown))?;
        }
        let (needed, otherwise) = match *branch {
            Branch::Jump(ref target) => {
                let is_taken = enables.predicate & !enables.unknown & 1 == 1;
                let own = if is_taken { self.find(target)? } else { next };
                ((mask != 0).then_some(own), own)
            }
            Branch::Park { until, skip, inverted } => {
                let leaving = if inverted { lanes.spread(u32::MAX) & mask & !taken } else { taken };
                self.thread.park(until, leaving);
                self.thread.set_mask(mask & !leaving);
                (self.thread.has_lanes_for(next).then_some(next), skip)
            }
            Branch::Rejoin { skip } => (self.thread.has_lanes_for(next).then_some(next), skip),
            Branch::Loop(start) => {
                self.thread.park(next, mask & !taken);
                self.thread.set_mask(taken);
                ((taken != 0).then_some(start), next)
            }
            Branch::Call { ref entry, .. } => {
                let is_taken = taken != 0 || lanes.no_mask && was_on && enables.predicate & 1 == 1;
                (is_taken.then(|| self.find(entry)).transpose()?, next)
            }
            Branch::Return { link } => {
                self.thread.set_mask(mask & !taken);
                let stays = self.thread.mask != 0 || self.thread.has_waiting_lanes();
                let otherwise = match self.thread.registers.get(link.start, link.address_bytes) {
                    _ if stays => next,
                    (address, 0) if self.thread.registers.get(link.mask(), 4).1 == 0 => self.step_at(address as u32)?,
                    _ => return Err(never_written("the address of a return", 1)),
                };
                (stays.then_some(next), otherwise)
            }
        };
        // `else` turns the other lanes on itself, and a `goto` leaves that to its `join`.
        let joins_next = matches!(&self.device.program.steps[next].operation, Operation::Branch(it) if matches!(**it, Branch::Rejoin { .. }));
        let keeps_lanes = if joins_next { self.thread.mask != 0 } else { self.thread.has_lanes_for(next) };
        let (way, partner) = (Way { needed, otherwise, callers: taken, was_on, keeps_lanes }, self.thread.index ^ 1);
        if !self.device.fuses || partner >= self.barriers.clocks.len() {
            return Ok(self.follow(branch, way, None)?);
        }
        self.barriers.ways[partner].push_back(way);
        (self.thread.way, self.thread.state) = (way, State::ForPartner);
        Ok(())
    }

    /// Takes a branch if the partner has come to it too, and says whether it has.
    pub fn meet_at_branch(&mut self, branch: &Branch) -> Result<bool, Trouble> {
        let Some(theirs) = self.barriers.ways[self.thread.index].pop_front() else { return Ok(false) };
        let own = self.thread.way;
        self.thread.is_stuck = match branch {
            Branch::Park { .. } => {
                self.device.sticks && own.was_on && !theirs.was_on && !own.keeps_lanes && !theirs.keeps_lanes
            }
            _ => self.thread.is_stuck && self.thread.mask == 0 && !own.keeps_lanes,
        };
        self.thread.state = State::Ready;
        Ok(self.follow(branch, own, theirs.needed).map(|()| true)?)
    }

    fn follow(&mut self, branch: &Branch, way: Way, theirs: Option<usize>) -> Result<(), String> {
        if way.needed.zip(theirs).is_some_and(|(own, theirs)| own != theirs) {
            return Err("the two threads of a fused pair need different ways at this jump".into());
        }
        let (needed, thread) = (way.needed.or(theirs), &mut *self.thread);
        let target = needed.unwrap_or(way.otherwise);
        if target != thread.next {
            thread.clock.jump(&self.device.program.timings[thread.current]);
        }
        match *branch {
            Branch::Call { link, .. } if needed.is_some() => {
                let after = self.device.program.addresses[thread.next];
                thread.registers.set(link.start, link.address_bytes, after.into(), 0);
                thread.registers.set(link.mask(), 4, thread.mask.into(), 0);
                thread.enter(target, way.callers, None)
            }
            Branch::Return { .. } if needed.is_none() => thread.return_to(target),
            _ => thread.jump(target),
        }
    }
}
