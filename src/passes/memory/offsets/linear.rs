//! An address as a sum of multiples of values, seen through the extensions of sums that do not wrap.

use smallvec::SmallVec;

use crate::ir::{Flags, Function, Op, Scalar, Value};

const DEPTH: u32 = 8;
const MOST_TERMS: usize = 6;

/// How a narrower value counts in the address.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Extension {
    None,
    Sign,
    Zero,
}

/// A value and its factor.
pub(super) type Term = (Value, Extension, u64);
pub(super) type Terms = SmallVec<[Term; MOST_TERMS]>;

/// In arithmetic that wraps at 64 bits.
#[derive(Default)]
pub(super) struct Linear {
    pub terms: Terms,
    pub constant: u64,
}

impl Linear {
    pub fn of(function: &Function, address: Value) -> Self {
        let mut sum = Self::default();
        sum.add(function, address, Extension::None, 1, DEPTH);
        sum.terms.sort_unstable();
        sum
    }

    fn add(&mut self, function: &Function, value: Value, extension: Extension, factor: u64, depth: u32) {
        let node = &function[value];
        let extended =
            |scalar: Scalar, bits| if extension == Extension::Sign { scalar.signed(bits) as u64 } else { bits };
        let constant = |value| function.constant_bits(value);
        let is_exact = match extension {
            Extension::None => true,
            Extension::Sign => node.flags.contains(Flags::NSW),
            Extension::Zero => node.flags.contains(Flags::NUW),
        };
        match (node.op, function.operands(value)) {
            (Op::Constant, _) => {
                self.constant =
                    self.constant.wrapping_add(factor.wrapping_mul(extended(node.ty.scalar, node.immediate)));
            }
            _ if depth == 0 || self.terms.len() >= MOST_TERMS - 1 => self.terms.push((value, extension, factor)),
            (Op::Add | Op::Sub, &[a, b]) if is_exact => {
                self.add(function, a, extension, factor, depth - 1);
                self.add(
                    function,
                    b,
                    extension,
                    if node.op == Op::Add { factor } else { factor.wrapping_neg() },
                    depth - 1,
                );
            }
            (Op::Or, &[a, b]) if node.flags.contains(Flags::NUW) => {
                [a, b].into_iter().for_each(|term| self.add(function, term, extension, factor, depth - 1));
            }
            (Op::Mul, &[a, b]) if is_exact && let Some(bits) = constant(b) => {
                self.add(function, a, extension, factor.wrapping_mul(extended(node.ty.scalar, bits)), depth - 1);
            }
            (Op::Shl, &[a, b])
                if is_exact && let Some(count) = constant(b).filter(|&it| it < node.ty.scalar.bits().into()) =>
            {
                self.add(function, a, extension, factor << count, depth - 1);
            }
            (Op::Sext, &[a]) if extension != Extension::Zero => {
                self.add(function, a, Extension::Sign, factor, depth - 1)
            }
            // Of what is not negative, the two extensions are one.
            (Op::Zext, &[a]) if node.flags.contains(Flags::NUW) => {
                self.add(function, a, Extension::Sign, factor, depth - 1)
            }
            (Op::Zext, &[a]) => self.add(function, a, Extension::Zero, factor, depth - 1),
            _ => self.terms.push((value, extension, factor)),
        }
    }
}
