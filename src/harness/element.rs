//! OpenCL's scalar and vector types: their names, literals and comparison.

use rustc_apfloat::Round;

use crate::meaning::Format;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::Display, strum::EnumIter)]
#[strum(serialize_all = "lowercase")]
pub enum Scalar {
    #[strum(to_string = "char", serialize = "i8")]
    Char,
    #[strum(to_string = "uchar", serialize = "u8")]
    Uchar,
    #[strum(to_string = "short", serialize = "i16")]
    Short,
    #[strum(to_string = "ushort", serialize = "u16")]
    Ushort,
    #[strum(to_string = "int", serialize = "i32")]
    Int,
    #[strum(to_string = "uint", serialize = "u32")]
    Uint,
    #[strum(to_string = "long", serialize = "i64")]
    Long,
    #[strum(to_string = "ulong", serialize = "u64")]
    Ulong,
    #[strum(to_string = "half", serialize = "f16")]
    Half,
    #[strum(to_string = "float", serialize = "f32")]
    Float,
    #[strum(to_string = "double", serialize = "f64")]
    Double,
}

/// How far a result may lie from the expected value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tolerance {
    Absolute(f64),
    Ulps(u64),
}

/// From here on, piglit takes a tolerance for single precision to mean "any value".
const ANY_VALUE: u64 = 1 << 24;

impl Scalar {
    pub fn bytes(self) -> usize {
        match self {
            Self::Char | Self::Uchar => 1,
            Self::Short | Self::Ushort | Self::Half => 2,
            Self::Int | Self::Uint | Self::Float => 4,
            Self::Long | Self::Ulong | Self::Double => 8,
        }
    }

    pub(crate) fn format(self) -> Option<Format> {
        match self {
            Self::Half => Some(Format::Half),
            Self::Float => Some(Format::Single),
            Self::Double => Some(Format::Double),
            _ => None,
        }
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::Char | Self::Short | Self::Int | Self::Long)
    }

    /// The bits of a literal, read as C's `strtoll` and `strtod` do. An integer wraps to the type.
    pub fn parse(self, text: &str) -> Result<u64, String> {
        let bits = match self.format() {
            Some(format) => parse_float(text).map(|value| format.narrow(value, Round::NearestTiesToEven)),
            None => parse_integer(text).map(|value| value as u64),
        };
        bits.ok_or_else(|| format!("`{text}` is not a value of type {self}"))
    }

    /// Whether a literal keeps its value, but for rounding. A signed type also holds the bits of its unsigned twin.
    pub fn holds(self, text: &str) -> bool {
        let Some(format) = self.format() else {
            let end = 1i128 << (8 * self.bytes());
            let least = if self.is_signed() { -end / 2 } else { 0 };
            return parse_integer(text).is_some_and(|value| (least..end).contains(&value));
        };
        let is_infinite = self.parse(text).is_ok_and(|bits| format.widen(bits).is_infinite());
        !is_infinite || text.to_ascii_lowercase().contains("inf")
    }

    pub fn integer(self, bits: u64) -> i128 {
        let unused = 64 - 8 * self.bytes();
        if self.is_signed() { ((bits << unused) as i64 >> unused).into() } else { (bits << unused >> unused).into() }
    }

    pub fn show(self, bits: u64) -> String {
        match self.format() {
            Some(Format::Double) => format!("{:?} ({bits:#x})", f64::from_bits(bits)),
            Some(format) => format!("{:?} ({bits:#x})", format.widen(bits) as f32),
            None => format!("{} ({bits:#x})", self.integer(bits)),
        }
    }

    pub fn matches(self, expected: u64, actual: u64, tolerance: Tolerance) -> bool {
        let Some(format) = self.format() else {
            let distance = self.integer(expected).abs_diff(self.integer(actual));
            return distance == 0 || matches!(tolerance, Tolerance::Absolute(limit) if distance as f64 <= limit);
        };
        let (wanted, found) = (format.widen(expected), format.widen(actual));
        let limit = match tolerance {
            Tolerance::Absolute(limit) if limit >= ANY_VALUE as f64 && self != Self::Double => return true,
            Tolerance::Ulps(ulps) if ulps >= if self == Self::Double { 1 << 53 } else { ANY_VALUE } => return true,
            _ if !wanted.is_finite() || !found.is_finite() => {
                return wanted == found || wanted.is_nan() && found.is_nan();
            }
            Tolerance::Absolute(limit) => limit,
            Tolerance::Ulps(ulps) => {
                let away = Some(format.widen(expected + 1)).filter(|next| next.is_finite());
                ulps as f64 * (away.unwrap_or_else(|| format.widen(expected - 1)) - wanted).abs()
            }
        };
        (wanted - found).abs() <= limit
    }
}

