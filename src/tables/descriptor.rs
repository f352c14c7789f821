//! The bits that name a message in machine code, and the order of its payload.

use super::bits::Bits;
use super::opcode::{Opcode, SharedFunction};

/// The descriptor, the extended one, the dword of `a0` that stands for that, two qwords of the scalar register, and a
/// header's dwords.
pub(crate) const WORDS: usize = FIRST_OF_HEADER + 8;
pub(crate) const FIRST_OF_HEADER: usize = 5;
/// The words that lie in the scalar register: a base or a surface, and a sampler.
pub(crate) const SCALARS: [usize; 2] = [3, 4];

pub(crate) struct Descriptor {
    pub opcode: Opcode,
    pub parts: &'static [Part],
    /// Those that can hold a field.
    pub header_bits: [u32; 8],
}

/// Operands and fields are counted as in the message's definition.
pub(crate) enum Part {
    With(&'static [Part]),
    /// The first case that fits.
    Either(&'static [&'static [Part]]),
    To(SharedFunction),
    Fixed {
        word: usize,
        mask: u64,
        value: u64,
    },
    /// Bits that change no result, and what xegen sends in them.
    Free {
        word: usize,
        mask: u64,
        value: u64,
    },
    Value(Value),
    Constant {
        target: Target,
        value: i64,
    },
    /// The payload starts with a register for the whole thread.
    Header,
    /// An operand that starts at a dword of the header.
    Held {
        operand: usize,
        dword: u32,
    },
    /// A surface or a sampler is an offset into a heap, not a place in a table.
    Bindless(usize),
    Sends(&'static [Sent]),
    /// With `is_trimmed`, the answer ends with the registers that the instruction gives it.
    Returns {
        operand: usize,
        is_trimmed: bool,
    },
}

pub(crate) struct Value {
    pub target: Target,
    pub word: usize,
    pub bits: Bits,
    /// Each value with its bits. Without any, the bits are the value.
    pub codes: &'static [(i64, u64)],
    pub is_signed: bool,
    pub is_inverted: bool,
    pub plus: i64,
}

#[derive(Clone, Copy)]
pub(crate) enum Target {
    Field(usize),
    /// It is this number.
    Operand(usize),
    ElementBytes(usize),
    /// Those that the payload has room for.
    Lanes,
    /// It has room for so many, also where the instruction has fewer.
    LeastLanes,
    /// What is added to each address.
    Origin,
    /// Whether the instruction's lanes take turns to enable the dwords of a block.
    LanePerDword,
    /// Whether it has an answer, as its length says too.
    Answered,
}

#[derive(Clone, Copy)]
pub(crate) struct Sent {
    pub operand: usize,
    /// It is there if the payload is long enough.
    pub is_optional: bool,
    /// It starts the second payload, if there is one.
    pub starts_second: bool,
}

/// What a raw send needs, but for its lengths.
#[derive(Clone, Copy)]
pub(crate) struct RawMessage {
    pub function: u8,
    pub descriptor: u32,
}

impl RawMessage {
    /// The bit of vISA's extended descriptor that ends the thread.
    pub const END_OF_THREAD: u32 = 1 << 5;

    /// The bits that give the registers of the first payload and of the answer.
    pub const fn lengths(payload: u32, answer: u32) -> u32 {
        payload << 25 | answer << 20
    }

    /// The same for the second payload, in the extended descriptor.
    pub const fn second_length(payload: u32) -> u32 {
        payload << 6
    }
}
