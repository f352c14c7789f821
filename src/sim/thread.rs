//! One hardware thread: the instruction loop, execution masks, branches and calls.

use super::alu::{self, Enables, Operands};
use super::barrier::{Barriers, Signal, WHOLE_GROUP};
use super::launch::Dispatch;
use super::local::LocalMemory;
use super::program::{Barrier, Control, Lanes, Operand, Operation, Step, predefined};
use super::registers::Shadowed;

/// Recursion stops here, well past the stack that a driver provides.
const MAX_CALL_DEPTH: usize = 4096;
const MAX_FRAME_BYTES_IN_CALLS: usize = 1 << 28;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum State {
    #[default]
    Ready,
    AtBarrier(usize),
    /// Waits in `dpasw` for the other thread of its pair.
    ForPartner,
    Finished,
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

#[derive(Default)]
pub(super) struct Thread {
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
    mask: u32,
    /// The nearest step is last.
    parked: Vec<Parked>,
    calls: Vec<Call>,
}

impl Thread {
    pub fn start(&mut self, index: usize, mask: u32) {
        (self.index, self.state, self.next, self.dispatch_mask) = (index, State::Ready, 0, mask);
        self.parked.clear();
        self.calls.clear();
        self.over_read = None;
        self.set_mask(mask);
    }

    fn set_mask(&mut self, mask: u32) {
        self.mask = mask;
        self.registers.set(predefined::CE0 as usize, 4, mask.into(), 0);
    }

    fn park(&mut self, step: usize, lanes: u32) {
        if lanes == 0 {
            return;
        }
        match self.parked.binary_search_by(|parked| step.cmp(&parked.step)) {
            Ok(index) => self.parked[index].lanes |= lanes,
            Err(index) => self.parked.insert(index, Parked { step, lanes }),
        }
    }

    /// Turns lanes off. When none is left, goes on where the next ones wait, or else returns.
    fn disable(&mut self, lanes: u32) {
        self.set_mask(self.mask & !lanes);
        if self.mask == 0 {
            match self.parked.last() {
                Some(parked) => self.next = parked.step,
                None => self.leave(),
            }
        }
    }

    fn jump(&mut self, target: usize) -> Result<(), String> {
        if self.parked.last().is_some_and(|parked| parked.step < target) {
            return Err("a jump passes a label at which lanes wait, and loses them".into());
        }
        self.next = target;
        Ok(())
    }

    fn enter(&mut self, entry: usize, lanes: u32, frame: Option<(Shadowed, u32)>) -> Result<(), String> {
        if self.calls.len() == MAX_CALL_DEPTH || self.calls.len() * self.registers.size() > MAX_FRAME_BYTES_IN_CALLS {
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

/// A thread while it runs, with all that it can reach.
pub(super) struct Machine<'a> {
    pub dispatch: &'a Dispatch<'a>,
    pub thread: &'a mut Thread,
    pub local: &'a mut LocalMemory,
    pub barriers: &'a mut Barriers,
    pub operands: &'a mut Operands,
}

impl Machine<'_> {
    /// Runs until the thread ends or waits, or for `limit` steps. Returns what it executed.
    pub fn run(&mut self, limit: u64) -> Result<super::Work, String> {
        let steps = &self.dispatch.program.steps;
        let (mut taken, mut messages) = (0, 0);
        while taken < limit
            && (self.thread.state == State::Ready || self.thread.state == State::ForPartner && self.meet_partner())
        {
            let thread = &mut *self.thread;
            if let Some(parked) = thread.parked.pop_if(|parked| parked.step == thread.next) {
                thread.set_mask(thread.mask | parked.lanes);
            }
            thread.current = thread.next;
            thread.next += 1;
            taken += 1;
            let step = &steps[thread.current];
            messages += u64::from(step.is_message);
            self.execute(step)?;
        }
        Ok(super::Work { instructions: taken, messages })
    }

    fn execute(&mut self, step: &Step) -> Result<(), String> {
        let lanes = step.lanes;
        let registers = &mut self.thread.registers;
        let mask = if lanes.no_mask { lanes.all() } else { self.thread.mask >> lanes.offset & lanes.all() };
        let (predicate, unknown) = step.guard.map_or((u32::MAX, 0), |guard| registers.evaluate(guard, lanes));
        let enables = Enables { mask, predicate, unknown };
        let active = mask & predicate;
        match &step.operation {
            Operation::Arithmetic(instruction) => {
                alu::execute(instruction, lanes, enables, registers, self.operands, self.dispatch.math_error)
            }
            Operation::SetPredicate { predicate, bits } => {
                let source = &mut self.operands.sources[0];
                registers.read(bits, Lanes::SCALAR, 1, source)?;
                registers.set_predicate(*predicate, lanes, lanes.all(), source.value[0], source.undefined[0]);
                Ok(())
            }
            Operation::Control(control) => self.control(control, lanes, enables),
            Operation::Nothing => Ok(()),
            Operation::Invalid(reason) => Err(reason.clone()),
            Operation::Barrier(barrier) => self.barrier(barrier, step.origin.visa_line),
            _ if unknown & mask != 0 => Err(never_written("the predicate of a message", unknown & mask)),
            // The last write of a pixel shader is sent whatever its mask.
            Operation::Record(send) if send.fields.get("last") == Some(&1) => self.record_message(send, lanes, active),
            _ if active == 0 => Ok(()),
            Operation::Exception => Err(EXCEPTION.into()),
            Operation::Access(access) => self.access(access, lanes, active),
            Operation::Block2d(block) => self.block_2d(block),
            Operation::MediaBlock(block) => self.media_block(block),
            Operation::Texel(access) => self.texel_access(access, lanes, active),
            Operation::Record(send) => self.record_message(send, lanes, active),
            Operation::Dpas(dpas) => {
                match dpas.shares {
                    None => dpas.execute(registers, None, lanes, active),
                    Some(shares) => {
                        let own = dpas.share(shares, self.thread.index, registers, Shadowed::default());
                        self.barriers.shares.entry(self.thread.index ^ 1).or_default().push_back(own);
                        self.thread.state = State::ForPartner;
                    }
                }
                Ok(())
            }
        }
    }

    /// Finishes `dpasw` if the partner has given its share, and says whether it has.
    fn meet_partner(&mut self) -> bool {
        let (thread, step) = (self.thread.index, &self.dispatch.program.steps[self.thread.current]);
        let Operation::Dpas(dpas) = &step.operation else { return false };
        let other = self.barriers.shares.get_mut(&thread).and_then(|queue| queue.pop_front());
        let Some((other, shares)) = other.zip(dpas.shares) else { return false };
        let whole = dpas.share(shares, thread, &self.thread.registers, other);
        let mask = if step.lanes.no_mask { u32::MAX } else { self.thread.mask >> step.lanes.offset };
        dpas.execute(&mut self.thread.registers, Some(&whole), step.lanes, mask & step.lanes.all());
        self.thread.state = State::Ready;
        true
    }

    /// Reads a scalar that must be known, because it reaches `purpose`.
    pub fn scalar(&mut self, operand: &Operand, purpose: &str) -> Result<u64, String> {
        let source = &mut self.operands.sources[3];
        self.thread.registers.read(operand, Lanes::SCALAR, 1, source)?;
        if source.undefined[0] != 0 {
            return Err(never_written(purpose, 1));
        }
        Ok(source.value[0])
    }

    fn control(&mut self, control: &Control, lanes: Lanes, enables: Enables) -> Result<(), String> {
        // One predicate bit decides for all lanes when the execution size is 1.
        let widen =
            |bits: u32| if lanes.count == 1 { (bits & 1).wrapping_neg() } else { (bits & lanes.all()) << lanes.offset };
        let mask = self.thread.mask;
        let (taken, unknown) = (widen(enables.predicate) & mask, widen(enables.unknown) & mask);
        if unknown != 0 {
            return Err(never_written("a branch", unknown));
        }
        if taken == 0 {
            return Ok(());
        }
        match *control {
            Control::Goto(target) if target > self.thread.current => {
                self.thread.park(target, taken);
                self.thread.disable(taken);
            }
            Control::Goto(target) => {
                self.thread.park(self.thread.next, mask & !taken);
                self.thread.set_mask(taken);
                self.thread.next = target;
            }
            Control::Jump(target) => self.thread.jump(target)?,
            Control::Switch(ref index, ref targets) => {
                let index = self.scalar(index, "a branch")?;
                let target =
                    targets.get(index as usize).ok_or_else(|| format!("the jump table has no entry {index}"))?;
                self.thread.jump(*target)?;
            }
            Control::Call(entry) => self.thread.enter(entry, taken, None)?,
            Control::StackCall { ref callee, arguments, results } => {
                let address = self.scalar(callee, "the address of a call")?;
                let callee = self.dispatch.program.function_at(address);
                let callee =
                    callee.ok_or_else(|| format!("a call goes to {address:#x}, where there is no function"))?;
                let mut registers = Shadowed::default();
                registers.reset(callee.frame_bytes as usize, true);
                registers.copy(0, &self.thread.registers, 0, (predefined::ARGUMENTS + arguments) as usize);
                let caller = std::mem::replace(&mut self.thread.registers, registers);
                self.thread.enter(callee.entry, taken, Some((caller, results)))?;
            }
            Control::Return if lanes.count == 1 && !self.thread.parked.is_empty() => {
                return Err("a return of execution size 1 loses the lanes that wait at a later label".into());
            }
            Control::Return => self.thread.disable(taken),
        }
        Ok(())
    }

    fn barrier(&mut self, barrier: &Barrier, line: u32) -> Result<(), String> {
        let (thread, threads) = (self.thread.index, self.barriers.clocks.len());
        let everyone = Signal { produces: true, consumes: true, producers: threads, consumers: threads, line: None };
        let missing = self.thread.dispatch_mask & !self.thread.mask;
        if missing != 0 && matches!(barrier, Barrier::Full | Barrier::Signal) {
            return Err(format!("not all work-items reach this barrier: lane {} is off", missing.trailing_zeros()));
        }
        match barrier {
            Barrier::Full => {
                self.barriers.signal(WHOLE_GROUP, thread, Signal { line: Some(line), ..everyone })?;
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
            Barrier::NamedWait(id) => self.thread.state = State::AtBarrier(self.barrier_id(id)?),
        }
        Ok(())
    }

    fn barrier_id(&mut self, id: &Operand) -> Result<usize, String> {
        let id = self.scalar(id, "a barrier")? as usize;
        if id >= WHOLE_GROUP {
            return Err(format!("there is no named barrier {id}"));
        }
        Ok(id)
    }
}

pub(super) const EXCEPTION: &str = "the kernel raised a software exception";
pub(super) const NEVER_WRITTEN: &str = "a never-written register";

pub(super) fn never_written(purpose: &str, lanes: u32) -> String {
    format!("{NEVER_WRITTEN} reaches {purpose} in lane {}", lanes.trailing_zeros())
}
