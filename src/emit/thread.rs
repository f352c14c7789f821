//! A thread's own numbers: its lanes', its width and its place on the device.

use super::builder::{Arg, Issue, Lanes};
use super::emitter::Emitter;
use crate::ir::{Op, Value};
use crate::tables::descriptor::RawMessage;
use crate::tables::native::raw;
use crate::tables::{Feature, Opcode, Property, Type};
use crate::visa::{Exec, Operand, VarId, build, op};

/// The numbers 0 to 7, as a packed immediate.
const FIRST_EIGHT: u64 = 0x7654_3210;
/// How vISA's extended descriptor says so.
pub(super) const END_OF_THREAD: u64 = 1 << 5;

impl Emitter<'_> {
    /// Each lane's number, in lanes that are off too.
    pub(super) fn lane_indices(&mut self) -> Arg {
        let lanes = self.temporary(Type::Uw, 1, false);
        let first = self.operand(lanes, 0);
        self.push(build::mov(Exec::unmasked(8), first, Operand::immediate(FIRST_EIGHT, Type::V)));
        for done in [8, 16].into_iter().take_while(|&done| done < self.simd).collect::<Vec<_>>() {
            let (next, step) = (self.operand(lanes, done), Operand::immediate(done.into(), Type::Uw));
            self.push(build::add(Exec::unmasked(done), next, first, step));
        }
        lanes
    }

    pub(super) fn lane_numbers(&mut self) {
        let lanes = self.lane_indices();
        self.define(lanes.part(Type::W, 0));
    }

    pub(super) fn lane_count(&mut self) {
        let (result, width) = (self.result(), Arg::immediate(self.simd.into(), Type::D));
        self.copy(result, width);
    }

    /// The bits of the state register that one of the platform's `place_masks` names, packed together.
    pub(super) fn place_number(&mut self, which: Value) {
        let mut mask = self.platform.place_masks().get(self.signed(which) as usize).copied().unwrap_or(0);
        let number = |number: u32| Arg::immediate(number.into(), Type::Ud);
        let (state, packed) = (self.copied(Arg::predefined(VarId::SR0), true), self.copied(number(0), true));
        let mut taken = 0;
        while mask != 0 {
            let first = mask.trailing_zeros();
            let width = (mask >> first).trailing_ones();
            let (run, field) = (u32::MAX >> (32 - width) << first, self.temporary(Type::Ud, 1, true));
            self.op(Opcode::And, &[field, state, number(run)]);
            self.op(Opcode::Shr, &[field, field, number(first - taken)]);
            self.op(Opcode::Or, &[packed, packed, field]);
            (mask, taken) = (mask & !run, taken + width);
        }
        self.define(packed.part(Type::D, 0));
    }

    pub(super) fn set_unmasked(&mut self, begins: Value) {
        let begins = self.signed(begins) != 0;
        let body = &self.function[self.plan.uniformity.homes[self.current]].body;
        let mut later = body.iter().skip_while(|&&value| value != self.current).skip(1);
        if begins == self.unmasked_since.is_some()
            || begins && !later.any(|&value| self.function[value].op == Op::Unmask)
        {
            self.fail("an unmasked region must begin and end in one block, and hold no other");
        }
        let opened = begins.then_some(self.code.instructions.len());
        let Some(start) = std::mem::replace(&mut self.unmasked_since, opened) else { return };
        let region = &mut self.code.instructions[start..];
        region.iter_mut().for_each(|instruction| instruction.exec.no_mask = true);
        if region.iter().any(|instruction| instruction.opcode.is(Property::Branch)) {
            self.fail("the region holds a call or something else that needs a branch");
        }
    }

    pub(super) fn read_symbol(&mut self, index: Value) {
        let name = &self.function.symbols[self.signed(index) as usize];
        let (symbol, value) = (self.code.symbol(name), self.temporary(Type::Uq, 1, true));
        let target = self.operand(value, 0);
        self.push(build::faddr(Exec::SCALAR, Operand::Symbol(symbol), target));
        self.define(value.part(Type::Q, 0));
    }

    pub(super) fn read_time_stamp(&mut self) {
        let halves = self.temporary(Type::D, 2, true);
        self.across(Opcode::Mov, 2, &[halves.unsigned().run(0, 1), Arg::predefined(VarId::TSC).run(0, 1)]);
        self.define(halves);
    }

    /// Sends the thread header to the gateway, with the end-of-thread bit.
    pub(super) fn end_thread(&mut self) {
        let RawMessage { function, descriptor } = raw::end_thread();
        let header = self.registers(32);
        self.copy_dwords(header, Arg::uniform(VarId::R0, 0, Type::Ud, 8));
        if self.platform.has(Feature::AddressedStates) {
            let (first, none) = (self.operand(header, 0), Operand::immediate(0, Type::Uq));
            let message =
                op::RawSendgEot { function, first, first_bytes: 32, base: none, state: none, ..Default::default() };
            return self.push(message.build(Exec::SCALAR));
        }
        let message = op::RawSendsEot {
            function,
            first_length: 1,
            extended_descriptor: Operand::immediate(END_OF_THREAD | u64::from(function), Type::Ud),
            descriptor: Operand::immediate((descriptor | RawMessage::lengths(1, 0)).into(), Type::Ud),
            first: self.operand(header, 0),
            ..Default::default()
        };
        self.push(message.build(Exec::SCALAR));
    }

    pub(super) fn thread_number(&mut self) {
        let registers =
            [(VarId::SR0, self.platform.thread_id_sr0_fields()), (VarId::MSG0, self.platform.thread_id_msg0_fields())];
        let number = |number: u32| Arg::immediate(number.into(), Type::Ud);
        let mut sum = None;
        for (register, fields) in registers.into_iter().filter(|(_, fields)| !fields.is_empty()) {
            let state = self.copied(Arg::predefined(register), true);
            for &field in fields {
                let &[first, width, weight] = field else {
                    return self.fail("a field of the thread's number needs three numbers");
                };
                let term = self.temporary(Type::Ud, 1, true);
                self.op(Opcode::And, &[term, state, number(((1 << width) - 1) << first)]);
                // A weight that is a power of two needs just one shift.
                let shift = first - weight.trailing_zeros().min(first);
                let factor = weight >> (first - shift);
                if shift > 0 {
                    self.op(Opcode::Shr, &[term, term, number(shift)]);
                }
                if factor > 1 {
                    self.op(Opcode::Mul, &[term, term, Arg::immediate(factor.into(), Type::Uw)]);
                }
                if let Some(earlier) = sum.replace(term) {
                    self.issue(Issue::new(Opcode::Add).lanes(Lanes::Thread(1)), &[term, term, earlier]);
                }
            }
        }
        let (result, number) = (self.result(), sum.unwrap_or(Arg::predefined(VarId::HW_ID)));
        self.copy(result, number);
    }
}
