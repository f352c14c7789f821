//! One value and the operation that makes it.

use super::id::id;
use super::{Op, Type};
use crate::tables::Effect;

id! {
    /// A node of a function. Constants, inputs and slots belong to no block.
    Value
}

/// A place in the source. Line 0 means unknown; `file` indexes `Module::files`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Location {
    pub line: u32,
    pub column: u16,
    pub file: u16,
    /// What a debugger sees here, as an index into `Description::points`.
    pub point: u32,
}

bitflags::bitflags! {
    /// What a node promises or allows. Rules name these in lower case.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Flags: u16 {
        const NSW = 1;
        /// No unsigned wrap. On `zext` and `uitofp`: the operand is not negative. On `or`: it is also a sum.
        const NUW = 1 << 1;
        const EXACT = 1 << 2;
        /// May fuse with a neighbour into one rounding.
        const CONTRACT = 1 << 3;
        /// `fdiv` and `sqrt` may be as far off as OpenCL allows (2.5 and 3 ulp), over the whole range.
        const RELAXED = 1 << 4;
        /// `fdiv` and `sqrt` may be the hardware's instruction, with its limited range.
        const NATIVE = 1 << 5;
        const NNAN = 1 << 6;
        const NSZ = 1 << 7;
        const VOLATILE = 1 << 8;
        /// The loaded memory does not change while the kernel runs.
        const INVARIANT = 1 << 9;
        /// The access is known to be to private memory.
        const PRIVATE = 1 << 10;
        /// The address is an offset into the buffer of the argument that the immediate indexes.
        const SURFACE = 1 << 11;
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Node {
    pub op: Op,
    pub ty: Type,
    pub flags: Flags,
    /// The alignment of a memory access, as a power of two.
    pub align_log2: u8,
    pub location: Location,
    /// The `rewrite` or `expand` that made it, counted from 1; else 0.
    pub rewritten_by: u16,
    /// A constant's bits, zero-extended; or the index of an input, a slot, a callee or a call's result.
    pub immediate: u64,
    pub(super) first_operand: u32,
    pub(super) operand_count: u32,
}

impl Node {
    #[inline(always)]
    pub(super) fn operand_range(&self) -> std::ops::Range<usize> {
        self.first_operand as usize..self.first_operand as usize + self.operand_count as usize
    }

    pub fn is_access(&self) -> bool {
        matches!(self.op, Op::Load | Op::Store)
    }

    /// It may pass anything but what [stops loads](Self::stops_loads).
    pub fn is_plain_load(&self) -> bool {
        matches!(self.op, Op::Load | Op::LoadBuffer | Op::LoadIf) && !self.flags.contains(Flags::VOLATILE)
    }

    pub fn stops_loads(&self) -> bool {
        self.op.effect() == Effect::Writes || self.flags.contains(Flags::VOLATILE)
    }
}
