//! The types of an operand's elements.

use crate::sim::machine::float::Format;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    Unsigned,
    Signed,
    Float(Format),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Scalar {
    pub bytes: u8,
    pub class: Class,
}

impl Scalar {
    pub const fn unsigned(bytes: u8) -> Self {
        Self { bytes, class: Class::Unsigned }
    }

    pub fn bits(self) -> u32 {
        u32::from(self.bytes) * 8
    }

    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    pub fn format(self) -> Option<Format> {
        match self.class {
            Class::Float(format) => Some(format),
            _ => None,
        }
    }

    /// The number that an extended lane of this integer type stands for.
    pub fn integer(self, lane: u64) -> i128 {
        if self.bytes == 8 && self.class == Class::Unsigned { lane.into() } else { (lane as i64).into() }
    }

    pub fn clamp(self, value: i128) -> u64 {
        let top = i128::from(self.mask());
        (if self.class == Class::Signed { value.clamp(-(top / 2) - 1, top / 2) } else { value.clamp(0, top) }) as u64
    }
}
