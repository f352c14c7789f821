//! The floating-point formats, and arithmetic that rounds to one of them once.

use half::{bf16, f16};
use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single};
use rustc_apfloat::{Float, FloatConvert, Round, Status, StatusAnd};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Half,
    BFloat,
    Single,
    Double,
}

impl Format {
    fn widths(self) -> (u32, u32) {
        match self {
            Self::Half => (5, 10),
            Self::BFloat => (8, 7),
            Self::Single => (8, 23),
            Self::Double => (11, 52),
        }
    }

    pub fn sign(self) -> u64 {
        let (exponent, fraction) = self.widths();
        1 << (exponent + fraction)
    }

    /// Replaces a denormal with a zero of its sign.
    #[inline(always)]
    pub fn flush(self, bits: u64) -> u64 {
        if (bits & (self.sign() - 1)) >> self.widths().1 == 0 { bits & self.sign() } else { bits }
    }

    /// Exact: every format fits in a double.
    #[inline(always)]
    pub fn widen(self, bits: u64) -> f64 {
        match self {
            Self::Half => f16::from_bits(bits as u16).to_f64(),
            Self::BFloat => bf16::from_bits(bits as u16).to_f64(),
            Self::Single => f32::from_bits(bits as u32).into(),
            Self::Double => f64::from_bits(bits),
        }
    }

    #[inline(always)]
    pub fn narrow(self, value: f64, round: Round) -> u64 {
        match (self, round) {
            (Self::Double, _) => value.to_bits(),
            (Self::Single, _) if round == Round::NearestTiesToEven || is_single(value) => {
                (value as f32).to_bits().into()
            }
            (Self::Half, _) if f16::from_f64(value).to_f64() == value => f16::from_f64(value).to_bits().into(),
            _ => self.round(quad(value), round),
        }
    }

    pub fn of_integer(self, value: i128, round: Round) -> u64 {
        match i32::try_from(value) {
            Ok(small) => self.narrow(small.into(), round),
            Err(_) => self.round(Quad::from_i128(value).value, round),
        }
    }

    /// `a * b + c`, rounded once.
    #[inline(always)]
    pub fn fused(self, a: f64, b: f64, c: f64, round: Round) -> u64 {
        match (self, round) {
            (Self::Double, Round::NearestTiesToEven) => a.mul_add(b, c).to_bits(),
            (Self::Single, Round::NearestTiesToEven) if is_single(a) && is_single(b) && is_single(c) => {
                (a as f32).mul_add(b as f32, c as f32).to_bits().into()
            }
            _ => self.round_once(round, |round| quad(a).mul_add_r(quad(b), quad(c), round)),
        }
    }

    /// Whether the host's own sum or product of doubles, rounded again, is right. That is harmless for singles.
    #[inline(always)]
    fn is_native(self, a: f64, b: f64, round: Round) -> bool {
        round == Round::NearestTiesToEven
            && (self == Self::Double || self == Self::Single && is_single(a) && is_single(b))
    }

    #[inline(always)]
    pub fn sum(self, a: f64, b: f64, round: Round) -> u64 {
        if self.is_native(a, b, round) { self.narrow(a + b, round) } else { self.fused(a, 1.0, b, round) }
    }

    #[inline(always)]
    pub fn product(self, a: f64, b: f64, round: Round) -> u64 {
        if self.is_native(a, b, round) {
            return self.narrow(a * b, round);
        }
        // Adding this zero changes nothing, not even the sign of a zero product.
        self.fused(a, b, if round == Round::TowardNegative { 0.0 } else { -0.0 }, round)
    }

    pub fn quotient(self, a: f64, b: f64, round: Round) -> u64 {
        match round {
            // A double has more than twice the digits of the narrower formats, so rounding twice is harmless.
            Round::NearestTiesToEven => self.narrow(a / b, round),
            _ => self.round_once(round, |round| quad(a).div_r(quad(b), round)),
        }
    }

    pub fn square_root(self, a: f64, round: Round) -> u64 {
        let nearest = self.narrow(a.sqrt(), Round::NearestTiesToEven);
        if round == Round::NearestTiesToEven || !(a > 0.0 && a.is_finite()) {
            return nearest;
        }
        let root = quad(self.widen(nearest));
        let square = (root * root).value;
        match round {
            Round::TowardPositive => nearest + u64::from(square < quad(a)),
            _ => nearest - u64::from(square > quad(a)),
        }
    }

    /// Computes in quadruple precision and rounds to odd there, which keeps the second rounding exact.
    fn round_once(self, round: Round, compute: impl Fn(Round) -> StatusAnd<Quad>) -> u64 {
        let truncated = compute(Round::TowardZero);
        let value = if truncated.status.contains(Status::INEXACT) {
            Quad::from_bits(truncated.value.to_bits() | 1)
        } else if truncated.value.is_zero() {
            compute(round).value
        } else {
            truncated.value
        };
        self.round(value, round)
    }

    fn round(self, value: Quad, round: Round) -> u64 {
        fn to<T: Float>(value: Quad, round: Round) -> u64
        where
            Quad: FloatConvert<T>,
        {
            value.convert_r(round, &mut false).value.to_bits() as u64
        }
        match self {
            Self::Half => to::<Half>(value, round),
            Self::BFloat => to::<BFloat>(value, round),
            Self::Single => to::<Single>(value, round),
            Self::Double => to::<Double>(value, round),
        }
    }
}

#[inline(always)]
fn is_single(value: f64) -> bool {
    f64::from(value as f32) == value || value.is_nan()
}

fn quad(value: f64) -> Quad {
    Double::from_bits(value.to_bits().into()).convert(&mut false).value
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tiny_addend_moves_a_directed_sum_by_one_place() {
        let one = 1f64.to_bits();
        assert_eq!(Format::Double.fused(1.0, 1.0, 1e-300, Round::TowardPositive), one + 1);
        assert_eq!(Format::Double.fused(1.0, 1.0, -1e-300, Round::TowardZero), one - 1);
        assert_eq!(Format::Single.fused(1.0, 1.0, 1e-40, Round::TowardNegative), 0x3f80_0000);
        assert_eq!(Format::Single.fused(1.0, 1.0, -1.0, Round::TowardNegative), 0x8000_0000);
    }

    #[test]
    fn narrowing_rounds_once() {
        let above_a_tie = 1.0 + 2f64.powi(-11) + 2f64.powi(-50);
        assert_eq!(Format::Half.narrow(above_a_tie, Round::NearestTiesToEven), 0x3c01);
        assert_eq!(Format::Half.narrow(1e9, Round::TowardZero), 0x7bff);
        assert_eq!(Format::Single.of_integer((1 << 60) + (1 << 36) + 1, Round::NearestTiesToEven), 0x5d80_0001);
    }

    #[test]
    fn directed_square_roots_bracket_the_root() {
        assert_eq!(Format::Single.square_root(2.0, Round::TowardZero), 0x3fb5_04f3);
        assert_eq!(Format::Single.square_root(2.0, Round::TowardPositive), 0x3fb5_04f4);
        assert_eq!(Format::Single.square_root(4.0, Round::TowardPositive), 0x4000_0000);
    }
}
