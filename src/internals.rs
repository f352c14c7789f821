//! What xegen's own tests need beyond the public interface. It may change at any time.

pub use crate::driver::{compile_module, fired_rules};
pub use crate::finalize::intel::{ocloc, ocloc_compile};
pub use crate::meaning::Computation;
pub use crate::reference::{Example, PART_BYTES, fits};

/// Turns texts of vISA into machine code, and gives how many instructions that has.
///
/// # Errors
/// If the finalizer refuses one.
pub fn finalize_texts(texts: Vec<String>, options: &crate::Options) -> Result<u32, crate::Error> {
    Ok(crate::finalize::finalize_texts(texts, options)?.iter().map(|it| it.instructions).sum())
}

pub mod harness {
    pub use crate::harness::{ElementType, Module, Tolerance, build_with_igc, dump_igc_visa, load_igc_dump};
}

pub mod ir {
    pub use crate::ir::{
        Access, AddressSpace, Argument, ArgumentKind, Block, Flags, Function, Input, Kernel, Module, Op, Scalar,
        Terminator, Type, Value,
    };
}

pub mod native {
    pub use crate::native::{Code, Finding, Instruction, NativeOpcode, Placed, encode};
    pub use crate::tables::{NativeCondition, NativeFunction, NativeType, OperandPlace, TokenUse};
    pub use crate::zebin::Zebin;
}

pub mod sim {
    pub use crate::sim::{
        Argument, ChannelOrder, ChannelType, Driver, Dword, ImageLayout, Launch, Message, Range, Sampler, Setup, Stop,
        Units,
    };
}

pub mod tables {
    pub use crate::tables::{
        Feature, FenceAction, FenceScope, FenceUnit, ImplicitArg, Intrinsic, LscCache, LscDatum, LscUnit, Mark,
        Platform, RULES, UniformIf,
    };
}
