//! An address as a 32-bit offset from its origin.

use xegen_macros::build;

use crate::ir::{Appender, Build, Op, Type, Value};

/// How far into an address its 64-bit operations are made again in 32 bits. The rest is cut short afterwards.
const DEPTH: u32 = 6;

/// The low bits of an address, with `start` in place of its base.
pub(super) fn rebased(out: &mut Appender, address: Value, base: Value, start: Value) -> Value {
    offset(out, address, base, start, DEPTH)
}

fn offset(out: &mut Appender, address: Value, base: Value, start: Value, depth: u32) -> Value {
    match (out.function[address].op, out.function.operands(address)) {
        _ if address == base => start,
        (Op::Add, &[pointer, step]) if depth > 0 => {
            let (pointer, step) = (offset(out, pointer, base, start, depth - 1), low(out, step, depth - 1));
            build!(out, add(pointer, step))
        }
        _ => build!(out, add(low::<I32>(address), sub(start, low::<I32>(base)))),
    }
}

fn low(out: &mut Appender, value: Value, depth: u32) -> Value {
    let op = out.function[value].op;
    match (op, out.function.operands(value)) {
        (Op::Sext | Op::Zext, &[narrow]) if out.function[narrow].ty == Type::I32 => narrow,
        (Op::Add | Op::Sub | Op::Mul | Op::Shl, &[a, b])
            if depth > 0 && (op != Op::Shl || out.function.constant_bits(b).is_some_and(|count| count < 32)) =>
        {
            let operands = [a, b].map(|operand| low(out, operand, depth - 1));
            out.make(op, Type::I32, &operands)
        }
        _ => match out.function.constant_bits(value) {
            Some(bits) => out.function.constant(Type::I32, bits),
            None => build!(out, low::<I32>(value)),
        },
    }
}
