//! Reads SPIR-V for OpenCL by writing the LLVM IR text that clang would have made of the same program.
//!
//! Text lets LLVM resolve forward references and check the result, so a malformed module cannot get past it.

mod builtins;
mod collectives;
mod extensions;
mod function;
mod globals;
mod images;
mod instructions;
mod specialization;
mod types;
mod words;

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;
pub use specialization::SpecConstant;
pub(crate) use specialization::Specialization;
use spirv::{Decoration, Op};
use types::Type;
use words::{Id, Instruction};

/// Why a module cannot be read.
type Result<T = ()> = std::result::Result<T, String>;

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

/// A value as LLVM spells it, and its SPIR-V type.
#[derive(Clone)]
struct Operand {
    ty: Id,
    text: String,
}

#[derive(Default)]
struct Translator<'a> {
    text: String,
    /// The functions that are called but not defined, by symbol.
    declarations: BTreeMap<String, String>,
    metadata: Vec<String>,
    temporaries: u32,
    types: FxHashMap<Id, Type>,
    values: FxHashMap<Id, Operand>,
    integers: FxHashMap<Id, u64>,
    /// Of each composite constant.
    members: FxHashMap<Id, &'a [Id]>,
    specialization: Specialization,
    /// Those that the module has.
    spec_ids: BTreeSet<u32>,
    misuse: Option<String>,
    names: FxHashMap<Id, String>,
    decorations: FxHashMap<Id, Vec<&'a [u32]>>,
    /// The names of the sets of extended instructions.
    sets: FxHashMap<Id, String>,
    /// Built-in variables, constant samplers and constants that take instructions, which each function that names them
    /// makes for itself.
    per_function: FxHashMap<Id, Instruction<'a>>,
    /// The image and the sampler of each combined value.
    sampled_images: FxHashMap<Id, [Id; 2]>,
    may_contract: bool,
    is_correctly_rounded: bool,
}

pub(super) fn translate(
    bytes: &[u8],
    is_correctly_rounded: bool,
    specialization: &Specialization,
) -> std::result::Result<String, Failure> {
    let mut words = words::read(bytes)?;
    let instructions = words::split(&mut words)?;
    let first_function =
        instructions.iter().position(|instruction| instruction.op == Op::Function).unwrap_or(instructions.len());
    let (preamble, code) = instructions.split_at(first_function);
    let functions: Vec<&[Instruction]> = code.chunk_by(|_, next| next.op != Op::Function).collect();

    let mut this = Translator {
        may_contract: true,
        is_correctly_rounded,
        specialization: specialization.clone(),
        ..Translator::default()
    };
    this.line("target triple = \"spir64-unknown-unknown\"");
    // Divisions refer to this node.
    this.node("!{float 2.5}".into());
    let in_context =
        |instruction: Instruction, result: Result| result.map_err(|why| format!("Op{:?}: {why}", instruction.op));
    for &instruction in preamble {
        in_context(instruction, this.annotation(instruction))?;
    }
    for function in &functions {
        in_context(function[0], this.name_function(function))?;
    }
    for &instruction in preamble {
        in_context(instruction, this.global(instruction))?;
    }
    if let Some(why) = this.check_specialization() {
        return Err(Failure::Misspecialized(why));
    }
    for function in &functions {
        this.function(function)?;
    }
    for &entry in preamble.iter().filter(|instruction| instruction.op == Op::EntryPoint) {
        in_context(entry, this.kernel(entry, preamble, &functions))?;
    }
    let metadata = this.metadata.iter().enumerate().map(|(number, node)| format!("!{number} = {node}"));
    Ok([this.text].into_iter().chain(this.declarations.into_values()).chain(metadata).collect::<Vec<_>>().join("\n"))
}

/// Text between LLVM's quotes.
fn quoted(text: &str) -> String {
    let escape = |byte: u8| match byte {
        b' '..=b'~' if byte != b'"' && byte != b'\\' => char::from(byte).to_string(),
        _ => format!("\\{byte:02X}"),
    };
    format!("\"{}\"", text.bytes().map(escape).collect::<String>())
}

impl<'a> Translator<'a> {
    fn line(&mut self, line: impl AsRef<str>) {
        self.text.extend([line.as_ref(), "\n"]);
    }

    /// Writes an instruction and gives the name of its result.
    fn temporary(&mut self, instruction: impl AsRef<str>) -> String {
        self.temporaries += 1;
        let name = format!("%t{}", self.temporaries);
        self.line(format!("{name} = {}", instruction.as_ref()));
        name
    }

    fn node(&mut self, contents: String) -> String {
        self.metadata.push(contents);
        format!("!{}", self.metadata.len() - 1)
    }

    fn value(&self, id: Id) -> Result<&Operand> {
        self.values.get(&id).ok_or_else(|| format!("%{id} is no value"))
    }

    /// A value with its type in front.
    fn typed(&self, id: Id) -> Result<String> {
        let Operand { ty, text } = self.value(id)?;
        Ok(format!("{} {text}", self.ty(*ty)?.text))
    }

    fn type_of(&self, id: Id) -> Result<&Type> {
        self.ty(self.value(id)?.ty)
    }

    fn integer(&self, id: Id) -> Result<u64> {
        self.integers.get(&id).copied().ok_or_else(|| format!("%{id} is no integer constant"))
    }

    /// The operands of each decoration of this kind.
    fn decorations(&self, id: Id, kind: Decoration) -> impl Iterator<Item = &'a [u32]> {
        let all = self.decorations.get(&id).into_iter().flatten();
        all.filter_map(move |&words| words.strip_prefix(&[kind as u32]))
    }

    fn decoration(&self, id: Id, kind: Decoration) -> Option<u32> {
        self.decorations(id, kind).next().map(|operands| operands.first().copied().unwrap_or(0))
    }
}
