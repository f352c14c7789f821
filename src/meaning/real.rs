//! The primitives on reals. A double holds a number of any format exactly.

use rustc_apfloat::Round;

use super::format::Format;
use super::math_error::MathError;
use crate::tables::Approximation;

/// How one primitive rounds.
#[derive(Clone, Copy)]
pub(super) struct Unit {
    pub format: Format,
    pub round: Round,
    pub flushes: bool,
    pub error: MathError,
    pub saturates: bool,
}

macro_rules! primitives {
    ($unit:ident; $($name:ident($($operand:ident: $ty:ty),*) -> $result:ty => $value:expr;)*) => {
        // A primitive that no definition uses yet is there for new ones.
        #[allow(dead_code)]
        impl Unit {$(
            #[inline(always)]
            pub fn $name($unit, $($operand: $ty),*) -> $result {
                $value
            }
        )*}
    };
}

primitives! {
    self;
    in_format(format: Format) -> Self => Self { format, round: Round::NearestTiesToEven, flushes: false, ..self };
    rounding(round: Round) -> Self => Self { round, ..self };
    finish(bits: u64) -> f64 => self.format.widen(if self.flushes { self.format.flush(bits) } else { bits });

    sum(a: f64, b: f64) -> f64 => self.finish(self.format.sum(a, b, self.round));
    difference(a: f64, b: f64) -> f64 => self.sum(a, -b);
    product(a: f64, b: f64) -> f64 => self.finish(self.format.product(a, b, self.round));
    fused(a: f64, b: f64, c: f64) -> f64 => self.finish(self.format.fused(a, b, c, self.round));
    quotient(a: f64, b: f64) -> f64 => self.finish(self.format.quotient(a, b, self.round));
    square_root(a: f64) -> f64 => self.finish(self.format.square_root(a, self.round));
    round(a: f64) -> f64 => self.finish(self.format.narrow(a, self.round));
    convert(a: i128) -> f64 => self.finish(self.format.of_integer(a, self.round));
    encode(a: f64) -> i128 => self.format.narrow(a, self.round).into();
    decode(bits: i128) -> f64 => self.format.widen(bits as u64);
    integral(a: f64) -> f64 => match self.round {
        Round::TowardPositive => a.ceil(),
        Round::TowardNegative => a.floor(),
        Round::TowardZero => a.trunc(),
        _ => a.round_ties_even(),
    };
    negate(a: f64) -> f64 => -a;
    magnitude(a: f64) -> f64 => a.abs();
    least(a: f64, b: f64) -> f64 => if b.is_nan() || !a.is_nan() && a.total_cmp(&b).is_lt() { a } else { b };
    greatest(a: f64, b: f64) -> f64 => if b.is_nan() || !a.is_nan() && a.total_cmp(&b).is_gt() { a } else { b };
    equal(a: f64, b: f64) -> i128 => (a == b) as i128;
    less(a: f64, b: f64) -> i128 => (a < b) as i128;
    exp2(a: f64) -> f64 => a.exp2();
    log2(a: f64) -> f64 => a.log2();
    power(a: f64, b: f64) -> f64 => a.powf(b);
    sin(a: f64) -> f64 => a.sin();
    cos(a: f64) -> f64 => a.cos();
    tanh(a: f64) -> f64 => a.tanh();
    approximate(bound: Approximation, operand: f64, exact: f64) -> f64
        => self.finish(self.error.apply(bound, self.format, operand, exact));
    approximates() -> i128 => (self.error != MathError::Least) as i128;
    saturates() -> i128 => self.saturates as i128;
}
