//! Where the predefined variables lie in every frame. Declared variables follow them.

pub const R0: u32 = 0;
pub const CR0: u32 = 64;
pub const SR0: u32 = 80;
pub const CE0: u32 = 96;
pub const HW_ID: u32 = 100;
pub const SP: u32 = 104;
pub const FP: u32 = 112;
pub const IMPLICIT_ARGUMENTS: u32 = 120;
pub const LOCAL_IDS: u32 = 128;
pub const TIMESTAMP: u32 = 136;
pub const MSG0: u32 = 160;
pub const DEBUG: u32 = 176;
pub const SCRATCH_POINTER: u32 = 184;
/// `%arg` and `%retval` are the same registers, as in the finalizer's calling convention.
pub const ARGUMENTS: u32 = 192;
pub const ARGUMENT_REGISTERS: u32 = 32;
pub const END: u32 = ARGUMENTS + ARGUMENT_REGISTERS * 64;
