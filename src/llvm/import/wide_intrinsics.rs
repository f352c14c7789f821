//! LLVM's intrinsics on integers of more than 64 bits, and conversions between those and floats.

use smallvec::smallvec;

use super::refusal::{Step, refuse};
use super::state::Importer;
use super::types::{Parts, limbs, low_mask, mantissa_bits};
use crate::ir::{Op, Type, Value};
use crate::llvm::api::Val;
use crate::tables::LlvmIntrinsic;

/// The result of an operation that may not fit its type.
struct Checked {
    wrapped: Parts,
    overflows: Value,
    is_negative: Value,
}

impl Importer<'_, '_> {
    /// The limbs of each element of an integer or a vector.
    fn wide_elements(&mut self, source: Val) -> Step<Vec<Parts>> {
        let count = source.ty().element_bits().div_ceil(64).max(1) as usize;
        Ok(self.parts(source)?.chunks(count).map(Parts::from_slice).collect())
    }

    pub(super) fn wide_intrinsic(&mut self, source: Val, intrinsic: LlvmIntrinsic, bits: u32) -> Step {
        use LlvmIntrinsic::*;
        let operands = source.arguments().map(|argument| self.wide_elements(argument)).collect::<Step<Vec<_>>>()?;
        let (mut parts, mut overflows) = (Parts::new(), Parts::new());
        for (element, a) in operands[0].iter().enumerate() {
            let operand = |index: usize| &operands[index][element][..];
            let result = match intrinsic {
                BitCount(Op::Abs) => self.magnitude(a, bits).0,
                BitCount(op @ (Op::Bswap | Op::Bitreverse)) => self.wide_reverse(op, a, bits)?,
                BitCount(op) => {
                    let count = self.wide_count(op, a, bits);
                    self.change_width(&[count], 64, bits, false)
                }
                Funnel(op) => self.wide_funnel(op, [a, operand(1), operand(2)], bits)?,
                Saturating(op) => {
                    let signed = matches!(op, Op::SaddSat | Op::SsubSat);
                    let op = if matches!(op, Op::UaddSat | Op::SaddSat) { Op::Add } else { Op::Sub };
                    let checked = self.checked(op, signed, [a, operand(1)], bits)?;
                    self.clamp(checked, bits, signed)
                }
                SaturatingShift(signed) => {
                    let checked = self.checked(Op::Shl, signed, [a, operand(1)], bits)?;
                    self.clamp(checked, bits, signed)
                }
                Overflow(op, signed) => {
                    let checked = self.checked(op, signed, [a, operand(1)], bits)?;
                    overflows.push(checked.overflows);
                    checked.wrapped
                }
                ThreeWay(signed) => {
                    let below = if signed { Op::Slt } else { Op::Ult };
                    let [less, greater] = [(&a[..], operand(1)), (operand(1), a)].map(|(a, b)| {
                        let holds = match bits {
                            ..=64 => self.compare_narrow(below, a[0], b[0], bits),
                            _ => self.wide_compare(below, a, b, bits),
                        };
                        self.resize(holds, Type::I32, false)
                    });
                    let order = self.apply(Op::Sub, greater, less);
                    self.change_width(&[order], 32, source.ty().element_bits(), true)
                }
                Reduction(_) if element == 0 => a.clone(),
                Reduction(op) => self.wide_binary(op, &std::mem::take(&mut parts), a, bits)?,
                _ => return refuse(format!("`{}`", source.callee().name())),
            };
            parts.extend(result);
        }
        parts.extend(overflows);
        self.define(source, &parts);
        Ok(())
    }

    /// The absolute value, and whether the number is negative.
    fn magnitude(&mut self, a: &[Value], bits: u32) -> (Parts, Value) {
        let is_negative = self.is_negative(a, bits);
        (self.negate_if(is_negative, a, bits), is_negative)
    }

