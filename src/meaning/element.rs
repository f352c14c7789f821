//! The operands of a meaning: their types, and their bits in each lane.

use super::format::Format;

pub(super) const MOST_INPUTS: usize = 6;
pub(super) const MOST_OUTPUTS: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    Unsigned,
    Signed,
    Float(Format),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Element {
    pub bits: u8,
    pub class: Class,
}

impl Element {
    #[inline(always)]
    pub fn is_signed(self) -> bool {
        matches!(self.class, Class::Signed)
    }

    #[inline(always)]
    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits)
    }

    #[inline(always)]
    pub fn format(self) -> Option<Format> {
        if let Class::Float(format) = self.class { Some(format) } else { None }
    }

    /// The nearest number that an integer of this type holds.
    #[inline(always)]
    pub(super) fn clamp(self, value: i128) -> u64 {
        let top = i128::from(self.mask());
        (if self.is_signed() { value.clamp(-(top / 2) - 1, top / 2) } else { value.clamp(0, top) }) as u64
    }
}

/// One lane of an operand. An integer is extended to 64 bits, with its modifier applied; a float is its bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Bits {
    pub value: u64,
    pub undefined: u64,
}

/// The bits of each lane.
#[derive(Clone, Default)]
pub(crate) struct Vector {
    pub value: [u64; 32],
    pub undefined: [u64; 32],
}

pub(crate) type Inputs = [Vector; MOST_INPUTS];
pub(crate) type Outputs = [Vector; MOST_OUTPUTS];

/// The numbers of the set bits of `mask`, in order.
#[inline]
pub(crate) fn each_lane(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize)?;
        mask &= mask - 1;
        Some(lane)
    })
}
