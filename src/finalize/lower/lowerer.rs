//! What is known while one kernel or function is lowered.

use crate::finalize::build::Builder;
use crate::finalize::code::{Arg, Label, Var};
use crate::tables::lowering::Lowering;
use crate::visa::{Function, Program};

/// Where the bytes of the frame lie, in the last registers. All functions of a kernel share it.
pub(in crate::finalize) mod frame {
    /// What the instructions of workarounds write.
    pub const SCRAP: std::ops::Range<u32> = 0..16;
    /// The offset of the routine's own scratch memory.
    pub const BASE: u32 = 16;
    /// The surface of scratch memory, or without one its address.
    pub const SURFACE: u32 = 20;
    /// `%sp`, `%fp` and the two pointers to implicit arguments.
    pub const POINTERS: u32 = 32;
    pub const BYTES: u32 = 64;

    /// What a call of a function leaves for its return. A long one takes the place of the scrap, which nothing needs then.
    pub fn link(bytes: u32) -> u32 {
        if SURFACE + 4 + bytes <= POINTERS { SURFACE + 4 } else { SCRAP.start }
    }
}

/// What the routines of a kernel agree on.
pub(in crate::finalize) struct Layout {
    pub simd: u32,
    /// Whether two threads take each branch together.
    pub is_fused: bool,
    pub frame_register: u32,
    /// The registers of `%arg` and `%retval`.
    pub passed: std::ops::Range<u32>,
    pub next_label: u32,
}

pub(super) struct Lowerer<'a> {
    pub builder: Builder,
    pub program: &'a Program,
    pub function: &'a Function,
    pub layout: &'a mut Layout,
    /// For each variable of vISA that has been used.
    pub variables: Vec<Option<Var>>,
    /// For each that is an input, its byte in the payload.
    pub input_offsets: Vec<Option<u32>>,
    /// How many registers of the payload hold local ids.
    pub id_registers: u32,
    /// For each opcode that has been lowered.
    pub lowerings: Vec<Option<&'static Lowering>>,
    /// The register that `frame` describes, and those that carry arguments and results.
    pub frame: Arg,
    pub passed: Var,
    /// For each variable of vISA, the constant that it is known to hold, and the block in which that is so.
    pub constants: Vec<Option<(u64, Option<u32>)>>,
    /// How many instructions write each.
    pub writes: Vec<u32>,
    /// For each predicate, whether all of its lanes always agree.
    pub is_uniform: Vec<bool>,
}

impl Lowerer<'_> {
    pub fn new_label(&mut self) -> Label {
        self.layout.next_label += 1;
        Label(self.layout.next_label - 1)
    }
}