    fn wide_reverse(&mut self, op: Op, a: &[Value], bits: u32) -> Step<Parts> {
        let reversed: Parts = a.iter().rev().map(|&limb| self.emit(op, Type::I64, &[limb])).collect();
        let padded = bits.next_multiple_of(64);
        let unused = self.constant(Type::I64, (padded - bits).into());
        self.wide_binary(Op::Lshr, &reversed, &[unused], padded)
    }

    /// The ones, the leading zeros or the trailing zeros, as one limb.
    fn wide_count(&mut self, op: Op, a: &[Value], bits: u32) -> Value {
        let mut pieces: Vec<_> = a.iter().zip(limbs(bits)).map(|(&limb, (_, width))| (limb, width)).collect();
        // The limb where the count starts comes last, and overrides the others unless it is zero.
        if op == Op::Cttz {
            pieces.reverse();
        }
        let zero = self.constant(Type::I64, 0);
        pieces.into_iter().fold(zero, |beyond, (limb, width)| {
            let own = self.count_bits(op, limb, width);
            let own = self.resize(own, Type::I64, false);
            let total = self.apply(Op::Add, own, beyond);
            if op == Op::Ctpop {
                return total;
            }
            let is_zero = self.test_constant(Op::Ieq, limb, 0);
            self.select(is_zero, total, own)
        })
    }

    fn wide_funnel(&mut self, op: Op, [high, low, count]: [&[Value]; 3], bits: u32) -> Step<Parts> {
        let mut both = self.change_width(high, bits, 2 * bits, false);
        let width = self.constant(Type::I64, bits.into());
        both = self.wide_binary(Op::Shl, &both, &[width], 2 * bits)?;
        both.iter_mut().zip(low).for_each(|(own, &low)| *own = self.apply(Op::Or, *own, low));
        let mut down = self.small_remainder(count, bits.into());
        if op == Op::Fshl {
            down = match self.function.constant_bits(down) {
                Some(up) => self.constant(Type::I64, u64::from(bits) - up),
                None => self.apply(Op::Sub, width, down),
            };
        }
        let shifted = self.wide_binary(Op::Lshr, &both, &[down], 2 * bits)?;
        Ok(self.change_width(&shifted, 2 * bits, bits, false))
    }

    /// The remainder by a divisor of at most 32 bits, as one limb.
    fn small_remainder(&mut self, a: &[Value], divisor: u64) -> Value {
        let base = (u64::MAX % divisor + 1) % divisor;
        let known =
            |rest: u64, &limb: &Value| Some((rest * base + self.function.constant_bits(limb)? % divisor) % divisor);
        if let Some(rest) = a.iter().rev().try_fold(0, known) {
            return self.constant(Type::I64, rest);
        }
        let zero = self.constant(Type::I64, 0);
        a.iter().rev().fold(zero, |rest, &limb| {
            let (carried, own) =
                (self.apply_constant(Op::Mul, rest, base), self.apply_constant(Op::Urem, limb, divisor));
            let sum = self.apply(Op::Add, carried, own);
            self.apply_constant(Op::Urem, sum, divisor)
        })
    }

    /// Computes at a width that holds every result.
    fn checked(&mut self, op: Op, signed: bool, operands: [&[Value]; 2], bits: u32) -> Step<Checked> {
        let roomy = if matches!(op, Op::Add | Op::Sub) { bits + 1 } else { 2 * bits }.max(128);
        let [a, b] = operands.map(|operand| self.change_width(operand, bits, roomy, signed));
        let exact = self.wide_binary(op, &a, &b, roomy)?;
        let wrapped = self.change_width(&exact, roomy, bits, false);
        let back = self.change_width(&wrapped, bits, roomy, signed);
        let is_negative =
            if signed || op == Op::Sub { self.is_negative(&exact, roomy) } else { self.constant(Type::I1, 0) };
        Ok(Checked { wrapped, overflows: self.wide_compare(Op::Ine, &back, &exact, roomy), is_negative })
    }

