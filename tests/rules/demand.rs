//! How close a result must be, and for which operands.

use xegen::internals::harness::{ElementType, Tolerance};
use xegen::internals::ir::{Flags, Op, Scalar};
use xegen::internals::tables::{Intrinsic, Mark};

use crate::sample::Expression;
use crate::values::Floats;

pub(super) struct Demand {
    pub floats: Floats,
    ulps: u64,
    ignores_zero_sign: bool,
    /// The bits of the result that are defined.
    mask: u64,
}

impl Demand {
    pub fn of(expression: &Expression) -> Self {
        let any = |test: &dyn Fn(Op, Flags) -> bool| expression.operations().any(|(op, flags)| test(op, flags));
        let rough = any(&|op, flags| {
            op.is(Mark::Approximate) || op == Op::Intrinsic(Intrinsic::Rsq) || flags.contains(Flags::NATIVE)
        });
        let fuses = any(&|_, flags| flags.contains(Flags::CONTRACT));
        Self {
            floats: if rough {
                Floats::Moderate
            } else if fuses {
                Floats::Exact
            } else {
                Floats::All
            },
            ulps: if rough || any(&|_, flags| flags.contains(Flags::RELAXED)) { 3 } else { 0 },
            ignores_zero_sign: any(&|op, flags| {
                matches!(op, Op::Fmin | Op::Fmax | Op::Saturate | Op::Intrinsic(Intrinsic::Fsat))
                    || flags.contains(Flags::NSZ)
            }),
            mask: if expression.operations().last().is_some_and(|(op, _)| op == Op::Widen) {
                0xff
            } else {
                expression.result().mask()
            },
        }
    }

    pub fn accepts(&self, ty: Scalar, expected: u64, actual: u64) -> bool {
        let float = match ty {
            Scalar::F16 => ElementType::Half,
            Scalar::F32 => ElementType::Float,
            Scalar::F64 => ElementType::Double,
            _ => return (expected ^ actual) & self.mask == 0 && actual <= ty.mask(),
        };
        let wrong_zero = ty.float(expected) == 0.0 && ty.float(actual) == 0.0 && expected != actual;
        float.matches(expected, actual, Tolerance::Ulps(self.ulps)) && (self.ignores_zero_sign || !wrong_zero)
    }
}
