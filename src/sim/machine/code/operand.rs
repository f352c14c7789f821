//! Operands and predicates, resolved to byte offsets in a frame.

use super::scalar::Scalar;

/// Strides are in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Region {
    pub vertical: u32,
    pub width: u32,
    pub horizontal: u32,
}

impl Region {
    pub fn position(self, lane: usize) -> u32 {
        lane as u32 / self.width * self.vertical + lane as u32 % self.width * self.horizontal
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    Null,
    Immediate(u64),
    /// A packed vector immediate, repeated across the lanes.
    Packed(Box<[u64]>),
    Strided {
        offset: u32,
        stride: u32,
    },
    Region {
        offset: u32,
        region: Region,
    },
    /// With `per_row`, each row starts at the next element of the address variable.
    Indirect {
        address: u32,
        offset: i32,
        region: Region,
        per_row: bool,
    },
    /// As `Indirect`, with addresses of 16 bits that count from the first of the general registers, which are `file`.
    Addressed {
        address: u32,
        offset: i32,
        region: Region,
        per_row: bool,
        file: (u32, u32),
    },
    /// Eight bytes a lane, whose high dword lies `high` bytes after the low one.
    Split {
        offset: u32,
        stride: u32,
        high: u32,
    },
    /// One bit a lane, starting at the instruction's mask offset.
    Predicate {
        offset: u32,
    },
}

impl Place {
    pub fn of_region(offset: u32, region: Region, lanes: u32) -> Self {
        let stride = region.position(1);
        let is_strided = (0..lanes).all(|lane| region.position(lane as usize) == lane * stride);
        if is_strided { Self::Strided { offset, stride } } else { Self::Region { offset, region } }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Modifier {
    pub absolute: bool,
    pub negate: bool,
    pub invert: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Operand {
    pub place: Place,
    pub ty: Scalar,
    pub modifier: Modifier,
}

impl Operand {
    pub fn new(place: Place, ty: Scalar) -> Self {
        Self { place, ty, modifier: Modifier::default() }
    }

    pub fn constant(value: u64) -> Self {
        Self::new(Place::Immediate(value), Scalar::unsigned(8))
    }
}

/// An element of an address variable: the 16 bits that hardware holds, and the variable that they point into.
#[derive(Clone, Copy)]
pub(crate) struct RegisterAddress {
    pub start: u32,
    pub size: u32,
    pub offset: u16,
}

impl RegisterAddress {
    pub const BYTES: u32 = 8;
    pub const MAX_FRAME: u32 = 1 << 28;
    pub const MAX_VARIABLE: u32 = 1 << 20;

    pub fn pack(self) -> u64 {
        u64::from(self.start) << 36 | u64::from(self.size) << 16 | u64::from(self.offset)
    }

    pub fn unpack(bits: u64) -> Self {
        Self { start: (bits >> 36) as u32, size: (bits >> 16) as u32 % Self::MAX_VARIABLE, offset: bits as u16 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Combine {
    EachLane,
    Any,
    All,
    /// Over each aligned group of so many bits of the flag.
    AnyOf(u8),
    AllOf(u8),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Guard {
    pub offset: u32,
    pub invert: bool,
    pub combine: Combine,
}
