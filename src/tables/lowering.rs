//! The instructions of machine code that stand for one of vISA.

use super::native::{NativeOpcode, Term};
use super::opcode::{ExtraBits, NativeType, Opcode};
use super::platform::Platform;

#[allow(unused_imports, clippy::all)]
mod generated {
    use super::*;
    use crate::tables::native::generated::*;

    include!(concat!(env!("OUT_DIR"), "/lowerings.rs"));
}

/// Operands are counted as `dst`, `src0` to `src3`, and `dst2`.
pub(crate) const SECOND_RESULT: usize = 5;

/// All but an opcode read the thread's header as `src0`, unless they say otherwise.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Lowered {
    Opcode(Opcode),
    GroupIdX,
    GroupIdY,
    GroupIdZ,
    HwId,
    ThreadInGroup,
    IndirectData,
    ScratchSurface,
    BarrierHeader,
    SamplerHeader,
    /// Moves a sampler's header on to the group of the sampler `src0`.
    FarSampler,
    /// What comes before an instruction. Its conditions read that one, each way that holds applies, and `dst` is scrap.
    Before,
    /// The same, for a thread that has more registers than usual.
    BeforeWithLargeFile,
    /// The same, between two instructions whose sources clash.
    BetweenSources,
}

pub(crate) struct Lowering {
    pub subject: Lowered,
    /// The sources of which only the value matters, so that a constant can have a narrower type.
    pub narrows: &'static [usize],
    /// Each is a slot, the opcode's field that fills it, and for an enum the slot's value for each of the field's.
    pub takes: &'static [(u8, usize, &'static [i64])],
    /// The first that holds applies.
    pub ways: &'static [Way],
}

pub(crate) struct Way {
    pub holds: Option<Term<bool>>,
    /// The most that it takes at a time.
    pub lanes: Option<Term>,
    pub actions: &'static [Action],
}

pub(crate) struct Action {
    pub opcode: NativeOpcode,
    pub guard: Guard,
    pub operands: &'static [View],
    pub settings: &'static [(u8, Term)],
}

/// What an action does with the way's own flag.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Guard {
    Plain,
    /// It sets the flag.
    Deciding,
    /// It runs where the flag is not set.
    Undecided,
}

pub(crate) struct View {
    pub base: Base,
    pub is_negated: bool,
    pub casts: &'static [Cast],
}

#[derive(Clone, Copy, PartialEq)]
#[allow(dead_code, reason = "the definitions need not use each")]
pub(crate) enum Base {
    Operand(usize),
    Temporary(usize),
    Accumulator,
    Null,
    Integer(u64),
    Real(f64),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Cast {
    /// The same bits, or the low ones of each lane.
    Type(NativeType),
    Extra(ExtraBits),
    /// So many elements on.
    Index(u32),
    Low,
    High,
    Abs,
    /// The value as a dword without modifiers.
    Dword,
    /// The value without modifiers, packed from the start of a register.
    Plain,
}

impl Platform {
    pub(crate) fn lowerings(self) -> &'static [Lowering] {
        super::native::generated::PLATFORM_ENCODINGS[self.index()].map_or(&[], |at| generated::LOWERINGS[at])
    }
}
