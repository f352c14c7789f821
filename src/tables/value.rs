//! The types of values. Signedness belongs to operations.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Scalar {
    Void,
    I1,
    I8,
    I16,
    I32,
    I64,
    F16,
    F32,
    F64,
}

impl Scalar {
    pub const fn bits(self) -> u32 {
        match self {
            Self::Void => 0,
            Self::I1 => 1,
            Self::I8 => 8,
            Self::I16 | Self::F16 => 16,
            Self::I32 | Self::F32 => 32,
            Self::I64 | Self::F64 => 64,
        }
    }

    pub const fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }

    pub const fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64)
    }

    /// The narrowest integer type with at least `bits` bits, up to 64.
    pub const fn int(bits: u32) -> Self {
        match bits {
            0..=1 => Self::I1,
            2..=8 => Self::I8,
            9..=16 => Self::I16,
            17..=32 => Self::I32,
            _ => Self::I64,
        }
    }

    /// All of the type's bits set.
    pub const fn mask(self) -> u64 {
        if self.bits() == 64 { u64::MAX } else { (1 << self.bits()) - 1 }
    }

    /// The bits of the float of this type that is nearest to `number`.
    pub fn float_bits(self, number: f64) -> u64 {
        match self {
            Self::F16 => half::f16::from_f64(number).to_bits().into(),
            Self::F32 => (number as f32).to_bits().into(),
            _ => number.to_bits(),
        }
    }

    /// `bits` read as a float of this type.
    pub fn float(self, bits: u64) -> f64 {
        match self {
            Self::F16 => half::f16::from_bits(bits as u16).to_f64(),
            Self::F32 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        }
    }

    /// `bits` read as a signed number of this width.
    pub const fn signed(self, bits: u64) -> i64 {
        let unused = (64 - self.bits()) % 64;
        (bits << unused) as i64 >> unused
    }
}

/// A scalar, or a vector of `count` of them. Vectors of `i1` do not exist.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type {
    pub scalar: Scalar,
    pub count: u16,
}

impl Type {
    pub const VOID: Self = Self::vector(Scalar::Void, 1);
    pub const I1: Self = Self::vector(Scalar::I1, 1);
    pub const I8: Self = Self::vector(Scalar::I8, 1);
    pub const I16: Self = Self::vector(Scalar::I16, 1);
    pub const I32: Self = Self::vector(Scalar::I32, 1);
    pub const I64: Self = Self::vector(Scalar::I64, 1);
    pub const F16: Self = Self::vector(Scalar::F16, 1);
    pub const F32: Self = Self::vector(Scalar::F32, 1);
    pub const F64: Self = Self::vector(Scalar::F64, 1);

    pub const fn vector(scalar: Scalar, count: u16) -> Self {
        Self { scalar, count }
    }

    pub const fn is_vector(self) -> bool {
        self.count > 1
    }

    pub const fn element(self) -> Self {
        Self::vector(self.scalar, 1)
    }

    /// The size of one lane's value.
    pub const fn bytes(self) -> u32 {
        self.scalar.bytes() * self.count as u32
    }
}

impl From<Scalar> for Type {
    fn from(scalar: Scalar) -> Self {
        Self::vector(scalar, 1)
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name: &str = self.scalar.into();
        if self.is_vector() { write!(f, "{name}x{}", self.count) } else { f.write_str(name) }
    }
}
