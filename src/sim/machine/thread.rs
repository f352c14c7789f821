//! One hardware thread: its registers, its execution mask, and the lanes and callers that wait.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::clock::Clock;
use super::code::predefined;
use super::cost::Kind;
use super::registers::Shadowed;
use super::trouble::Trouble;

/// Recursion stops here, well past the stack that a driver provides.
const MAX_CALL_DEPTH: usize = 4096;
const MAX_FRAME_BYTES_IN_CALLS: usize = 1 << 28;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum State {
    #[default]
    Ready,
    AtBarrier(usize),
    /// Waits in `dpasw` or at a branch for the other thread of its pair.
    ForPartner,
    Finished,
}

/// Where a thread would go at a branch of machine code.
#[derive(Clone, Copy, Default)]
pub(crate) struct Way {
    /// Where it has lanes to run.
    pub needed: Option<usize>,
    /// Where it goes unless it or its partner has any.
    pub otherwise: usize,
    /// The lanes that a call takes.
    pub callers: u32,
    /// Whether it ran unmasked instructions before the branch.
    pub was_on: bool,
    /// Whether the branch itself leaves it a lane.
    pub keeps_lanes: bool,
}

/// Lanes that are off until execution reaches `step`.
#[derive(Clone, Copy)]
struct Parked {
    step: usize,
    lanes: u32,
}

struct Call {
    resume: usize,
    mask: u32,
    parked: Vec<Parked>,
    /// For a stack call, the caller's registers and the size of the results.
    frame: Option<(Shadowed, u32)>,
}

/// A trouble, with what its thread knew then.
pub(crate) struct Incident {
    pub trouble: Trouble,
    pub step: usize,
    pub thread: usize,
    /// The lanes that were on, or else all.
    pub lanes: u32,
    pub over_read: Option<(usize, String)>,
    pub unwritten_read: Option<(usize, usize)>,
    pub unset: BTreeSet<usize>,
}

#[derive(Default)]
pub(crate) struct Thread {
    /// The position in its work-group.
    pub index: usize,
    pub state: State,
    pub next: usize,
    /// The step that is running, or that ran last.
    pub current: usize,
    pub dispatch_mask: u32,
    pub registers: Shadowed,
    pub private: Shadowed,
    pub private_base: u64,
    pub scratch: Shadowed,
    /// The last load that ran past the end of a buffer: its step, and what to say if that comes to matter.
    pub over_read: Option<(usize, String)>,
    /// The last load of local memory that no work-item had written: its step and its byte.
    pub unwritten_read: Option<(usize, usize)>,
    /// The checked variables that it has started without a value.
    pub unset: BTreeSet<usize>,
    /// What it has done wrong in a launch that goes on, by the step.
    pub complaints: BTreeMap<usize, Incident>,
    /// What the driver has left in memory for the prolog of machine code.
    pub indirect: Arc<Shadowed>,
    pub way: Way,
    /// It runs unmasked instructions although no lane is on.
    pub is_stuck: bool,
    pub clock: Box<Clock>,
    /// In a launch that is profiled: the kind and the bytes of the step's message, and the step that last set each token.
    pub sent: Option<(Kind, u64)>,
    pub token_setters: BTreeMap<usize, (usize, Kind)>,
    /// How many of its messages were answered with noise.
    pub noises: u32,
    pub mask: u32,
    /// The nearest step is last.
    parked: Vec<Parked>,
    calls: Vec<Call>,
}

impl Thread {
    pub fn start(&mut self, index: usize, mask: u32) {
        (self.index, self.state, self.next, self.dispatch_mask) = (index, State::Ready, 0, mask);
        self.parked.clear();
        self.calls.clear();
        (self.over_read, self.unwritten_read, self.is_stuck, self.noises) = (None, None, false, 0);
        self.unset.clear();
        self.set_mask(mask);
    }

    pub fn incident(&self, trouble: Trouble) -> Incident {
        Incident {
            trouble,
            step: self.current,
            thread: self.index,
            lanes: if self.mask == 0 { self.dispatch_mask } else { self.mask },
            over_read: self.over_read.clone(),
            unwritten_read: self.unwritten_read,
            unset: self.unset.clone(),
        }
    }

    pub fn set_mask(&mut self, mask: u32) {
        self.mask = mask;
        self.registers.set(predefined::CE0 as usize, 4, mask.into(), 0);
    }

    pub fn park(&mut self, step: usize, lanes: u32) {
        if lanes == 0 {
            return;
        }
        match self.parked.binary_search_by(|parked| step.cmp(&parked.step)) {
            Ok(index) => self.parked[index].lanes |= lanes,
            Err(index) => self.parked.insert(index, Parked { step, lanes }),
        }
    }

    /// Turns on the lanes that wait at the next step.
    #[inline]
    pub fn rejoin(&mut self) {
        if let Some(parked) = self.parked.pop_if(|parked| parked.step == self.next) {
            self.set_mask(self.mask | parked.lanes);
        }
    }

    pub fn has_waiting_lanes(&self) -> bool {
        !self.parked.is_empty()
    }

    /// A fused thread follows its partner with no lane on, and then runs no unmasked instruction either.
    pub fn is_on(&self) -> bool {
        self.mask != 0 || self.is_stuck
    }

    /// Whether a lane is on, or would be at a step.
    pub fn has_lanes_for(&self, step: usize) -> bool {
        self.mask != 0 || self.parked.last().is_some_and(|parked| parked.step == step)
    }

    /// Leaves a call of machine code, which keeps its own address to return to.
    pub fn return_to(&mut self, step: usize) -> Result<(), String> {
        if self.calls.is_empty() {
            return Err("a return has no call".into());
        }
        self.leave();
        self.next = step;
        Ok(())
    }

    /// Turns lanes off. When none is left, goes on where the next ones wait, or else returns.
    pub fn disable(&mut self, lanes: u32) {
        self.set_mask(self.mask & !lanes);
        if self.mask == 0 {
            match self.parked.last() {
                Some(parked) => self.next = parked.step,
                None => self.leave(),
            }
        }
    }

    pub fn jump(&mut self, target: usize) -> Result<(), String> {
        if self.parked.last().is_some_and(|parked| parked.step < target) {
            return Err("a jump passes a label at which lanes wait, and loses them".into());
        }
        self.next = target;
        Ok(())
    }

    pub fn enter(&mut self, entry: usize, lanes: u32, frame: Option<(Shadowed, u32)>) -> Result<(), String> {
        if self.calls.len() == MAX_CALL_DEPTH
            || frame.is_some() && self.calls.len() * self.registers.size() > MAX_FRAME_BYTES_IN_CALLS
        {
            return Err(format!("calls are nested {} deep: the recursion does not end", self.calls.len()));
        }
        self.calls.push(Call { resume: self.next, mask: self.mask, parked: std::mem::take(&mut self.parked), frame });
        self.next = entry;
        self.set_mask(lanes);
        Ok(())
    }

    fn leave(&mut self) {
        let Some(call) = self.calls.pop() else {
            self.state = State::Finished;
            return;
        };
        if let Some((caller, results)) = call.frame {
            let callee = std::mem::replace(&mut self.registers, caller);
            self.registers.undefined[predefined::ARGUMENTS as usize..predefined::END as usize].fill(0xff);
            self.registers.copy(0, &callee, 0, (predefined::ARGUMENTS + results) as usize);
        }
        (self.next, self.parked) = (call.resume, call.parked);
        self.set_mask(call.mask);
    }
}