    /// The nearest number that fits.
    fn clamp(&mut self, checked: Checked, bits: u32, signed: bool) -> Parts {
        let top = checked.wrapped.len() - 1;
        let bound = |(n, (ty, width)): (usize, (Type, u32))| {
            let most = low_mask(width) >> u32::from(signed && n == top);
            let [least, most] = [low_mask(width) ^ most, most].map(|limb| self.constant(ty, limb));
            self.select(checked.is_negative, least, most)
        };
        let bound: Parts = limbs(bits).enumerate().map(bound).collect();
        self.select_all(checked.overflows, &bound, &checked.wrapped)
    }

    pub(super) fn wide_to_float(&mut self, source: Val, signed: bool) -> Step {
        let (bits, ty) = (source.operand(0).ty().element_bits(), self.typing.scalar(source.ty().element())?);
        let mut parts = Parts::new();
        for a in self.wide_elements(source.operand(0))? {
            let (a, is_negative) = if signed { self.magnitude(&a, bits) } else { (a, self.constant(Type::I1, 0)) };
            let (leading, trailing) = (self.wide_count(Op::Ctlz, &a, bits), self.wide_count(Op::Cttz, &a, bits));
            let beyond = self.constant(Type::I64, (bits - 64).into());
            let dropped = self.apply(Op::UsubSat, beyond, leading);
            let kept = self.wide_binary(Op::Lshr, &a, &[dropped], bits)?[0];
            // The lowest bit stands for all that are dropped, so that only the conversion rounds.
            let is_inexact = self.test(Op::Ult, trailing, dropped);
            let sticky = self.resize(is_inexact, Type::I64, false);
            let kept = self.apply(Op::Or, kept, sticky);
            let rounded = self.emit(Op::Uitofp, ty, &[kept]);
            let scaled = self.ldexp(rounded, dropped);
            let negated = self.emit(Op::Fneg, ty, &[scaled]);
            parts.push(self.select(is_negative, negated, scaled));
        }
        self.define(source, &parts);
        Ok(())
    }

    /// Truncates and saturates, and gives zero for NaN.
    pub(super) fn float_to_wide(&mut self, source: Val, signed: bool) -> Step {
        let (bits, mut parts) = (source.ty().element_bits(), Parts::new());
        for value in self.parts(source.operand(0))? {
            let value = self.widen_bfloat(value);
            let (width, mantissa) = (self.ty(value).scalar.bits(), mantissa_bits(self.ty(value)));
            let (word, infinite) = (self.as_bits(value), low_mask(width - mantissa - 1));
            let is_negative = self.test_constant(Op::Slt, word, 0);
            let word = self.resize(word, Type::I64, false);
            let (fraction, upper) =
                (self.keep_low(word, mantissa), self.apply_constant(Op::Lshr, word, mantissa.into()));
            let (digits, biased) =
                (self.apply_constant(Op::Or, fraction, 1 << mantissa), self.apply_constant(Op::And, upper, infinite));
            let exponent = self.apply_constant(Op::Sub, biased, infinite / 2);

            let roomy = bits + mantissa;
            let digits = self.change_width(&[digits], 64, roomy, false);
            let (raised, point) =
                (self.wide_binary(Op::Shl, &digits, &[exponent], roomy)?, self.constant(Type::I64, mantissa.into()));
            let whole = self.wide_binary(Op::Lshr, &raised, &[point], roomy)?;
            let whole = self.change_width(&whole, roomy, bits, false);
            let wrapped = self.negate_if(is_negative, &whole, bits);
            let too_large = (u64::from(bits) - u64::from(signed)).min(infinite - infinite / 2);
            let mut overflows = self.test_constant(Op::Sge, exponent, too_large);
            if !signed {
                overflows = self.apply(Op::Or, overflows, is_negative);
            }
            let clamped = self.clamp(Checked { wrapped, overflows, is_negative }, bits, signed);
            let (is_fraction, is_nan) = (self.test_constant(Op::Slt, exponent, 0), self.test(Op::Funo, value, value));
            let is_zero = self.apply(Op::Or, is_fraction, is_nan);
            let zeros: Parts = smallvec![self.constant(Type::I64, 0); clamped.len()];
            parts.extend(self.select_all(is_zero, &zeros, &clamped));
        }
        self.define(source, &parts);
        Ok(())
    }
}
