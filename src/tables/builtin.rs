//! OpenCL functions that are one operation.

pub(crate) struct Builtin {
    pub name: &'static str,
    pub parameters: &'static [BuiltinClass],
    pub target: BuiltinTarget,
    pub operation: &'static str,
    pub operands: &'static [BuiltinOperand],
    /// Takes and gives vectors as they are, not an element at a time.
    pub whole: bool,
    /// May be as far off as OpenCL allows.
    pub relaxed: bool,
    /// May be the hardware's approximation.
    pub native: bool,
}

#[derive(Clone, Copy)]
pub(crate) enum BuiltinClass {
    Signed,
    Unsigned,
    Int,
    F32,
    Float,
    Number,
    Pointer,
}

#[derive(Clone, Copy)]
pub(crate) enum BuiltinTarget {
    Llvm,
    Intrinsic,
    Operation,
}

#[derive(Clone, Copy)]
pub(crate) enum BuiltinOperand {
    Parameter(usize),
    Constant { bits: u32, value: u32 },
}

include!(concat!(env!("OUT_DIR"), "/builtins.rs"));
