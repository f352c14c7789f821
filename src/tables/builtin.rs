//! The names of OpenCL C, SPIR-V and LLVM IR, and what each stands for.

use super::{Feature, ImplicitArg, Intrinsic, Op, Platform};

/// An OpenCL function that is one operation.
pub(crate) struct Builtin {
    pub name: &'static str,
    pub parameters: &'static [BuiltinClass],
    pub target: BuiltinTarget,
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
    Llvm(&'static str),
    Intrinsic(Intrinsic),
    Operation(Op),
}

#[derive(Clone, Copy)]
pub(crate) enum BuiltinOperand {
    Parameter(usize),
    Constant { bits: u32, value: u32 },
}

/// The call of a builtin that an instruction of SPIR-V becomes where its operands fit the patterns.
#[derive(PartialEq)]
pub(crate) struct SpirvCall {
    pub patterns: &'static [SpirvPattern],
    /// A vector's length goes between the two parts.
    pub name: [&'static str; 2],
    pub length: SpirvLength,
    pub arguments: &'static [SpirvArgument],
}

#[derive(PartialEq)]
pub(crate) enum SpirvPattern {
    Any,
    /// It may also be missing.
    Unused,
    Literal(u32),
    Workgroup,
    Subgroup,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum SpirvLength {
    None,
    OfResult,
    OfOperand(usize),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum SpirvArgument {
    Constant(u32),
    Operand(usize, SpirvPassing),
}

/// How an operand becomes an argument.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum SpirvPassing {
    Signed,
    Unsigned,
    Int,
    Uint,
    Ulong,
    /// Each element is a `size_t` of its own.
    Axes,
    /// Memory semantics become the flags of a fence.
    Fence,
    Scope,
}

impl OpenclExtension {
    /// Those of a platform, in the order of their rows.
    pub fn offered(platform: Platform, emulates_doubles: bool) -> impl Iterator<Item = (&'static str, Self)> + Clone {
        let has = move |feature| platform.has(feature) || feature == Feature::Fp64 && emulates_doubles;
        Self::ROWS.iter().filter(move |(_, needs, _)| needs.is_none_or(has)).map(|&(name, _, kind)| (name, kind))
    }
}

#[allow(dead_code, clippy::all)]
mod generated {
    use super::*;

    include!(concat!(env!("OUT_DIR"), "/builtins.rs"));
}

pub(crate) use generated::*;
