//! Loads and stores, split into the messages that the platform has. By now only aligned elements of 32 bits
//! or more form vectors.

use super::builder::{Arg, Issue, Lanes, natural_type};
use super::emitter::Emitter;
use crate::ir::{self, Flags, Value};
use crate::tables::{BlockAlignment, Channels, Feature, LscCache, LscDatum, LscModel, LscUnit, LscWidth, Opcode, Type};
use crate::visa::{Exec, Instruction, VarId, op};

const OWORD_BYTES: u32 = 16;

/// Part of an access.
#[derive(Clone, Copy)]
struct Access {
    is_store: bool,
    /// Made once for the thread.
    is_uniform: bool,
    is_aligned: bool,
    /// Null for a flat address.
    surface: Arg,
    address: Arg,
    offset: i32,
    /// An element narrower than a dword has a whole one here.
    data: Arg,
    element_bytes: u32,
    /// The flag of the lanes that take part, or null for all.
    guard: Arg,
}

impl Access {
    fn block(is_store: bool, address: Arg, block: Arg) -> Self {
        Self {
            is_store,
            is_uniform: true,
            is_aligned: true,
            surface: Arg::Null,
            address,
            offset: 0,
            data: block.as_dwords(),
            element_bytes: 4,
            guard: Arg::Null,
        }
    }
}

