//! The floating-point modes of a thread.

use rustc_apfloat::Round;

use super::format::Format;

/// The value of `cr0`.
#[derive(Clone, Copy)]
pub(crate) struct Mode(pub u32);

impl Mode {
    /// Rounds to nearest and keeps denormals, as the IR does.
    pub const IEEE: Self = Self(0x4c0);

    #[inline]
    pub fn rounding(self) -> Round {
        [Round::NearestTiesToEven, Round::TowardPositive, Round::TowardNegative, Round::TowardZero]
            [(self.0 >> 4 & 3) as usize]
    }

    #[inline]
    pub fn keeps_denormals(self, format: Format) -> bool {
        let bit = match format {
            Format::Double => 6,
            Format::Single | Format::BFloat => 7,
            Format::Half => 10,
        };
        self.0 >> bit & 1 == 1
    }

    /// Conversion to an integer truncates, unless bit 12 makes it follow the rounding mode.
    pub fn to_integral(self, value: f64) -> f64 {
        match self.rounding() {
            _ if self.0 >> 12 & 1 == 0 => value,
            Round::TowardPositive => value.ceil(),
            Round::TowardNegative => value.floor(),
            Round::TowardZero => value,
            _ => value.round_ties_even(),
        }
    }
}
