//! What a finalizer makes of a kernel.

use super::code::Code;
use crate::tables::Platform;

/// A kernel's machine code.
#[derive(Clone, Debug, Default)]
pub(crate) struct Native {
    pub code: Vec<u8>,
    /// Names the kernel, unless `assembly` does.
    pub heading: String,
    /// The finalizer's own listing, if it makes one.
    pub assembly: Option<String>,
    pub instructions: u32,
    pub sends: u32,
    /// Spilled and saved registers, with one frame of each function.
    pub spill_bytes: u32,
    /// The same, with as many frames as there can be at once.
    pub scratch_bytes: u32,
    /// The most scratch memory that one call takes.
    pub frame_bytes: u32,
    /// The registers that a thread needs.
    pub grf: u32,
    /// The threads that fit an execution unit.
    pub threads: u32,
    /// Its threads must not be fused.
    pub needs_unfused: bool,
    /// Its scheduler's estimate, with each block counted once. 0 if it gives none.
    pub cycles: u32,
    /// Where a thread starts whose local ids come from the hardware, and where the prolog ends.
    pub second_start: u32,
    pub entry: u32,
    pub relocations: Vec<Relocation>,
    /// The first byte of an instruction, with the index of its source file and its line, if the finalizer tells.
    pub lines: Vec<(u32, u32, u32)>,
    /// The first byte of each message that spills or fills, and whether it stores, if the finalizer tells.
    pub transfers: Vec<(u32, bool)>,
    /// For a debugger, if the program asks for it and the finalizer tells.
    pub whereabouts: Option<crate::debug::Whereabouts>,
}

/// A dword of the code that the loader fills in.
#[derive(Clone, Debug)]
pub(crate) struct Relocation {
    pub offset: u32,
    pub half: Half,
    pub name: String,
    pub symbol: Symbol,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Half {
    Low,
    High,
    /// All of a number that fits a word.
    Short,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Symbol {
    /// One of the kernel's functions, which starts at this byte.
    Function(u32),
    /// An `faddr` asked for it, so another module may define it.
    Requested,
    /// The program's data or the driver must define it.
    Implied,
}

impl Native {
    pub fn listing(&self, platform: Platform) -> Result<String, String> {
        let decoded = || Code::decode(&self.code, platform)?.listing("L");
        Ok(self.heading.clone() + &self.assembly.clone().map_or_else(decoded, Ok)?)
    }
}
