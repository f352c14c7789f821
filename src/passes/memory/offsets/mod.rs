//! Moves the constant part of each address to the outside, where accesses that differ only in it share the rest.

mod followers;
mod linear;
pub(in crate::passes) mod local;

use xegen_macros::{build, pattern};

use self::followers::Follower;
use self::linear::Extension;
use crate::ir::{Appender, Build, Flags, Function, Node, Op, Value};

const DEPTH: u32 = 7;

pub(in crate::passes) fn expose(function: &mut Function) {
    let followers = followers::find(function);
    function.rebuild_around(Node::is_access, |out, access| {
        let parts = match followers.get(&access) {
            Some(&follower) => Some(follow(out, follower)),
            None => peel(out, out.function.operand(access, 0), DEPTH),
        };
        if let Some((base, offset)) = parts {
            out.function.operands_mut(access)[0] = build!(out, add(base, { offset }));
        }
        out.body.push(access);
    });
}

/// A follower's address as a value plus a constant.
fn follow(out: &mut Appender, Follower { leader, stride, constant }: Follower) -> (Value, u64) {
    let (function, address) = (&*out.function, out.function.operand(leader, 0));
    let (mut base, offset) = pattern!(function, address, add(base, { offset })).unwrap_or((address, 0));
    if let Some((value, extension, factor)) = stride {
        let op = if extension == Extension::Sign { Op::Sext } else { Op::Zext };
        let wide = out.make(op, out.function[base].ty, &[value]);
        base = build!(out, add(base, mul(wide, { factor })));
    }
    (base, constant.wrapping_add_signed(offset))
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
