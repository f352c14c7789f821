//! Messages that take or give lanes in a layout of their own: ray tracing, the pixel interpolator, load status.

use super::builder::{Arg, Issue, Lanes, Reg};
use super::emitter::Emitter;
use crate::ir::Value;
use crate::tables::descriptor::RawMessage;
use crate::tables::native::raw;
use crate::tables::{Feature, LscDatum, Opcode, Type};
use crate::visa::{Exec, Instruction, Operand, Predicate, Region, Register, VarId, build, op};

/// These units take no more lanes than this at once.
const MOST_LANES: u8 = 16;

/// A raw send. Its payloads and its answer are uniform runs of dwords, or null.
pub(super) struct Send {
    pub function: u8,
    /// What the unit reads of the descriptor. The lengths are added.
    pub descriptor: Arg,
    pub payloads: [Arg; 2],
    pub answer: Arg,
}

impl Send {
    fn of(RawMessage { function, descriptor }: RawMessage, payloads: [Arg; 2], answer: Arg) -> Self {
        Self { function, descriptor: Arg::immediate(descriptor.into(), Type::Ud), payloads, answer }
    }
}

impl Emitter<'_> {
    pub(super) fn raw_send(&mut self, exec: Exec, guard: Arg, Send { function, descriptor, payloads, answer }: Send) {
        let length = |arg: Arg| {
            if arg == Arg::Null { 0 } else { (u32::from(arg.count()) * 4).div_ceil(self.platform.grf_bytes()) }
        };
        let [first_length, second_length, data_length] = [payloads[0], payloads[1], answer].map(length);
        let descriptor = self.with_bits(descriptor, RawMessage::lengths(first_length, data_length));
        let [first, second, data, descriptor] =
            [payloads[0], payloads[1], answer, descriptor].map(|arg| self.operand(arg, 0));
        let extended_descriptor = Operand::immediate(function.into(), Type::Ud);
        let [first_length, second_length, data_length] = [first_length, second_length, data_length].map(|it| it as u8);
        let message = op::RawSends {
            function,
            first_length,
            second_length,
            data_length,
            extended_descriptor,
            descriptor,
            first,
            second,
            data,
        };
        self.push_guarded(message.build(exec), guard);
    }

    pub(super) fn push_guarded(&mut self, mut message: Instruction, guard: Arg) {
        if let Arg::Flag(flag) = guard {
            message.predicate = Some(Predicate::new(flag.var, flag.inverted));
        }
        self.push(message);
    }

    pub(super) fn with_bits(&mut self, word: Arg, more: u32) -> Arg {
        if let Arg::Immediate { bits, .. } = word {
            return Arg::immediate(bits | u64::from(more), Type::Ud);
        }
        let both = self.temporary(Type::Ud, 1, true);
        self.op(Opcode::Or, &[both, word.part(Type::Ud, 0), Arg::immediate(more.into(), Type::Ud)]);
        both
    }

    pub(super) fn lane_groups(&self) -> impl Iterator<Item = Exec> + use<> {
        let size = self.simd.min(MOST_LANES);
        (0..self.simd).step_by(size.into()).map(move |offset| Exec { size, offset, no_mask: false })
    }

    /// The lanes of `exec`, from `byte` of a payload on, `stride` elements apart.
    fn slots(&self, payload: Arg, byte: u32, ty: Type, stride: u8) -> Operand {
        let Arg::Register(Reg { var, .. }) = payload else { return Operand::Null };
        Register::new(var, byte, ty, Region::strided(stride)).into()
    }

    fn pack(&mut self, exec: Exec, payload: Arg, byte: u32, value: Arg) {
        let ty = if value.bytes() == 2 { Type::Uw } else { Type::Ud };
        let pieces = value.bytes() / ty.bytes();
        for piece in 0..pieces {
            let target = self.slots(payload, byte + piece * ty.bytes(), ty, pieces as u8);
            let copy = build::mov(exec, target, self.operand(value.part(ty, piece), exec.offset));
            self.push(copy);
        }
    }

    pub(super) fn guard(&mut self, condition: Value) -> Arg {
        if self.function.constant_bits(condition) == Some(1) { Arg::Null } else { self.arg(condition) }
    }

    /// The finalizer does not know that these messages touch memory.
    fn fenced(&mut self, send: impl FnOnce(&mut Self)) {
        self.push(build::fence_sw(Exec::SCALAR));
        send(self);
        self.push(build::fence_sw(Exec::SCALAR));
    }

    pub(super) fn send_to_tracer(&mut self, header: Value, control: Value, answers: Value) {
        let (words, control, grf) = (self.arg(header), self.arg(control), self.platform.grf_bytes());
        let header = self.registers(grf);
        self.put_words(header, words);
        for exec in self.lane_groups() {
            let (size, pitch) = if self.platform.has(Feature::SparseRayPayload) {
                (8, grf)
            } else {
                (exec.size, 4 * u32::from(exec.size))
            };
            let payload = self.registers(pitch * u32::from(exec.size / size));
            for part in 0..exec.size / size {
                self.pack(
                    Exec { size, offset: exec.offset + part * size, ..exec },
                    payload,
                    u32::from(part) * pitch,
                    control,
                );
            }
            let answer = if self.signed(answers) != 0 { self.registers(grf) } else { Arg::Null };
            let message = raw::trace_ray((exec.size == MOST_LANES).into());
            self.fenced(|this| this.raw_send(exec, Arg::Null, Send::of(message, [header, payload], answer)));
            // The answer means nothing. Reading it waits for the trace.
            let (token, source) =
                (self.result(), if answer == Arg::Null { Arg::immediate(0, Type::Ud) } else { answer });
            let copy = build::mov(exec, self.operand(token, exec.offset), self.operand(source, 0));
            self.push(copy);
        }
    }

    /// The unit wants a second payload of one register, and reads nothing of it.
    pub(super) fn send_header_to_tracer(&mut self, header: Value, condition: Value) {
        let (words, guard, grf) = (self.arg(header), self.guard(condition), self.platform.grf_bytes());
        let payloads = [self.registers(grf), self.registers(grf)];
        self.put_words(payloads[0], words);
        self.copy(payloads[1].element(0), Arg::immediate(0, Type::Ud));
        let message = raw::trace_ray((self.simd >= MOST_LANES).into());
        for offset in self.chunks() {
            let exec = Exec { size: self.chunk, offset, no_mask: false };
            self.fenced(|this| this.raw_send(exec, guard, Send::of(message, payloads, Arg::Null)));
        }
    }

    pub(super) fn send_to_dispatcher(&mut self, header: Value, stack: Value, record: Value, condition: Value) {
        let [words, stack, record] = [header, stack, record].map(|value| self.arg(value));
        let (guard, grf) = (self.guard(condition), self.platform.grf_bytes());
        for exec in self.lane_groups() {
            let (header, records) = (self.registers(2 * grf), self.registers(8 * u32::from(exec.size)));
            self.put_words(header, words);
            self.pack(exec, header, grf, stack);
            self.pack(exec, records, 0, record);
            let send = Send::of(raw::dispatch_shader((exec.size == MOST_LANES).into()), [header, records], Arg::Null);
            self.fenced(|this| this.raw_send(exec, guard, send));
        }
    }

    pub(super) fn ask_interpolator(&mut self, descriptor: Value, payload: Value) {
        let (descriptor, values, result) = (self.arg(descriptor), self.arg(payload), self.result());
        self.for_each_value(descriptor, |this, descriptor| this.interpolate(descriptor, values, result));
    }

    fn interpolate(&mut self, descriptor: Arg, values: Arg, result: Arg) {
        for exec in self.lane_groups() {
            let row = 4 * u32::from(exec.size);
            // Without a pair of offsets for each lane, the payload is one register that nothing reads.
            let has_offsets = values.count() == 2;
            let (payload, answer) = (self.registers(if has_offsets { 2 * row } else { 4 }), self.registers(2 * row));
            match has_offsets {
                true => (0..2).for_each(|axis| self.pack(exec, payload, row * u32::from(axis), values.element(axis))),
                false => self.copy(payload.element(0), values),
            }
            let message = raw::interpolate(0, 0, 0, (exec.size == MOST_LANES).into(), (exec.offset > 0).into());
            let descriptor = self.with_bits(descriptor, message.descriptor);
            self.raw_send(
                exec,
                Arg::Null,
                Send { function: message.function, descriptor, payloads: [payload, Arg::Null], answer },
            );
            // The answer alternates between the two coordinates, a register of each.
            let size = exec.size.min((self.platform.grf_bytes() / 4) as u8);
            for (part, coordinate) in (0..exec.size / size).flat_map(|part| [(part, 0), (part, 1)]) {
                let exec = Exec { size, offset: exec.offset + part * size, ..exec };
                let source = self.slots(answer, u32::from(2 * part + coordinate) * 4 * u32::from(size), Type::F, 1);
                let copy = build::mov(exec, self.operand(result.element(coordinate.into()), exec.offset), source);
                self.push(copy);
            }
        }
    }

    /// Eight lanes at a time. The answer has a register for each channel, then one with a bit for each lane.
    pub(super) fn sample_with_key(&mut self, descriptor: Value, header: Value, point: Value) {
        let [descriptor, words, point] = [descriptor, header, point].map(|value| self.arg(value));
        let (result, grf) = (self.result(), self.platform.grf_bytes());
        self.for_each_value(descriptor, |this, descriptor| {
            for offset in (0..this.simd).step_by(8) {
                let exec = Exec { size: 8, offset, no_mask: false };
                let (payload, answer) = (this.registers(4 * grf), this.registers(5 * grf));
                this.copy_dwords(payload, Arg::uniform(VarId::R0, 0, Type::Ud, 8));
                let [offsets, skipped] = [0, 1].map(|index| this.in_first_lane(words.element(index)));
                this.copy(payload.element(2), offsets);
                this.op(Opcode::Add, &[payload.element(3), payload.element(3), skipped]);
                // The level depends on neighbours that may be off.
                for axis in 0..3 {
                    this.pack(Exec { no_mask: true, ..exec }, payload, grf * u32::from(axis + 1), point.element(axis));
                }
                let send = Send {
                    function: raw::sample_with_key(0, 0).function,
                    descriptor,
                    payloads: [payload, Arg::Null],
                    answer,
                };
                this.raw_send(exec, Arg::Null, send);
                let rows: Vec<_> = (0..5).map(|row| this.slots(answer, row * grf, Type::D, 1)).collect();
                this.spread_bits(exec, rows[4]);
                for (channel, row) in (0..result.count()).zip(rows) {
                    let copy = build::mov(exec, this.operand(result.element(channel).part(Type::D, 0), offset), row);
                    this.push(copy);
                }
            }
        });
    }

    pub(super) fn read_neighbour(&mut self, value: Value, which: Value, run: Value) {
        let (result, value) = (self.result(), self.arg(value));
        if value.is_uniform() {
            return self.copy(result, value);
        }
        let (block, which, run) = (self.block_of(value), self.signed(which) as u8, self.signed(run) as u8);
        for lane in self.chunks() {
            let Operand::Register(first) = self.operand(block.element((lane + which).into()), 0) else { return };
            let source = Register { region: Region { vertical: run, width: run, horizontal: 0 }, ..first };
            let exec = Exec { size: self.chunk, offset: lane, no_mask: false };
            let copy = build::mov(exec, self.operand(result, lane), source.into());
            self.push(copy);
        }
    }

    pub(super) fn mapped_lanes(&mut self, address: Value, offset: Value, datum: Value, count: Value) {
        let datum = if self.signed(datum) == 4 { LscDatum::D64 } else { LscDatum::D32 };
        let count = self.look_up(count, &[(1, 1), (2, 2), (3, 3), (4, 4), (5, 8)]) as u8;
        let (address, offset, all) = (self.arg(address), self.signed(offset) as i32, self.temporary(Type::Ud, 1, true));
        self.copy(all, Arg::immediate(0, Type::Ud));
        for exec in self.lane_groups() {
            let (addresses, answer) = (self.registers(8 * u32::from(exec.size)), self.registers(4));
            self.pack(exec, addresses, 0, address);
            let (data, address) = (self.operand(answer, 0), self.slots(addresses, 0, Type::Uq, 1));
            let message = op::LscLoadStatus { datum, count, offset, data, address, ..Default::default() }.build(exec);
            self.push(message);
            let half = all.part(Type::Uw, (exec.offset / MOST_LANES).into());
            self.issue(Issue::new(Opcode::Mov).lanes(Lanes::Thread(1)), &[half, answer.element(0).part(Type::Uw, 0)]);
        }
        self.define(all.part(Type::D, 0));
    }
}
