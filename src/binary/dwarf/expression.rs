//! Terms as expressions, with Intel's operations for lanes and registers.

use gimli::write::Expression;
use gimli::*;

use crate::debug::{Piece, Registers, Stay, Term};

/// Gives the lane that the debugger shows.
const PUSH_LANE: DwOp = DwOp(0xed);
/// Takes a register's number and a bit of it, and gives as many bits as the next byte says.
const REGISTER_BITS: DwOp = DwOp(0xfe);
/// The number of the first general register, how many follow it, and the number of the one after those.
const FIRST_REGISTER: u64 = 16;
const NEAR_REGISTERS: u64 = 256;
const FIRST_FAR_REGISTER: u64 = 350;

#[derive(Clone, Copy)]
pub(super) struct Thread<'a> {
    pub lanes: u32,
    pub register_bytes: u32,
    pub stays: &'a [Stay],
}

fn register_number(register: u64) -> u64 {
    register.checked_sub(NEAR_REGISTERS).map_or(FIRST_REGISTER + register, |it| FIRST_FAR_REGISTER + it)
}

fn apply(out: &mut Expression, operator: DwOp, constant: u64) {
    out.op_constu(constant);
    out.op(operator);
}

impl Thread<'_> {
    /// Where the known pieces of a variable of so many bytes are.
    pub fn location(self, pieces: &[(Piece, &Term<Registers>)], bytes: u64) -> Expression {
        let (mut out, mut done) = (Expression::new(), 0);
        for &(piece, term) in pieces {
            if piece.offset > done {
                out.op_piece(piece.offset - done);
            }
            self.push(term, &mut out);
            if !piece.is_address {
                out.op(DW_OP_stack_value);
            }
            if piece.bytes < bytes {
                out.op_piece(piece.bytes);
            }
            done = piece.offset + piece.bytes;
        }
        if done < bytes {
            out.op_piece(bytes - done);
        }
        out
    }

    fn push(self, term: &Term<Registers>, out: &mut Expression) {
        match term {
            Term::Constant(bits) => out.op_constu(*bits),
            Term::Lane => out.op(PUSH_LANE),
            Term::Width => out.op_constu(self.lanes.into()),
            Term::Binary(operator, operands) => {
                operands.iter().for_each(|it| self.push(it, out));
                out.op(*operator);
            }
            Term::Leaf(registers) => {
                self.push_place(registers, out);
                [REGISTER_BITS, DwOp(8 * registers.bytes as u8)].into_iter().for_each(|it| out.op(it));
            }
        }
    }

    /// The number of the lane's register, and then the bit in that.
    fn push_place(self, Registers { watches, pitch, .. }: &Registers, out: &mut Expression) {
        let (stays, size) = (&self.stays[watches.clone()], u64::from(self.register_bytes));
        let (first, pitch) = (u64::from(stays[0].address), u64::from(*pitch));
        if pitch == 0 {
            return [register_number(first / size), first % size * 8].into_iter().for_each(|it| out.op_constu(it));
        }
        let run = u64::from(self.lanes) / stays.len() as u64;
        out.op(PUSH_LANE);
        apply(out, DW_OP_mul, pitch);
        out.op_plus_uconst(first);
        for (pair, index) in stays.windows(2).zip(1..) {
            let jump = u64::from(pair[1].address).wrapping_sub(u64::from(pair[0].address) + run * pitch);
            if jump != 0 {
                out.op(PUSH_LANE);
                apply(out, DW_OP_ge, index * run);
                out.op_consts(jump as i64);
                [DW_OP_mul, DW_OP_plus].into_iter().for_each(|it| out.op(it));
            }
        }
        out.op(DW_OP_dup);
        apply(out, DW_OP_shr, size.ilog2().into());
        if stays.iter().any(|it| u64::from(it.address) + run * pitch > NEAR_REGISTERS * size) {
            out.op(DW_OP_dup);
            apply(out, DW_OP_ge, NEAR_REGISTERS);
            apply(out, DW_OP_mul, FIRST_FAR_REGISTER - NEAR_REGISTERS - FIRST_REGISTER);
            out.op(DW_OP_plus);
        }
        out.op_plus_uconst(FIRST_REGISTER);
        out.op(DW_OP_swap);
        apply(out, DW_OP_and, size - 1);
        apply(out, DW_OP_shl, u8::BITS.ilog2().into());
    }
}
