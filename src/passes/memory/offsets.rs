//! Moves the constant part of each address to the outside, where accesses that differ only in it share the rest.

use xegen_macros::build;

use crate::ir::{Appender, Build, Flags, Function, Node, Op, Value};

const DEPTH: u32 = 7;

pub(in crate::passes) fn expose(function: &mut Function) {
    function.rebuild_around(Node::is_access, |out, access| {
        if let Some((base, offset)) = peel(out, out.function.operand(access, 0), DEPTH) {
            out.function.operands_mut(access)[0] = build!(out, add(base, { offset }));
        }
        out.body.push(access);
    });
}

/// `value` as another value plus a constant, in wrapping arithmetic.
fn peel(out: &mut Appender, value: Value, depth: u32) -> Option<(Value, u64)> {
    let (node, depth) = (out.function[value], depth.checked_sub(1)?);
    let constant = |out: &Appender, value| out.function.constant_bits(value);
    match (node.op, out.function.operands(value)) {
        (Op::Add, &[a, b]) if constant(out, b).is_some() => {
            let (base, offset) = peel(out, a, depth).unwrap_or((a, 0));
            Some((base, offset.wrapping_add(constant(out, b)?)))
        }
        (Op::Add | Op::Sub, &[a, b]) => {
            let (left, right) = (peel(out, a, depth), peel(out, b, depth));
            let ((a, x), (b, y)) = left.or(right).map(|_| (left.unwrap_or((a, 0)), right.unwrap_or((b, 0))))?;
            Some((
                out.make(node.op, node.ty, &[a, b]),
                if node.op == Op::Add { x.wrapping_add(y) } else { x.wrapping_sub(y) },
            ))
        }
        (Op::Shl | Op::Mul, &[a, b]) => {
            let factor = constant(out, b)
                .and_then(|bits| if node.op == Op::Mul { Some(bits) } else { 1u64.checked_shl(bits as u32) })?;
            let (base, offset) = peel(out, a, depth)?;
            Some((out.make(node.op, node.ty, &[base, b]), offset.wrapping_mul(factor)))
        }
        // Only a sum that does not wrap can be extended term by term.
        (Op::Sext | Op::Zext, &[sum]) if out.function[sum].op == Op::Add => {
            let (flags, scalar) = (out.function[sum].flags, out.function[sum].ty.scalar);
            let (base, bits) = (out.function.operand(sum, 0), constant(out, out.function.operand(sum, 1))?);
            if node.op == Op::Zext && flags.contains(Flags::NUW) {
                return Some((out.make(Op::Zext, node.ty, &[base]), bits));
            }
            let is_signed = node.op == Op::Sext || node.flags.contains(Flags::NUW);
            (is_signed && flags.contains(Flags::NSW))
                .then(|| (out.make(Op::Sext, node.ty, &[base]), scalar.signed(bits) as u64))
        }
        _ => None,
    }
}
