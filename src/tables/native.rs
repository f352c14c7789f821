//! Machine code: each encoding's instructions, the bits of their fields, their text and their compaction.

use std::ops::RangeInclusive;

use super::platform::{Feature, Platform};

// An encoding may inherit a layout that none of its instructions has.
#[allow(dead_code, clippy::all)]
mod generated {
    use super::*;
    use super::{Form, Piece};
    use crate::tables::opcode::*;

    include!(concat!(env!("OUT_DIR"), "/native.rs"));
}

pub(crate) use generated::SLOTS;
pub use generated::{Instruction, NativeOpcode, Operand};

/// The body of the reference page.
pub(crate) const REFERENCE: &str = include_str!(concat!(env!("OUT_DIR"), "/native.md"));

pub(crate) struct Encoding {
    /// The bits of the opcode, and the one that marks a short instruction. Both sizes have them in the same place.
    pub opcode: u128,
    pub compacted: u128,
    pub forms: &'static [Form],
    pub registers: &'static [RegisterFile],
}

/// An instruction in one encoding.
pub(crate) struct Form {
    pub opcode: NativeOpcode,
    /// In its bits.
    pub code: u128,
    pub needs: Option<Feature>,
    /// To negate a source is to invert its bits.
    pub is_bitwise: bool,
    pub layout: &'static [Clause],
    pub compaction: Option<&'static [Step]>,
}

/// Architecture registers of one name.
pub(crate) struct RegisterFile {
    pub name: &'static str,
    pub numbers: RangeInclusive<u32>,
    /// Whether the name is written with an index.
    pub is_numbered: bool,
}

/// A field of the instruction, or of one of its operands.
pub(crate) struct SlotInfo {
    pub path: &'static str,
    pub is_flag: bool,
    pub is_signed: bool,
    /// Those of an enum's values.
    pub spellings: &'static [&'static [&'static str]],
}

/// The runs of bits that hold a number, the lowest first. Each has its first bit, or none for zeros, and its length.
#[derive(Clone, Copy)]
pub(crate) struct Bits(&'static [(Option<u8>, u8)]);

pub(crate) enum Clause {
    /// `codes` pairs each value with its bits. Without any, the bits are the value.
    Field {
        slot: u8,
        bits: Bits,
        codes: &'static [(i64, u64)],
    },
    Constant {
        slot: u8,
        value: i64,
    },
    Fixed {
        mask: u128,
        value: u128,
    },
    Text {
        pieces: &'static [Piece],
        is_option: bool,
    },
    With(&'static [Clause]),
    /// The first case that fits.
    Either(&'static [Case]),
}

pub(crate) struct Case {
    pub clauses: &'static [Clause],
    /// A bit for each slot that only other cases set.
    pub lacks: u128,
}

pub(crate) enum Piece {
    Literal(&'static str),
    Mnemonic,
    Field(u8, NumberView),
    Operand(usize, OperandView),
    /// Left out if each of its fields is zero.
    Optional(&'static [Piece]),
}

#[derive(Clone, Copy)]
pub(crate) enum NumberView {
    Plain,
    Hex,
    /// The instruction so many bytes from this one.
    Label,
    /// The instruction so many bytes from the first.
    Address,
}

#[derive(Clone, Copy)]
pub(crate) enum OperandView {
    Register,
    /// The register, and the index of the first element in it.
    Element,
    Value,
    Negation,
}

/// One step from a short instruction to the full one. A later step overwrites an earlier one's bits.
pub(crate) enum Step {
    Copy {
        to: Bits,
        from: Bits,
        is_signed: bool,
    },
    Table {
        mask: u128,
        rows: &'static [u128],
        index: Bits,
    },
    Clear(u128),
    /// A condition on the full instruction.
    When {
        mask: u128,
        values: &'static [u128],
    },
    With(&'static [Step]),
    /// The first case whose conditions hold.
    Either(&'static [&'static [Step]]),
}

fn ones(count: u8) -> u128 {
    (1 << count) - 1
}

impl Bits {
    pub fn width(self) -> u32 {
        self.0.iter().map(|&(_, length)| u32::from(length)).sum()
    }

    pub fn mask(self) -> u128 {
        self.place(u64::MAX)
    }

    pub fn read(self, instruction: u128) -> u64 {
        let run = |start: Option<u8>, length| start.map_or(0, |start| instruction >> start & ones(length));
        self.0.iter().rev().fold(0, |high, &(start, length)| high << length | run(start, length)) as u64
    }

    /// With copies of its highest bit above it.
    pub fn read_signed(self, instruction: u128) -> i64 {
        let unused = 64 - self.width();
        (self.read(instruction) << unused) as i64 >> unused
    }

    /// As much of the number as fits, in these bits.
    pub fn place(self, number: u64) -> u128 {
        let (mut rest, mut placed) = (u128::from(number), 0);
        for &(start, length) in self.0 {
            placed |= start.map_or(0, |start| (rest & ones(length)) << start);
            rest >>= length;
        }
        placed
    }
}

impl Platform {
    /// How its machine code is encoded, if the definitions say.
    pub(crate) fn encoding(self) -> Option<&'static Encoding> {
        generated::PLATFORM_ENCODINGS[self.index()].map(|at| &generated::ENCODINGS[at])
    }
}
