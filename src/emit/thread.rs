//! What a thread does as a whole: its lanes' numbers, unmasked regions, and symbols.

use super::builder::Arg;
use super::emitter::Emitter;
use crate::ir::{Op, Value};
use crate::tables::{Property, Type};
use crate::visa::{Exec, Operand, build};

/// The numbers 0 to 7, as a packed immediate.
const FIRST_EIGHT: u64 = 0x7654_3210;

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
}
