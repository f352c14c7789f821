//! A cheap bound on the size of an integer, from the few operations above it.

use crate::ir::{AddressSpace, ArgumentKind, Function, Input, Op, Value};

const DEPTH: u32 = 4;
/// A generous bound on the size of local memory.
const LOCAL_ADDRESS_BITS: u32 = 24;

/// How many low bits of `value` may be set.
pub(crate) fn significant(function: &Function, value: Value) -> u32 {
    bound(function, value, DEPTH)
}

pub(crate) fn is_nonnegative(function: &Function, value: Value) -> bool {
    significant(function, value) < function[value].ty.scalar.bits()
}

fn is_local_pointer(function: &Function, input: u64) -> bool {
    let (Input::Argument { index, .. }, Some(kernel)) = (function.inputs[input as usize], &function.kernel) else {
        return false;
    };
    matches!(kernel.arguments[index as usize].kind, ArgumentKind::Pointer { space: AddressSpace::Local, .. })
}

fn bound(function: &Function, value: Value, depth: u32) -> u32 {
    let node = &function[value];
    let width = node.ty.scalar.bits();
    let of = |index| bound(function, function.operand(value, index), depth - 1);
    let count = || function.constant_bits(function.operand(value, 1)).map(|count| count.min(64) as u32);
    let bits = match node.op {
        Op::Constant => u64::BITS - node.immediate.leading_zeros(),
        Op::Input if is_local_pointer(function, node.immediate) => LOCAL_ADDRESS_BITS,
        _ if depth == 0 => width,
        Op::Zext | Op::Udiv => of(0),
        Op::Part if count() == Some(0) => of(0),
        Op::And | Op::Umin | Op::Urem => of(0).min(of(1)),
        Op::Or | Op::Xor | Op::Umax => of(0).max(of(1)),
        Op::Select => of(1).max(of(2)),
        Op::Add => of(0).max(of(1)) + 1,
        Op::Mul | Op::UmulWide => of(0) + of(1),
        Op::Shl => count().map_or(width, |count| of(0) + count),
        Op::Lshr => of(0).saturating_sub(count().unwrap_or(0)),
        Op::Ctlz | Op::Cttz | Op::Ctpop | Op::SimdWidth => 7,
        Op::LaneId => 5,
        _ => width,
    };
    bits.min(width)
}
