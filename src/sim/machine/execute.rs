//! The instruction loop, with branches and calls.

use super::alu::{self, Enables};
use super::code::{Control, Decoded, Lanes, Operation, Step, predefined};
use super::cost::Kind;
use super::registers::Shadowed;
use super::running::Running;
use super::thread::State;
use super::trouble::{Trouble, never_written, unknown_branch};

pub(crate) const EXCEPTION: &str = "the kernel raised a software exception";

/// What threads have executed. A message is an instruction too.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Work {
    pub instructions: u64,
    pub messages: u64,
    /// Of machine code: the sum of what each thread would take on an EU of its own.
    pub cycles: u64,
    pub threads: u64,
}

impl std::ops::AddAssign for Work {
    fn add_assign(&mut self, more: Self) {
        self.instructions += more.instructions;
        self.messages += more.messages;
        self.cycles += more.cycles;
        self.threads += more.threads;
    }
}

impl Running<'_> {
    /// Runs until the thread ends or waits, or for `limit` steps. Returns what it executed.
    pub fn run(&mut self, limit: u64) -> Result<Work, Trouble> {
        let steps = &self.device.program.steps;
        let (mut taken, mut messages, start) = (0, 0, self.thread.clock.now);
        while taken < limit
            && (self.thread.state == State::Ready || self.thread.state == State::ForPartner && self.meet_partner()?)
        {
            let thread = &mut *self.thread;
            thread.rejoin();
            thread.current = thread.next;
            thread.next += 1;
            taken += 1;
            let step = &steps[thread.current];
            if let Some(timing) = self.device.program.timings.get(thread.current) {
                thread.clock.issue(timing);
            }
            messages += u64::from(step.is_message);
            self.execute(step)?;
        }
        Ok(Work { instructions: taken, messages, cycles: self.thread.clock.now - start, threads: 0 })
    }

    fn execute(&mut self, step: &Step) -> Result<(), Trouble> {
        let lanes = step.lanes;
        // An offset past the thread's lanes makes an unmasked instruction run even in a thread that is off.
        let is_forced = lanes.no_mask && (self.thread.is_on() || lanes.offset >= self.device.simd);
        let mask = if is_forced { lanes.all() } else { self.thread.mask >> lanes.offset & lanes.all() };
        let (has_waiting_lanes, registers) = (self.thread.has_waiting_lanes(), &mut self.thread.registers);
        let (predicate, unknown) = step.guard.map_or((u32::MAX, 0), |guard| registers.evaluate(guard, lanes));
        let enables = Enables { mask, predicate, unknown, guard: step.guard };
        let active = mask & predicate;
        match &step.operation {
            Operation::Arithmetic(instruction) => {
                Ok(alu::execute(instruction, lanes, enables, registers, self.operands, self.device.math_error)?)
            }
            Operation::Sequence(parts) => parts.iter().try_for_each(|part| {
                Ok(alu::execute(part, lanes, enables, registers, self.operands, self.device.math_error)?)
            }),
            Operation::Branch(branch) => self.branch(branch, lanes, enables),
            Operation::End if has_waiting_lanes => Err("the thread ends while lanes wait at a later label".into()),
            Operation::End => {
                self.thread.state = State::Finished;
                Ok(())
            }
            Operation::SetPredicate { predicate, bits } => {
                let source = &mut self.operands.sources[0];
                registers.read(bits, Lanes::SCALAR, 1, source)?;
                registers.set_predicate(*predicate, lanes, lanes.all(), source.value[0], source.undefined[0]);
                Ok(())
            }
            Operation::Control(control) => self.control(control, lanes, enables),
            Operation::Nothing => Ok(()),
            fence @ Operation::Fence { .. } => self.deliver_message(fence, lanes, active),
            Operation::Invalid(reason) => Err(reason.into()),
            Operation::Barrier(barrier) => self.barrier(barrier, step.origin.position),
            _ if unknown & mask != 0
                && let Err(trouble) = self.complain(never_written("the predicate of a message", unknown & mask)) =>
            {
                Err(trouble)
            }
            Operation::Record(send) if send.ignores_mask => self.record_message(send, lanes, active),
            _ if active == 0 => Ok(()),
            Operation::Exception => Err(EXCEPTION.into()),
            Operation::Exact(exact) => Ok(self.exact(exact, lanes, active)?),
            Operation::Lookup(operands) => Ok(self.look_up(operands, lanes, active)?),
            Operation::Send(send) => {
                let Decoded { operation, lanes } = &*self.decode_send(send)?;
                match operation {
                    Operation::Barrier(barrier) => {
                        self.thread.sent = Some((Kind::Barrier, 0));
                        self.barrier(barrier, step.origin.position)
                    }
                    // A block is one lane, however many the instruction has.
                    _ => self.deliver_message(operation, *lanes, if lanes.no_mask { 1 } else { active & lanes.all() }),
                }
            }
            other => self.deliver_message(other, lanes, active),
        }
    }

    pub fn deliver_message(&mut self, operation: &Operation, lanes: Lanes, active: u32) -> Result<(), Trouble> {
        if self.device.profiles {
            self.thread.sent = Some(self.traffic(operation, lanes, active)?);
        }
        let registers = &mut self.thread.registers;
        match operation {
            Operation::Access(access) => self.access(access, lanes, active),
            Operation::Status(access) => self.status(access, lanes, active),
            Operation::Counter(counter) => self.count(counter, active),
            Operation::Block2d(block) => self.block_2d(block),
            Operation::MediaBlock(block) => self.media_block(block),
            Operation::Texel(access) => self.texel_access(access, lanes, active),
            Operation::Record(send) => self.record_message(send, lanes, active),
            &Operation::Fence { reaches_device } => {
                self.fence(reaches_device);
                Ok(())
            }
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
            _ => Ok(()),
        }
    }

    fn meet_partner(&mut self) -> Result<bool, Trouble> {
        match &self.device.program.steps[self.thread.current].operation {
            Operation::Branch(branch) => self.meet_at_branch(branch),
            _ => Ok(self.take_share()),
        }
    }

    /// Finishes `dpasw` if the partner has given its share, and says whether it has.
    fn take_share(&mut self) -> bool {
        let (thread, step) = (self.thread.index, &self.device.program.steps[self.thread.current]);
        let Operation::Dpas(dpas) = &step.operation else { return false };
        let other = self.barriers.shares.get_mut(&thread).and_then(|queue| queue.pop_front());
        let Some((other, shares)) = other.zip(dpas.shares) else { return false };
        let whole = dpas.share(shares, thread, &self.thread.registers, other);
        let mask = if step.lanes.no_mask { u32::MAX } else { self.thread.mask >> step.lanes.offset };
        dpas.execute(&mut self.thread.registers, Some(&whole), step.lanes, mask & step.lanes.all());
        self.thread.state = State::Ready;
        true
    }

    fn control(&mut self, control: &Control, lanes: Lanes, enables: Enables) -> Result<(), Trouble> {
        let mask = self.thread.mask;
        let (taken, unknown) = (lanes.spread(enables.predicate) & mask, lanes.spread(enables.unknown) & mask);
        if unknown != 0 {
            self.complain(unknown_branch(unknown))?;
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
                let callee = self.device.program.function_at(address);
                let callee =
                    callee.ok_or_else(|| format!("a call goes to {address:#x}, where there is no function"))?;
                let mut registers = Shadowed::default();
                registers.reset(callee.frame_bytes as usize, true);
                registers.copy(0, &self.thread.registers, 0, (predefined::ARGUMENTS + arguments) as usize);
                let caller = std::mem::replace(&mut self.thread.registers, registers);
                self.thread.enter(callee.entry, taken, Some((caller, results)))?;
            }
            Control::Return if lanes.count == 1 && self.thread.has_waiting_lanes() => {
                return Err("a return of execution size 1 loses the lanes that wait at a later label".into());
            }
            Control::Return => self.thread.disable(taken),
        }
        Ok(())
    }
}
