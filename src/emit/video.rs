//! Motion estimation. A phase is one register of a message, which is named by a handle or carried as a vector.

use super::builder::{Arg, Issue, Lanes, Reg, natural_type, unsigned_type};
use super::emitter::Emitter;
use super::lanes::compare;
use super::shared_functions::Send;
use crate::ir::{Type as IrType, Value};
use crate::tables::{Condition, Opcode, Type};
use crate::visa::{Exec, Modifier, Operand, Region, Register, Variable, VariableKind, build};

const PHASE_BYTES: i64 = 32;
const MOST_PHASES: i64 = 64;
/// A macroblock has this many 4 by 4 blocks.
const BLOCKS: u8 = 16;

impl Emitter<'_> {
    fn phases(&mut self, message: Value) -> Arg {
        let arg = self.arg(message);
        if self.function[message].ty.is_vector() { self.dwords(arg) } else { self.storage(arg) }
    }

    /// `count` elements of `ty` from `byte` of a message on, `stride` apart.
    fn window(&mut self, phases: Arg, byte: i64, ty: Type, count: u8, stride: u8) -> Arg {
        let end = byte + (i64::from(count.max(1) - 1) * i64::from(stride) + 1) * i64::from(ty.bytes());
        let is_inside = byte >= 0 && byte % i64::from(ty.bytes()) == 0 && end <= 4 * i64::from(phases.count());
        let Arg::Register(reg) = phases else { return phases };
        if !is_inside {
            self.fail("it reaches outside its message");
        }
        let offset = reg.offset + if is_inside { byte as u32 } else { 0 };
        Arg::Register(Reg { offset, ty, stride, count: 1, ..reg })
    }

    /// The register that starts at a byte of a message.
    pub(super) fn registers_at(&mut self, phases: Arg, byte: i64) -> Arg {
        self.window(phases, byte, Type::Ud, (PHASE_BYTES / 4) as u8, 1)
    }

    fn byte_of(&self, phase: Value, element: i64, bytes: u32) -> i64 {
        self.signed(phase) * PHASE_BYTES + element * i64::from(bytes)
    }

    /// Calls `fill` with the registers of the result.
    fn give_phases(&mut self, dwords: u16, fill: impl FnOnce(&mut Self, Arg)) {
        let ty = self.function[self.current].ty;
        if ty.is_vector() {
            let (result, block) = (self.result(), self.new_block(natural_type(ty.scalar), ty.count));
            fill(self, block.as_dwords());
            self.move_lanes(block, result, false, true);
        } else {
            let storage = self.new_storage(dwords);
            fill(self, storage);
        }
    }

    /// Changes a copy of the message; or without a result, the message itself.
    fn update(&mut self, message: Value, change: impl FnOnce(&mut Self, Arg)) {
        let old = self.phases(message);
        if self.function[self.current].ty == IrType::VOID {
            return change(self, old);
        }
        self.give_phases(old.count(), |this, new| {
            this.copy_dwords(new, old);
            change(this, new);
        });
    }

    pub(super) fn new_phases(&mut self, count: Value, zeroed: u8) {
        let count = self.signed(count);
        if !(1..=MOST_PHASES).contains(&count) {
            return self.fail(format!("a message has 1 to {MOST_PHASES} phases"));
        }
        self.give_phases(8 * count as u16, |this, phases| {
            for phase in (0..count).filter(|_| zeroed != 0) {
                let target = this.window(phases, phase * PHASE_BYTES, Type::Ud, 8, 1);
                this.across(Opcode::Mov, 8, &[target, Arg::immediate(0, Type::Ud)]);
            }
        });
    }

    pub(super) fn get_phases(&mut self, message: Value, phase: Value, count: Value) {
        let (phases, result, count) = (self.phases(message), self.result(), self.signed(count));
        let block = self.new_block(result.ty().unwrap_or(Type::Ud), 1);
        let dwords = (8 * count).clamp(1, block.as_dwords().count().into());
        let source = self.window(phases, self.byte_of(phase, 0, 0), Type::Ud, dwords as u8, 1);
        self.copy_dwords(block.as_dwords(), source.run(0, 0).elements(0, dwords as u16));
        self.unpack_block(result, block);
    }

    pub(super) fn get_elements(&mut self, message: Value, phase: Value, element: Value) {
        let (phases, result) = (self.phases(message), self.result());
        for index in 0..result.count() {
            let byte = self.byte_of(phase, self.signed(element) + i64::from(index), result.bytes());
            let source = self.window(phases, byte, result.ty().unwrap_or(Type::Ud), 1, 0);
            self.copy(result.element(index), source);
        }
    }

    /// Puts `lanes` lanes of `value`, from its lane `first` on, at a byte of the message.
    fn put_lanes(&mut self, phases: Arg, byte: i64, value: Arg, first: i64, lanes: u8) {
        let Some(ty) = value.ty() else { return };
        let all = self.block_of(value).as_dwords();
        let (bytes, piece) = (ty.bytes(), unsigned_type(ty.bytes().min(4)));
        let lanes = lanes * (bytes / piece.bytes()) as u8;
        let source = self.window(all, first * i64::from(bytes), piece, lanes, 1);
        let target = self.window(phases, byte, piece, lanes, 1);
        self.across(Opcode::Mov, lanes, &[target, source]);
    }

    pub(super) fn set_element(&mut self, message: Value, phase: Value, element: Value, value: Value) {
        let value = self.arg(value);
        let (byte, value) = (self.byte_of(phase, self.signed(element), value.bytes()), self.in_first_lane(value));
        self.update(message, |this, phases| {
            let target = this.window(phases, byte, value.ty().unwrap_or(Type::Ud), 1, 0);
            this.copy(target, value);
        });
    }

    pub(super) fn set_lanes(
        &mut self,
        message: Value,
        phase: Value,
        count: Value,
        element: Value,
        lanes: Value,
        value: Value,
    ) {
        let (value, lanes) = (self.arg(value), self.look_up(lanes, &[(1, 1), (2, 2), (4, 4), (8, 8), (16, 16)]) as u8);
        let (start, count) =
            (self.byte_of(phase, self.signed(element), value.bytes()), self.signed(count).min(MOST_PHASES));
        self.update(message, |this, phases| {
            for byte in (0..count).map(|index| index * PHASE_BYTES) {
                let first = if value.is_uniform() { 0 } else { byte / i64::from(value.bytes()) };
                this.put_lanes(phases, start + byte, value, first, lanes);
            }
        });
    }

    /// `region` has a byte each for the vertical stride, the width and the horizontal stride.
    #[allow(clippy::too_many_arguments)]
    pub(super) fn copy_region(
        &mut self,
        to: Value,
        to_offset: Value,
        to_stride: Value,
        source: Value,
        source_offset: Value,
        region: Value,
        element_bytes: Value,
        lanes: Value,
    ) {
        let powers = [(1, 1), (2, 2), (4, 4), (8, 8), (16, 16), (32, 32)];
        let ty = unsigned_type(self.look_up(element_bytes, &powers[..3]) as u32);
        let (lanes, stride) = (self.look_up(lanes, &powers) as u8, self.look_up(to_stride, &powers[..3]) as u8);
        let [horizontal, width, vertical, _] = (self.signed(region) as u32).to_le_bytes();
        let region = Region { vertical, width, horizontal };
        if !width.is_power_of_two()
            || width > 16
            || ![0, 1, 2, 4].contains(&horizontal)
            || vertical.count_ones() > 1
            || vertical > 32
        {
            return self.fail(format!("<{vertical};{width},{horizontal}> is no region"));
        }
        let (to, from, offset) = (self.phases(to), self.phases(source), self.arg(source_offset));
        let target = self.window(to, self.signed(to_offset), ty, lanes, stride);
        let source = if let Arg::Immediate { bits, .. } = offset {
            let reach = (0..lanes.into()).map(|lane| region.element(lane)).max().unwrap_or(0);
            self.window(from, bits as i64 + i64::from(reach * ty.bytes()), ty, 1, 0);
            let first = self.window(from, bits as i64, ty, 1, 0);
            let Operand::Register(first) = self.operand(first, 0) else { return };
            Register { region, ..first }.into()
        } else {
            let (Some(var), offset) = (from.variable(), self.in_first_lane(offset).part(Type::Uw, 0)) else { return };
            let address = self.code.declare(Variable::special(VariableKind::Address, 1));
            let (slot, base) =
                (Operand::Address { var: address, slot: 0, width: 1 }, Operand::AddressOf { var, offset: 0 });
            let sum = build::addr_add(Exec::SCALAR, slot, base, self.operand(offset, 0));
            self.push(sum);
            Operand::Indirect { address, slot: 0, offset: 0, ty, region, modifier: Modifier::None }
        };
        let copy = build::mov(Exec::unmasked(lanes), self.operand(target, 0), source);
        self.push(copy);
    }

    /// Each block has a word of distortion and two dwords of motion vectors.
    pub(super) fn keep_best(
        &mut self,
        vectors: Value,
        distortions: Value,
        best_vectors: Value,
        best_distortions: Value,
    ) {
        let [vectors, distortions, best_vectors, best_distortions] =
            [vectors, distortions, best_vectors, best_distortions].map(|message| self.phases(message));
        let [new, best] = [distortions, best_distortions].map(|phases| self.window(phases, 0, Type::Uw, BLOCKS, 1));
        let var = self.code.new_predicate(BLOCKS.into());
        let is_better = Arg::Flag(super::builder::Flag { var, inverted: false, is_uniform: true });
        self.issue(compare(Condition::Lt).lanes(Lanes::Thread(BLOCKS)), &[is_better, new, best]);
        let replace = Issue::new(Opcode::Mov).guarded(is_better).lanes(Lanes::Thread(BLOCKS));
        self.issue(replace.clone(), &[best, new]);
        for half in [0, 4] {
            let args = [best_vectors, vectors].map(|phases| self.window(phases, half, Type::Ud, BLOCKS, 2));
            self.issue(replace.clone(), &args);
        }
    }

    pub(super) fn exchange_phases(
        &mut self,
        unit: Value,
        descriptor: Value,
        message: Value,
        sent: Value,
        received: Value,
    ) {
        let (phases, descriptor, function) = (self.phases(message), self.arg(descriptor), self.signed(unit) as u8);
        let [payload, answer] =
            [sent, received].map(|length| self.registers((PHASE_BYTES * self.signed(length)) as u32));
        self.copy_dwords(payload, phases);
        let descriptor = self.in_first_lane(descriptor);
        let send = Send { function, descriptor, payloads: [payload, Arg::Null], answer };
        self.raw_send(Exec::unmasked(self.simd.min(16)), Arg::Null, send);
        self.give_phases(answer.count(), |this, result| this.copy_dwords(result, answer));
    }
}
