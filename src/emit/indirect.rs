//! Vector elements at an index that is known only at run time, through address registers.

use super::builder::{Arg, Issue, Lanes, Reg};
use super::emitter::Emitter;
use crate::ir::Value;
use crate::tables::{Condition, Feature, Opcode, Type};
use crate::visa::{Exec, Modifier, Operand, Region, Register, VarId, Variable, VariableKind, build};

/// The slots of the address register.
const ADDRESS_SLOTS: u8 = 16;

impl Emitter<'_> {
    /// Tells the register allocator that a vector which is written piece by piece held nothing before.
    pub(super) fn undefined(&mut self) {
        let result = self.result();
        for lane in self.chunks().take(if result.is_uniform() { 1 } else { usize::MAX }) {
            let whole = self.operand(result, lane);
            self.push(build::lifetime_start(Exec::SCALAR, whole));
        }
    }

    pub(super) fn extract(&mut self, vector: Value, index: Value) {
        let result = self.result();
        if self.function.constant_bits(index).is_some() {
            let element = self.constant_element(vector, index);
            return self.copy(result, element);
        }
        let (Arg::Register(source), index) = (self.arg(vector), self.arg(index)) else { return };
        let offsets = self.byte_offsets(index, source.count, source.pitch);
        if index.is_uniform() {
            return self.copy_at(result, source, offsets, false);
        }
        if source.stride != 0 {
            let (lanes, own) = (self.lane_indices(), self.temporary(Type::Uw, 1, false));
            let unmasked = |opcode| Issue::new(opcode).lanes(Lanes::Unmasked);
            let last = Arg::immediate(u64::from(self.chunk - 1), Type::Uw);
            self.issue(unmasked(Opcode::And), &[own, lanes, last]);
            self.issue(
                unmasked(Opcode::Mad),
                &[offsets, own, Arg::immediate(source.ty.bytes().into(), Type::Uw), offsets],
            );
        }
        let chunk = self.chunk;
        let one_register = (self.platform.grf_bytes() / result.bytes().max(4)) as u8;
        self.gather_lanes(
            result,
            offsets,
            if self.platform.has(Feature::WaIndirectDestination) { one_register } else { chunk },
            |lane| VarId(source.var.0 + u32::from(source.stride.min(1) * lane / chunk)),
            source.offset,
        );
    }

    pub(super) fn insert(&mut self, vector: Value, element: Value, index: Value) {
        let (result, source, element) = (self.result(), self.arg(vector), self.arg(element));
        if self.function[vector].op == crate::ir::Op::Undefined {
            self.undefined();
        } else {
            self.copy(result, source);
        }
        let Arg::Register(target) = result else { return };
        match self.arg(index) {
            Arg::Immediate { bits, .. } => {
                self.copy(result.element(bits.min((target.count - 1).into()) as u16), element)
            }
            index if index.is_uniform() => {
                let offset = self.byte_offsets(index, target.count, target.pitch);
                let element = self.plain(element);
                self.copy_at(element, target, offset, true);
            }
            // A destination cannot have an address for each lane.
            index => {
                for place in 0..target.count {
                    let is_here = self.flag(false);
                    self.issue(
                        super::lanes::compare(Condition::Eq),
                        &[is_here, index, Arg::immediate(place.into(), Type::D)],
                    );
                    self.copy_as(&Issue::new(Opcode::Mov).guarded(is_here), result.element(place), element);
                }
            }
        }
    }

    /// `index` times `pitch`, inside the vector in every lane: one that is off needs a valid address too.
    pub(super) fn byte_offsets(&mut self, index: Arg, count: u16, pitch: u16) -> Arg {
        let offsets = self.temporary(Type::Uw, 1, index.is_uniform());
        let lanes = if index.is_uniform() { Lanes::Derived } else { Lanes::Unmasked };
        let (index, last) = (index.part(Type::Uw, 0), Arg::immediate((count - 1).into(), Type::Uw));
        self.issue(Issue::new(Opcode::Min).lanes(lanes), &[offsets, index, last]);
        self.issue(Issue::new(Opcode::Mul).lanes(lanes), &[offsets, offsets, Arg::immediate(pitch.into(), Type::Uw)]);
        offsets
    }

    /// Copies between `value` and the element of `vector` at a uniform byte offset.
    pub(super) fn copy_at(&mut self, value: Arg, vector: Reg, offset: Arg, is_store: bool) {
        let is_uniform = if is_store { vector.stride == 0 } else { value.is_uniform() };
        let size = if is_uniform { 1 } else { self.indirect_lanes(vector.ty) };
        let mut address = VarId::R0;
        for lane in (0..if is_uniform { 1 } else { self.simd }).step_by(size.into()) {
            let Operand::Register(Register { var, offset: start, .. }) = self.operand(Arg::Register(vector), lane)
            else {
                return;
            };
            let within = if vector.stride == 0 { 0 } else { u32::from(lane % self.chunk) * vector.ty.bytes() };
            if lane.is_multiple_of(self.chunk) {
                address = self.address(var, start, self.operand(offset, 0), Exec::SCALAR);
            }
            let exec = Exec { size, offset: lane, no_mask: is_uniform };
            self.indirect_move(exec, value, address, within, Region::strided(vector.stride), is_store);
        }
    }

    /// Reads into `result` from the bytes of `source(lane)` at `start` plus each lane's offset, `most` lanes at a time.
    pub(super) fn gather_lanes(
        &mut self,
        result: Arg,
        offsets: Arg,
        most: u8,
        source: impl Fn(u8) -> VarId,
        start: u32,
    ) {
        let size = self.indirect_lanes(result.ty().unwrap_or(Type::Ud)).min(ADDRESS_SLOTS).min(most);
        for lane in (0..self.simd).step_by(size.into()) {
            let exec = Exec { size, offset: lane, no_mask: true };
            let address = self.address(source(lane), start, self.operand(offsets, lane), exec);
            self.indirect_move(Exec { no_mask: false, ..exec }, result, address, 0, Region::PER_LANE, false);
        }
    }

    /// The finalizer does not split an indirect operand, which may span two registers.
    fn indirect_lanes(&self, ty: Type) -> u8 {
        self.chunk.min((2 * self.platform.grf_bytes() / ty.bytes().max(4)) as u8)
    }

    fn address(&mut self, var: VarId, start: u32, offsets: Operand, exec: Exec) -> VarId {
        let address = self.code.declare(Variable::special(VariableKind::Address, exec.size.into()));
        let slots = Operand::Address { var: address, slot: 0, width: 1 };
        self.push(build::addr_add(exec, slots, Operand::AddressOf { var, offset: start as i32 }, offsets));
        address
    }

    /// 64-bit values go in halves: not every platform can address them indirectly.
    fn indirect_move(&mut self, exec: Exec, value: Arg, address: VarId, offset: u32, region: Region, is_store: bool) {
        let bytes = value.bytes();
        let in_halves = bytes == 8 && (region == Region::PER_LANE || !self.platform.has(Feature::Int64Move));
        let ty = super::builder::unsigned_type(if in_halves { 4 } else { bytes });
        let region = if in_halves && region == Region::CONTIGUOUS { Region::strided(2) } else { region };
        for half in 0..=u32::from(in_halves) {
            let offset = (offset + 4 * half) as i16;
            let indirect = Operand::Indirect { address, slot: 0, offset, ty, region, modifier: Modifier::None };
            let direct = self.operand(value.part(ty, half), exec.offset);
            self.push(if is_store { build::mov(exec, indirect, direct) } else { build::mov(exec, direct, indirect) });
        }
    }
}
