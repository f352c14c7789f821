//! Reads SPIR-V for OpenCL by writing the LLVM IR text that clang would have made of the same program.
//!
//! Text lets LLVM resolve forward references and check the result, so a malformed module cannot get past it.
//! `intrinsics-defs/spirv` says what most instructions become.

mod atomics;
mod calls;
mod composites;
mod extensions;
mod folding;
mod function;
mod globals;
mod images;
mod instructions;
mod translator;
mod types;
mod words;

use rspirv::spirv::Op;
use translator::Translator;
use words::Instruction;

use crate::options::Options;

pub(super) enum Failure {
    Unreadable(String),
    /// The values of the specialization constants do not suit the module.
    Misspecialized(String),
}

impl From<String> for Failure {
    fn from(why: String) -> Self {
        Self::Unreadable(why)
    }
}

pub(super) fn translate(bytes: &[u8], options: &Options) -> Result<String, Failure> {
    let (mut words, arena) = (words::read(bytes)?, bumpalo::Bump::new());
    let instructions = words::split(&mut words)?;
    let first_function = instructions.iter().position(|instruction| instruction.op == Op::Function);
    let (preamble, code) = instructions.split_at(first_function.unwrap_or(instructions.len()));
    let functions: Vec<&[Instruction]> = code.chunk_by(|_, next| next.op != Op::Function).collect();

    let mut this = Translator::new(&arena, options);
    preamble.iter().for_each(|&instruction| this.annotation(instruction));
    functions.iter().for_each(|function| this.name_function(function));
    preamble.iter().try_for_each(|&instruction| instruction.blame(this.global(instruction)))?;
    if let Some(why) = this.misuse.take().or_else(|| this.unknown_spec_id()) {
        return Err(Failure::Misspecialized(why));
    }
    functions.iter().try_for_each(|function| this.function(function))?;
    for &entry in preamble.iter().filter(|instruction| instruction.op == Op::EntryPoint) {
        entry.blame(this.kernel(entry, preamble, &functions))?;
    }
    Ok(this.finish())
}
