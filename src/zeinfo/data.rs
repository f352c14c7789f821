//! Program-scope variables: the data sections of a zebin.

/// A program-scope segment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Segment {
    /// Reached through the `const_base` payload argument.
    Constant,
    /// Reached through the `global_base` payload argument.
    Global,
    /// A copy of the constant segment in the host's memory, where the driver reads the strings of `printf`.
    Strings,
}

/// An eight-byte pointer inside the data: the loader stores the address of `target` plus `addend` at `offset`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DataRelocation {
    pub segment: Segment,
    pub offset: u64,
    pub target: Segment,
    pub addend: u64,
}

/// A named variable, for the host and for code that takes its address with `faddr`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DataSymbol {
    pub name: String,
    pub segment: Segment,
    pub offset: u64,
    pub bytes: u64,
}

/// The initial contents of a module's variables.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ProgramData {
    pub constants: Vec<u8>,
    pub globals: Vec<u8>,
    pub relocations: Vec<DataRelocation>,
    pub symbols: Vec<DataSymbol>,
}
