//! The value of an operation on constants.

use crate::ir::{Function, Op, Scalar, Value};

/// The bits of `value`, if all its operands are constants and its result is certain.
#[inline(never)]
pub(super) fn evaluate(function: &Function, value: Value) -> Option<u64> {
    let (node, operands) = (&function[value], function.operands(value));
    let first = *operands.first()?;
    let a = function.constant_bits(first)?;
    let b = operands.get(1).map_or(Some(0), |&second| function.constant_bits(second))?;
    if operands.len() > 2 || node.ty.is_vector() {
        return None;
    }
    let (from, to) = (function[first].ty.scalar, node.ty.scalar);
    match node.op {
        Op::Bitcast => Some(a),
        Op::Fneg => Some(a ^ 1 << (from.bits() - 1)),
        Op::Fabs => Some(a & from.mask() >> 1),
        Op::Sitofp | Op::Uitofp if a >> 24 == 0 && from == Scalar::I32 => Some(to.float_bits(a as f64)),
        op if from.is_float() => float(op, from.float(a), from.float(b), to),
        op => integer(op, a, b, from, to),
    }
}

fn integer(op: Op, a: u64, b: u64, from: Scalar, to: Scalar) -> Option<u64> {
    let (x, y, width) = (from.signed(a), from.signed(b), from.bits());
    let count = (b % u64::from(width)) as u32;
    Some(match op {
        Op::Add => a.wrapping_add(b),
        Op::Sub => a.wrapping_sub(b),
        Op::Mul | Op::UmulWide => a.wrapping_mul(b),
        Op::SmulWide => x.wrapping_mul(y) as u64,
        Op::Umulh => ((u128::from(a) * u128::from(b)) >> width) as u64,
        Op::Smulh => ((i128::from(x) * i128::from(y)) >> width) as u64,
        Op::Udiv => a.checked_div(b)?,
        Op::Urem => a.checked_rem(b)?,
        Op::Sdiv => x.checked_div(y)? as u64,
        Op::Srem => x.checked_rem(y)? as u64,
        Op::And => a & b,
        Op::Or => a | b,
        Op::Xor => a ^ b,
        Op::Not => !a,
        Op::Shl => a << count,
        Op::Lshr => a >> count,
        Op::Ashr => (x >> count) as u64,
        Op::Umin => a.min(b),
        Op::Umax => a.max(b),
        Op::Smin => x.min(y) as u64,
        Op::Smax => x.max(y) as u64,
        Op::Abs => x.unsigned_abs(),
        Op::Ctlz => (a.leading_zeros() - (64 - width)).into(),
        Op::Cttz => a.trailing_zeros().min(width).into(),
        Op::Ctpop => a.count_ones().into(),
        Op::Ieq => (a == b).into(),
        Op::Ine => (a != b).into(),
        Op::Ult => (a < b).into(),
        Op::Ule => (a <= b).into(),
        Op::Ugt => (a > b).into(),
        Op::Uge => (a >= b).into(),
        Op::Slt => (x < y).into(),
        Op::Sle => (x <= y).into(),
        Op::Sgt => (x > y).into(),
        Op::Sge => (x >= y).into(),
        Op::Trunc | Op::Zext | Op::Widen | Op::Low => a,
        Op::Sext => x as u64,
        Op::High => a >> 32,
        Op::Part => a.checked_shr(b as u32 * to.bits())?,
        Op::Join => a | b << width,
        _ => return None,
    })
}

/// A double holds the sum, product and reciprocal of narrower floats closely enough to round them correctly.
fn float(op: Op, a: f64, b: f64, to: Scalar) -> Option<u64> {
    let number = match op {
        Op::Foeq => return Some((a == b).into()),
        Op::Fune => return Some((a != b).into()),
        Op::Folt => return Some((a < b).into()),
        Op::Fole => return Some((a <= b).into()),
        Op::Fogt => return Some((a > b).into()),
        Op::Foge => return Some((a >= b).into()),
        Op::Fadd => a + b,
        Op::Fmul => a * b,
        Op::Rcp => 1.0 / a,
        Op::Fpext => a,
        _ => return None,
    };
    (!number.is_nan()).then(|| to.float_bits(number))
}