fn split_sign(text: &str) -> Option<(bool, &str)> {
    let magnitude = text.strip_prefix(['+', '-']).unwrap_or(text);
    (!magnitude.starts_with(['+', '-'])).then(|| (text.starts_with('-'), magnitude))
}

pub(crate) fn parse_integer(text: &str) -> Option<i128> {
    let (negative, digits) = split_sign(text)?;
    let magnitude = match digits.strip_prefix("0x").or_else(|| digits.strip_prefix("0X")) {
        Some(hex) => u64::from_str_radix(hex, 16),
        None => u64::from_str_radix(digits, if digits.starts_with('0') { 8 } else { 10 }),
    };
    magnitude.ok().map(|magnitude| if negative { -i128::from(magnitude) } else { magnitude.into() })
}

pub(crate) fn parse_float(text: &str) -> Option<f64> {
    let text = text.to_ascii_lowercase();
    if !text.contains('x') {
        return text.parse().ok();
    }
    use rustc_apfloat::Float;
    let text = if text.contains('p') { text } else { text + "p0" };
    let value: rustc_apfloat::ieee::Double = text.parse().ok()?;
    Some(f64::from_bits(value.to_bits() as u64))
}

/// A scalar or a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Element {
    pub scalar: Scalar,
    pub width: usize,
}

impl Element {
    pub fn parse(name: &str) -> Result<Self, String> {
        let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
        match (name.parse(), stem.parse(), name[stem.len()..].parse()) {
            (Ok(scalar), ..) => Ok(Self { scalar, width: 1 }),
            (_, Ok(scalar), Ok(width @ (2 | 3 | 4 | 8 | 16))) => Ok(Self { scalar, width }),
            _ => Err(format!("`{name}` is not an OpenCL type, such as int or float4")),
        }
    }

    /// A vector of three takes the room of four.
    pub fn bytes(self) -> usize {
        self.scalar.bytes() * self.width.next_power_of_two()
    }

    /// The byte offset of the `index`th scalar of an array.
    pub fn offset(self, index: usize) -> usize {
        index / self.width * self.bytes() + index % self.width * self.scalar.bytes()
    }

    /// An array of `count` elements, filled with `values` over and over.
    pub fn fill(self, count: usize, values: impl Iterator<Item = u64> + Clone) -> Vec<u8> {
        let (mut bytes, size) = (vec![0; count * self.bytes()], self.scalar.bytes());
        for (index, value) in values.cycle().take(count * self.width).enumerate() {
            bytes[self.offset(index)..][..size].copy_from_slice(&value.to_le_bytes()[..size]);
        }
        bytes
    }

    pub fn get(self, bytes: &[u8], index: usize) -> u64 {
        bytes[self.offset(index)..][..self.scalar.bytes()]
            .iter()
            .rev()
            .fold(0, |bits, &byte| bits << 8 | u64::from(byte))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn literals_are_read_as_in_c() {
        assert_eq!(Scalar::Int.parse("-0x10"), Ok(-16i64 as u64));
        assert_eq!(Scalar::Int.parse("010"), Ok(8));
        assert_eq!(Scalar::Float.parse("-0x1.8p1"), Ok((-3f32).to_bits().into()));
        assert_eq!(Scalar::Half.parse("inf"), Ok(0x7c00));
        assert!(Scalar::Int.parse("1.5").is_err() && Scalar::Int.parse("-+1").is_err());
    }

    #[test]
    fn tolerance_counts_places_and_never_excuses_a_nan() {
        let matches = |expected: f32, actual: f32, ulps| {
            Scalar::Float.matches(expected.to_bits().into(), actual.to_bits().into(), Tolerance::Ulps(ulps))
        };
        assert!(matches(1.0, 1f32.next_up(), 1) && !matches(1.0, 1f32.next_up().next_up(), 1));
        assert!(!matches(1.0, f32::NAN, 4) && !matches(f32::NAN, 1.0, 4) && !matches(f32::MAX, 1.0, 4));
        assert!(matches(f32::NAN, -f32::NAN, 0) && matches(0.0, -0.0, 0));
    }
}
