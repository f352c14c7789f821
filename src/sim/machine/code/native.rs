//! What only machine code has: branches that name their own jumps, late messages, extra bits, and timing.

use super::operand::Operand;
use crate::meaning::Format;
use crate::native::Tokens;

/// Where a jump or a call goes.
#[derive(Clone, Debug)]
pub(crate) enum Destination {
    Step(usize),
    /// The address `origin` plus the operand's value.
    Computed {
        origin: u32,
        distance: Operand,
    },
}

/// See [`crate::native::Branch`].
#[derive(Clone, Debug)]
pub(crate) enum Branch {
    Jump(Destination),
    Park { until: usize, skip: usize, inverted: bool },
    Loop(usize),
    Rejoin { skip: usize },
    Call { entry: Destination, link: Link },
    Return { link: Link },
}

/// Where a call leaves the address to return to, and after that the mask.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Link {
    pub start: usize,
    pub address_bytes: u32,
}

impl Link {
    pub fn mask(self) -> usize {
        self.start + self.address_bytes as usize
    }
}

/// An operand of an exact division or square root. Where it has `scales`, a dword there is each lane's power of two.
#[derive(Clone, Debug)]
pub(crate) struct Extended {
    pub operand: Operand,
    pub scales: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum ExactKind {
    Reciprocal,
    ReciprocalRoot,
    MultiplyAdd,
}

#[derive(Clone, Debug)]
pub(crate) struct Exact {
    pub kind: ExactKind,
    pub format: Format,
    pub result: Extended,
    pub sources: Vec<Extended>,
    /// It is set in the lanes whose result needs no more steps.
    pub flag: u32,
}

/// What the count of cycles needs of a step. Pipes are counted as in the definitions.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Timing {
    pub pipe: u8,
    pub occupancy: u16,
    pub reading_cycles: u16,
    pub latency: u16,
    pub distance: u8,
    /// A bit for each pipe in which the distance counts.
    pub awaited_pipes: u16,
    pub tokens: Tokens,
    /// A bit for each flag, accumulator or address register, for which the hardware itself waits.
    pub reads: u16,
    pub writes: u16,
}
