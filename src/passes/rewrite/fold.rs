//! The value of an operation on constants.

use smallvec::SmallVec;

use crate::ir::{Function, Value};
use crate::meaning::Computation;

/// The bits of `value`, if all its operands are constants and its meaning makes its result certain.
#[inline(never)]
pub(super) fn evaluate(function: &Function, value: Value) -> Option<u64> {
    let (node, operands) = (&function[value], function.operands(value));
    if node.ty.is_vector() || operands.iter().any(|&operand| function.constant_bits(operand).is_none()) {
        return None;
    }
    let types: SmallVec<[_; 8]> = operands.iter().map(|&operand| function[operand].ty.scalar).collect();
    let computation = Computation::of_operation(node.op, node.ty.scalar, &types).filter(|it| it.is_folded)?;
    let bits = computation.evaluate(operands.iter().filter_map(|&operand| function.constant_bits(operand)))?;
    // Which NaN an instruction makes is the hardware's choice.
    let is_nan = computation.gives_real() && node.ty.scalar.is_float() && node.ty.scalar.float(bits).is_nan();
    (!is_nan).then_some(bits)
}