impl Emitter<'_> {
    pub(super) fn gather(&mut self, address: Value) {
        self.load(Arg::Null, address, 0, Arg::Null);
    }

    pub(super) fn gather_at(&mut self, base: Value, offset: Value) {
        self.load(Arg::Null, base, self.signed(offset) as i32, Arg::Null);
    }

    pub(super) fn gather_if(&mut self, address: Value, condition: Value) {
        let guard = self.arg(condition);
        self.load(Arg::Null, address, 0, guard);
    }

    pub(super) fn gather_if_at(&mut self, base: Value, offset: Value, condition: Value) {
        let guard = self.arg(condition);
        self.load(Arg::Null, base, self.signed(offset) as i32, guard);
    }

    pub(super) fn scatter(&mut self, address: Value, data: Value) {
        self.store(Arg::Null, address, 0, data);
    }

    pub(super) fn scatter_at(&mut self, base: Value, offset: Value, data: Value) {
        self.store(Arg::Null, base, self.signed(offset) as i32, data);
    }

    pub(super) fn gather_buffer(&mut self, surface: Value, offset: Value) {
        let surface = self.arg(surface).unsigned();
        self.load(surface, offset, 0, Arg::Null);
    }

    pub(super) fn scatter_buffer(&mut self, surface: Value, offset: Value, data: Value) {
        let surface = self.arg(surface).unsigned();
        self.store(surface, offset, 0, data);
    }

    fn is_aligned(&self) -> bool {
        self.function[self.current].align_log2 >= 2
    }

    fn load(&mut self, surface: Arg, address: Value, offset: i32, guard: Arg) {
        let (ir::Type { scalar, count }, is_uniform) = (self.function[self.current].ty, self.is_result_uniform());
        let (is_narrow, is_guarded) = (scalar.bytes() < 4, !matches!(guard, Arg::Null));
        let data = match (is_narrow, is_guarded) {
            (true, _) => self.temporary(Type::Ud, 1, is_uniform),
            // The result's own variable may be the address's too.
            (_, true) => self.temporary(natural_type(scalar), count, is_uniform),
            _ => self.result(),
        };
        if let Some(ty) = data.ty().filter(|_| is_guarded) {
            self.copy(data, Arg::immediate(0, ty));
        }
        let address = self.arg(address).unsigned();
        let is_aligned = self.is_aligned();
        self.transfer(Access {
            is_store: false,
            is_uniform,
            is_aligned,
            surface,
            address,
            offset,
            data,
            element_bytes: scalar.bytes(),
            guard,
        });
        if is_narrow || is_guarded {
            self.define(data.part(natural_type(scalar), 0));
        }
    }

    fn store(&mut self, surface: Arg, address: Value, offset: i32, data: Value) {
        let (address, data) = (self.arg(address).unsigned(), self.arg(data));
        let is_uniform = address.is_uniform() && data.is_uniform();
        let data = if is_uniform || data.count() == 1 { data } else { self.per_lane(data) };
        let is_aligned = self.is_aligned();
        self.transfer(Access {
            is_store: true,
            is_uniform,
            is_aligned,
            surface,
            address,
            offset,
            data,
            element_bytes: data.bytes(),
            guard: Arg::Null,
        });
    }

    pub(super) fn block_read(&mut self, address: Value) {
        let (address, result) = (self.arg(address), self.result());
        let (address, block) = (self.in_first_lane(address).unsigned(), self.block_for(result));
        self.transfer(Access::block(false, address, block));
        self.unpack_block(result, block);
    }

    pub(super) fn block_write(&mut self, address: Value, data: Value) {
        let (address, data) = (self.arg(address), self.arg(data));
        let (address, block) = (self.in_first_lane(address).unsigned(), self.block_of(data));
        self.transfer(Access::block(true, address, block));
    }

    pub(super) fn buffer_block_read(&mut self, buffer: Value, offset: Value) {
        let ([buffer, offset], result) = (self.in_first_lanes([buffer, offset]), self.result());
        let block = self.block_for(result);
        self.transfer(Access { surface: buffer.unsigned(), ..Access::block(false, offset.unsigned(), block) });
        self.unpack_block(result, block);
    }

    pub(super) fn buffer_block_write(&mut self, buffer: Value, offset: Value, data: Value) {
        let ([buffer, offset], data) = (self.in_first_lanes([buffer, offset]), self.arg(data));
        let block = self.block_of(data);
        self.transfer(Access { surface: buffer.unsigned(), ..Access::block(true, offset.unsigned(), block) });
    }

    fn transfer(&mut self, mut access: Access) {
        let (whole, first_offset) = (access.data, access.offset);
        let mut done = 0;
        while done < whole.count() {
            access.offset = first_offset + (u32::from(done) * access.element_bytes) as i32;
            access.data = whole.elements(done, whole.count() - done);
            done += if self.platform.has(Feature::Lsc) { self.lsc(access) } else { self.legacy(access) };
        }
    }

    /// Moves as many of the first elements as one message can, and tells how many.
    fn lsc(&mut self, access: Access) -> u16 {
        let (unit, model, width) = match (access.surface, access.address.bytes()) {
            (Arg::Null, 4) => (LscUnit::Slm, LscModel::Flat, LscWidth::A32),
            (Arg::Null, _) => (LscUnit::Ugm, LscModel::Flat, LscWidth::A64),
            (Arg::Immediate { .. }, _) if self.function[self.current].flags.contains(Flags::SURFACE) => {
                (LscUnit::Ugm, LscModel::Bti, LscWidth::A32)
            }
            _ => (LscUnit::Ugm, LscModel::Bss, LscWidth::A32),
        };
        let datum = match access.element_bytes {
            1 => LscDatum::D8u32,
            2 => LscDatum::D16u32,
            4 => LscDatum::D32,
            _ => LscDatum::D64,
        };
        let transposed = access.is_uniform && access.is_aligned && access.element_bytes >= 4;
        let has_offset = self.platform.has(Feature::LscImmediateOffset)
            && (width == LscWidth::A64 || access.offset == 0 || self.folds_offset());
        let (address, offset) =
            if has_offset { (access.address, access.offset) } else { (self.offset_address(access), 0) };
        let exec = Exec::masked(if access.is_uniform { 1 } else { self.chunk });
        let is_constant = self.function[self.current].flags.contains(Flags::INVARIANT) && unit == LscUnit::Ugm;
        let (l1, l3) = match is_constant && !access.is_store && self.platform.has(Feature::LscL3ConstantCache) {
            true => (LscCache::Ca, LscCache::Cc),
            false => (LscCache::Df, LscCache::Df),
        };
        let message = |count: u8| {
            let (surface, address) = (self.operand(access.surface, 0), self.operand(address, 0));
            // A load and a store have the same fields.
            macro_rules! addressed {
                ($message:ident) => {
                    op::$message {
                        l1,
                        l3,
                        unit,
                        model,
                        surface,
                        width,
                        datum,
                        count,
                        transposed,
                        offset,
                        address,
                        ..Default::default()
                    }
                };
            }
            if access.is_store { addressed!(LscStore).build(exec) } else { addressed!(LscLoad).build(exec) }
        };
        let (count, message) = self.longest(access.data.count(), message);
        let data = access.data.elements(0, count);
        let args = if access.is_store { [access.surface, address, data] } else { [data, access.surface, address] };
        self.send(access, message, &args);
        count
    }

    /// Whether the rule that was chosen has shown that the base is inside local memory.
    fn folds_offset(&self) -> bool {
        self.plan.reads(self.function, self.current).len() > self.function.operands(self.current).len()
    }

    /// The legal message with the most elements, up to `most`.
    fn longest(&self, most: u16, message: impl Fn(u8) -> Instruction) -> (u16, Instruction) {
        let counts = (2..=most.min(u8::MAX.into())).rev().filter(|count| *count == 3 || count.is_power_of_two());
        let is_legal = |(_, message): &(u16, Instruction)| {
            let mut adapted = message.clone();
            adapted.adapt(self.platform);
            adapted.check_form(self.platform).is_ok()
        };
        counts.map(|count| (count, message(count as u8))).find(is_legal).unwrap_or_else(|| (1, message(1)))
    }

    fn legacy(&mut self, access: Access) -> u16 {
        let Access { is_store, element_bytes, data, .. } = access;
        let address = self.offset_address(access);
        let exec = Exec::SCALAR;
        // Only the messages on bytes take any address.
        let by_bytes = element_bytes < 4 || !access.is_aligned;
        if address.bytes() == 4 {
            let count = if access.is_uniform { 1 } else { data.count().min(4) };
            let (bytes, channels) = (element_bytes as u8, Channels::ALL[(1 << count) - 2]);
            let message = match (is_store, access.is_uniform || by_bytes) {
                (true, true) => op::ScatterScaled { bytes, ..Default::default() }.build(exec),
                (false, true) => op::GatherScaled { bytes, ..Default::default() }.build(exec),
                (true, false) => op::Scatter4Scaled { channels, ..Default::default() }.build(exec),
                (false, false) => op::Gather4Scaled { channels, ..Default::default() }.build(exec),
            };
            let args = [Arg::predefined(VarId::SLM), Arg::immediate(0, Type::Ud), address, data.elements(0, count)];
            self.send(access, message, &args);
            return count;
        }

        let owords = u32::from(data.count()) * element_bytes / OWORD_BYTES;
        // The older finalizer's text has no unaligned block read.
        if access.is_uniform && !is_store && owords > 0 && !self.platform.has(Feature::StandaloneFinalizer) {
            let owords = 1 << owords.min(8).ilog2();
            let count = (owords * OWORD_BYTES / element_bytes) as u16;
            let message =
                op::SvmBlockLd { alignment: BlockAlignment::Unaligned, owords: owords as u8, ..Default::default() };
            self.send(access, message.build(exec), &[address, data.elements(0, count)]);
            return count;
        }
        let count = if access.is_uniform { 1 } else { 1 << data.count().min(4).ilog2() };
        let (block_bytes, blocks) =
            if by_bytes { (1, element_bytes as u8) } else { (element_bytes as u8, count as u8) };
        let message = match is_store {
            true => op::SvmScatter { block_bytes, blocks, ..Default::default() }.build(exec),
            false => op::SvmGather { block_bytes, blocks, ..Default::default() }.build(exec),
        };
        self.send(access, message, &[address, data.elements(0, count)]);
        count
    }

    fn send(&mut self, access: Access, message: Instruction, args: &[Arg]) {
        let lanes = if access.is_uniform { Lanes::Thread(1) } else { Lanes::Derived };
        self.issue(Issue::from(message).guarded(access.guard).lanes(lanes), args);
    }

    fn offset_address(&mut self, Access { address, offset, .. }: Access) -> Arg {
        if offset == 0 {
            return address;
        }
        let sum = self.temporary(address.ty().unwrap_or(Type::Uq), 1, address.is_uniform());
        let offset = Arg::immediate(offset as u64, Type::Ud);
        if address.bytes() == 4 || self.platform.has(Feature::Int64Add) {
            self.op(Opcode::Add, &[sum, address, offset]);
        } else {
            let carry = self.temporary(Type::Ud, 1, address.is_uniform());
            self.op(Opcode::Addc, &[sum.part(Type::Ud, 0), carry, address.part(Type::Ud, 0), offset]);
            self.op(Opcode::Add, &[sum.part(Type::Ud, 1), address.part(Type::Ud, 1), carry]);
        }
        sum
    }
}
