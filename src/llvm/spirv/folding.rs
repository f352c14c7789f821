//! The constants that are computed from specialization constants.

use rspirv::spirv::Op;

use super::types::{Kind, Value, signed};

/// The result of `OpSpecConstantOp` on integers, which may be the length of an array or a size of a kernel.
pub(super) fn folded(op: Op, operands: &[Value]) -> Option<u64> {
    use Op::*;
    let number = |value: &Value| {
        let Kind::Int(width) = value.ty.kind else { return None };
        value.bits.map(|bits| (bits, signed(bits, width)))
    };
    let ((a, signed_a), (b, signed_b)) = (number(operands.first()?)?, number(operands.last()?)?);
    // SPIR-V leaves the result of a division by zero open.
    let signed_remainder = signed_a.checked_rem(signed_b).unwrap_or(0);
    Some(match op {
        UConvert => a,
        SConvert => signed_a as u64,
        SNegate => a.wrapping_neg(),
        Not | LogicalNot => !a,
        IAdd => a.wrapping_add(b),
        ISub => a.wrapping_sub(b),
        IMul => a.wrapping_mul(b),
        UDiv => a.checked_div(b).unwrap_or(0),
        UMod => a.checked_rem(b).unwrap_or(0),
        SDiv => signed_a.checked_div(signed_b).unwrap_or(0) as u64,
        SMod if signed_remainder != 0 && signed_remainder ^ signed_b < 0 => (signed_remainder + signed_b) as u64,
        SRem | SMod => signed_remainder as u64,
        ShiftLeftLogical => a.wrapping_shl(b as u32),
        ShiftRightLogical => a.wrapping_shr(b as u32),
        ShiftRightArithmetic => signed_a.wrapping_shr(b as u32) as u64,
        BitwiseAnd | LogicalAnd => a & b,
        BitwiseOr | LogicalOr => a | b,
        BitwiseXor => a ^ b,
        IEqual | LogicalEqual => (a == b).into(),
        INotEqual | LogicalNotEqual => (a != b).into(),
        ULessThan => (a < b).into(),
        ULessThanEqual => (a <= b).into(),
        UGreaterThan => (a > b).into(),
        UGreaterThanEqual => (a >= b).into(),
        SLessThan => (signed_a < signed_b).into(),
        SLessThanEqual => (signed_a <= signed_b).into(),
        SGreaterThan => (signed_a > signed_b).into(),
        SGreaterThanEqual => (signed_a >= signed_b).into(),
        _ => return None,
    })
}
