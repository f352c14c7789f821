//! The questions that generated matchers ask about values, the predicates of `isa-defs/rules` included.

use super::known_bits;
use super::uniformity::is_plainly_uniform;
use crate::ir::{Argument, ArgumentKind, Flags, Function, Input, Op, Value};
use crate::tables::Platform;

/// Bounds the work of asking about each link of a chain of conditions.
const LONGEST_CHAIN: usize = 8;

pub(crate) trait Matcher {
    fn function(&self) -> &Function;
    fn platform(&self) -> Platform;

    /// The operation of an operand, or one that no pattern names if a rule may not look into it.
    fn visible_op(&self, value: Value) -> Op;

    /// Whether folding `value` into its user makes it unnecessary.
    fn is_used_once(&self, value: Value) -> bool;

    #[inline]
    fn has_type(&self, value: Value, scalars: u16) -> bool {
        scalars >> self.function()[value].ty.scalar as u16 & 1 != 0
    }

    fn has_flags(&self, value: Value, flags: Flags) -> bool {
        self.function()[value].flags.contains(flags)
    }

    #[inline]
    fn is_constant(&self, value: Value) -> bool {
        self.function()[value].op == Op::Constant
    }

    fn is_within(&self, value: Value, low: i64, high: i64) -> bool {
        let node = &self.function()[value];
        node.op == Op::Constant && (low..=high).contains(&node.ty.scalar.signed(node.immediate))
    }

    fn is_integer(&self, value: Value, bits: u64) -> bool {
        let node = &self.function()[value];
        node.op == Op::Constant && node.immediate == bits & node.ty.scalar.mask()
    }

    fn is_float(&self, value: Value, number: f64) -> bool {
        let node = &self.function()[value];
        node.op == Op::Constant && node.immediate == node.ty.scalar.float_bits(number)
    }

    fn power_of_two(&self, value: Value) -> bool {
        self.function().constant_bits(value).is_some_and(u64::is_power_of_two)
    }

    fn even_constant(&self, value: Value) -> bool {
        self.function().constant_bits(value).is_some_and(|bits| bits.is_multiple_of(2))
    }

    fn nonnegative(&self, value: Value) -> bool {
        known_bits::is_nonnegative(self.function(), value)
    }

    fn below_2_16(&self, value: Value) -> bool {
        known_bits::significant(self.function(), value) <= 16
    }

    fn below_2_32(&self, value: Value) -> bool {
        known_bits::significant(self.function(), value) <= 32
    }

    /// Until the selector runs, no value is taken to be uniform.
    fn is_uniform(&self, _: Value) -> bool {
        false
    }

    fn is_varying(&self, value: Value) -> bool {
        !self.is_uniform(value)
    }

    fn lone_comparison(&self, value: Value) -> bool {
        let function = self.function();
        let compares = function.operands(value).first().is_some_and(|&first| function[first].ty != function[value].ty);
        compares
            && !matches!(function[value].op, Op::Intrinsic(_))
            && self.is_used_once(value)
            && !self.is_uniform(value)
    }

    fn lone_comparisons(&self, mut value: Value) -> bool {
        for _ in 0..LONGEST_CHAIN {
            let (Op::And | Op::Or, &[a, b]) = (self.function()[value].op, self.function().operands(value)) else {
                break;
            };
            if !self.is_used_once(value) || !self.lone_comparison(a) && !self.lone_comparison(b) {
                return false;
            }
            value = if self.lone_comparison(b) { a } else { b };
        }
        self.lone_comparison(value)
    }

    fn not_zero(&self, value: Value) -> bool {
        self.function().constant_bits(value) != Some(0)
    }

    fn may_be_cube(&self, mut image: Value) -> bool {
        let function = self.function();
        while matches!(function[image].op, Op::Zext | Op::Join) {
            image = function.operand(image, 0);
        }
        let arguments = function.kernel.as_ref().map_or(&[][..], |kernel| &kernel.arguments);
        let is_image = |argument: &Argument| matches!(argument.kind, ArgumentKind::Image { .. });
        !match function[image].op {
            // An index into the binding table, which such a kernel fills with its own arguments.
            Op::Constant => arguments.iter().any(is_image),
            Op::Input => match function.inputs[function[image].immediate as usize] {
                Input::Argument { index, .. } => arguments.get(index as usize).is_some_and(is_image),
                Input::Implicit { .. } => false,
            },
            _ => false,
        }
    }

    fn is_given(&self, value: Value) -> bool {
        is_plainly_uniform(self.function(), value)
    }

    fn uniform_dword(&self, value: Value) -> bool {
        if self.is_constant(value) { self.long_constant(value) } else { self.is_uniform(value) }
    }

    fn is_scalar(&self, value: Value) -> bool {
        !self.function()[value].ty.is_vector()
    }

    fn long_constant(&self, value: Value) -> bool {
        self.is_constant(value) && !self.is_within(value, i16::MIN.into(), u16::MAX.into())
    }
}
