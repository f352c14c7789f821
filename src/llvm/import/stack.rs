//! Stacks: arrays of variable length, and the thread's stack that IGC's IR addresses by itself.

use super::refusal::{Step, refuse};
use super::state::{Importer, PointerUses};
use crate::ir::{Intrinsic, Kept, LEAST_STACK_BYTES, Op, STACK_ALIGN, Slot, Type, Value};
use crate::llvm::api::Val;

impl Importer<'_, '_> {
    pub(super) fn kept(&mut self, slot: Kept) -> Value {
        let slot = self.constant(Type::I32, slot as u64);
        self.emit(Op::Kept, Type::I64, &[slot])
    }

    pub(super) fn keep(&mut self, slot: Kept, value: Value) {
        let slot = self.constant(Type::I32, slot as u64);
        self.emit(Op::Keep, Type::VOID, &[slot, value]);
    }

    /// `bytes` for each of `lanes`.
    pub(super) fn times(&mut self, lanes: Value, bytes: u64) -> Value {
        let lanes = self.resize(lanes, Type::I64, false);
        self.apply_constant(Op::Mul, lanes, bytes)
    }

    /// The bytes of each work-item that IGC has laid out in a function's frame.
    fn frame_bytes(&self, function: Val) -> u64 {
        let stated = self.context.igc_functions.get(&function).and_then(|info| info.number("privateMemoryPerWI"));
        stated.unwrap_or(0).min(u32::MAX.into()).next_multiple_of(STACK_ALIGN)
    }

    /// Gives a kernel what IGC's emitter would set up. `private_bytes` is IGC's figure for it and all that it calls.
    pub(super) fn start_thread(&mut self, kernel: Val, private_bytes: u64) {
        if !self.context.pixel_callees.is_empty() {
            let all = self.constant(Type::I64, u64::MAX);
            self.keep(Kept::Alive, all);
        }
        let state = &self.context.thread_state;
        let reads_record = self.context.assumed.contains(PointerUses::LAUNCH_RECORD);
        if state.0.is_empty() && !reads_record {
            return;
        }
        let finds_ids = state.only_reads(Intrinsic::GetLocalIdBufferPtr, Intrinsic::SetLocalIdBufferPtr);
        let finds_arguments = state.only_reads(Intrinsic::GetImplicitBufferPtr, Intrinsic::SetImplicitBufferPtr);
        let (has_stack, zero) = (state.has_stack(), self.constant(Type::I64, 0));
        self.keep(Kept::Top, zero);
        if finds_arguments || finds_ids || reads_record {
            let (record, table) = self.write_launch_record();
            self.keep(Kept::ImplicitArguments, record);
            self.keep(Kept::LocalIds, table);
        }
        if !has_stack {
            return;
        }
        let own = self.frame_bytes(kernel);
        let bytes = private_bytes.min(u32::MAX.into()).max(own + LEAST_STACK_BYTES).next_multiple_of(STACK_ALIGN);
        // The lanes' copies of a slot lie side by side, so together they are the thread's stack.
        let slot = self.function.add_slot(Slot::new(bytes, STACK_ALIGN as u32));
        let (lane, width) = (self.emit(Op::LaneId, Type::I16, &[]), self.emit(Op::SimdWidth, Type::I32, &[]));
        let (before, size, frame) = (self.times(lane, bytes), self.times(width, bytes), self.times(width, own));
        let start = self.apply(Op::Sub, slot, before);
        let (top, end) = (self.apply(Op::Add, start, frame), self.apply(Op::Add, start, size));
        let places = [(Kept::End, end), (Kept::Top, top), (Kept::Frame, start)];
        for (slot, value) in places.into_iter().chain([(Kept::Size, size), (Kept::KernelFrame, frame)]) {
            self.keep(slot, value);
        }
    }

    /// For a stack whose only frame is the kernel's.
    pub(super) fn keep_stack_end(&mut self) {
        let (start, size) = (self.kept(Kept::Frame), self.kept(Kept::Size));
        let end = self.apply(Op::Add, start, size);
        self.keep(Kept::End, end);
    }

    /// Makes a call with a frame on the thread's stack, if the callee wants one.
    pub(super) fn with_frame<T>(&mut self, callee: Val, call: impl FnOnce(&mut Self) -> T) -> T {
        if !self.context.thread_state.has_stack() || callee.text_attribute("visaStackCall").is_none() {
            return call(self);
        }
        let (top, frame) = (self.kept(Kept::Top), self.kept(Kept::Frame));
        let width = self.emit(Op::SimdWidth, Type::I32, &[]);
        let size = self.times(width, self.frame_bytes(callee));
        let end = self.apply(Op::Add, top, size);
        self.keep(Kept::Frame, top);
        self.keep(Kept::Top, end);
        let results = call(self);
        self.keep(Kept::Frame, frame);
        self.keep(Kept::Top, top);
        results
    }

    /// An `alloca` whose size or number of executions is known only at run time.
    pub(super) fn allocate_on_stack(&mut self, source: Val) -> Step {
        if self.context.thread_state.has_stack() {
            return refuse("an `alloca` of variable length beside IGC's own stack");
        }
        let (count, align) = (self.scalar(source.operand(0))?, u64::from(source.alignment()));
        let bytes = self.times(count, self.context.layout.stride(source.allocated_type()));
        let slack = align.saturating_sub(STACK_ALIGN);
        let padded = self.apply_constant(Op::Add, bytes, slack);
        let mut address = self.emit(Op::StackAllocate, Type::I64, &[padded]);
        if slack > 0 {
            let beyond = self.apply_constant(Op::Add, address, slack);
            address = self.apply_constant(Op::And, beyond, align.wrapping_neg());
        }
        self.define(source, &[address]);
        Ok(())
    }

    pub(super) fn save_stack(&mut self, source: Val) -> Step {
        let is_shared = self.context.thread_state.has_stack();
        let top = if is_shared { self.kept(Kept::Top) } else { self.emit(Op::StackSave, Type::I64, &[]) };
        let top = self.resize(top, self.typing.scalar(source.ty())?, false);
        self.define(source, &[top]);
        Ok(())
    }

    pub(super) fn restore_stack(&mut self, source: Val) -> Step {
        let top = self.scalar(source.operand(0))?;
        let top = self.resize(top, Type::I64, false);
        if self.context.thread_state.has_stack() {
            self.keep(Kept::Top, top);
        } else {
            self.emit(Op::StackRestore, Type::VOID, &[top]);
        }
        Ok(())
    }
}
