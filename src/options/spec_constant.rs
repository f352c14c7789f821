//! The values that the user gives to SPIR-V's specialization constants.

use std::str::FromStr;

/// The value of one of SPIR-V's specialization constants.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum SpecConstant {
    /// For an integer that it fits, with or without a sign; for a float; or 0 or 1 for a truth value.
    Integer(i128),
    /// For a float of any width, to which it is rounded.
    Float(f64),
    /// The bits of a constant of any type, as `clSetProgramSpecializationConstant` takes them.
    Bits(u64),
}

impl FromStr for SpecConstant {
    type Err = String;

    /// Reads a decimal number, `true`, `false`, or bits in hexadecimal after `0x`.
    fn from_str(text: &str) -> Result<Self, String> {
        let value = match text.strip_prefix("0x").or(text.strip_prefix("0X")) {
            Some(digits) => u64::from_str_radix(digits, 16).ok().map(Self::Bits),
            None => (text.parse().ok().or(text.parse::<bool>().ok().map(i128::from)).map(Self::Integer))
                .or(text.parse().ok().map(Self::Float)),
        };
        value.ok_or_else(|| format!("`{text}` is no number, and neither `true` nor `false`"))
    }
}

impl SpecConstant {
    /// Nothing if it does not fit the type.
    pub(crate) fn bits(self, width: u32, is_float: bool) -> Option<u64> {
        match (self, is_float) {
            (Self::Bits(bits), _) if width == 1 => Some((bits != 0).into()),
            (Self::Bits(bits), _) => {
                // A negative number may come with its sign extended.
                (bits.unbounded_shr(width) == 0 || bits as i64 >> (width - 1) == -1)
                    .then_some(bits << (64 - width) >> (64 - width))
            }
            (Self::Integer(value), false) => {
                let least = if width == 1 { 0 } else { -1 << (width - 1) };
                (least..1 << width).contains(&value).then_some(value as u64)
            }
            (Self::Integer(value), true) => Self::Float(value as f64).bits(width, true),
            (Self::Float(value), true) => {
                let (single, half) = (value as f32, half::f16::from_f64(value));
                let (bits, is_finite) = match width {
                    16 => (half.to_bits().into(), half.is_finite()),
                    32 => (single.to_bits().into(), single.is_finite()),
                    _ => (value.to_bits(), value.is_finite()),
                };
                (is_finite == value.is_finite()).then_some(bits)
            }
            (Self::Float(_), false) => None,
        }
    }
}
