//! The math unit, whose results are only near the exact ones.

use std::hash::BuildHasher;

use rustc_apfloat::Round;

use super::format::Format;
use crate::tables::Approximation;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum MathError {
    /// The nearest value.
    #[default]
    Least,
    /// As far above the exact value as the instruction's bound allows.
    Above,
    /// As far below it.
    Below,
    /// One of those two, by a hash of the instruction and its operand.
    Mixed,
}

impl MathError {
    /// What the instruction gives for `operand`, where the true result is `exact`.
    pub(super) fn apply(self, kind: Approximation, format: Format, operand: f64, exact: f64) -> u64 {
        let nearest = format.narrow(exact, Round::NearestTiesToEven);
        let is_special = |value: f64| value == 0.0 || !value.is_finite();
        let is_above = match self {
            Self::Least => return nearest,
            _ if is_special(operand) || is_special(format.widen(nearest)) => return nearest,
            Self::Above => true,
            Self::Below => false,
            Self::Mixed => rustc_hash::FxBuildHasher.hash_one((kind, operand.to_bits())).count_ones().is_multiple_of(2),
        };
        // At a power of two, the unit is the smaller of its two steps.
        let below = format.narrow(exact.abs().next_down(), Round::TowardZero);
        let below = if format.widen(below + 1).is_finite() { below } else { below - 1 };
        let step = format.widen(below + 1) - format.widen(below);
        let billionths = f64::max(f64::from(kind.relative()) * exact.abs(), kind.absolute().into());
        let bound = f64::max(f64::from(kind.ulps()) * step, billionths * 1e-9);
        let (limit, back) =
            if is_above { (exact + bound, Round::TowardNegative) } else { (exact - bound, Round::TowardPositive) };
        let keeps_sign = kind.absolute() > 0 || limit * exact.signum() > 0.0;
        let bits = format.narrow(if keeps_sign { limit } else { 0f64.copysign(exact) }, back);
        if format.widen(bits).is_finite() { bits } else { nearest }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_lie_at_the_bounds() {
        let both = |kind, operand: f64, exact: f64| {
            [MathError::Below, MathError::Above]
                .map(|error| f32::from_bits(error.apply(kind, Format::Single, operand, exact) as u32))
        };
        assert_eq!(both(Approximation::Inv, 3.0, 1.0 / 3.0), [(1f32 / 3.0).next_down(), 1.0 / 3.0]);
        assert_eq!(both(Approximation::Sqrt, 9.0, 3.0), [3f32.next_down(), 3f32.next_up()]);
        assert_eq!(both(Approximation::Inv, -1.0, -1.0), [-1.0, (-1f32).next_up()]);
        let [low, high] = both(Approximation::Exp, 0.5, 2f64.sqrt());
        assert_eq!(high.to_bits() - low.to_bits(), 5);
        let [low, high] = both(Approximation::Sin, 1e-5, 1e-5);
        assert!((low + 0.00079).abs() < 1e-9 && (high - 0.00081).abs() < 1e-9);
    }
}
