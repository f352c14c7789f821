//! The parts of one instruction.

use rustc_hash::FxHashMap;

use super::frame::Frame;
use crate::sim::machine::code::{Combine, Guard, Lanes, Operand};
use crate::tables::Platform;
use crate::visa::{self, Instruction, PredicateMode};

/// One instruction, while it is decoded.
pub(super) struct Decoder<'a> {
    pub instruction: &'a Instruction,
    pub lanes: Lanes,
    pub frame: &'a Frame<'a>,
    pub labels: &'a [Option<usize>],
    pub symbols: &'a FxHashMap<&'a str, u64>,
    pub platform: Platform,
    pub grf: u32,
}

impl Decoder<'_> {
    /// The operand that the opcode's definition gives this name, or null. Families of messages share their names.
    pub fn named(&self, name: &str) -> visa::Operand {
        let index = self.instruction.opcode.info().operands.iter().position(|operand| operand.name == name);
        index.map(|index| self.instruction.operand(index)).unwrap_or_default()
    }

    /// The field that the opcode's definition gives this name.
    pub fn field(&self, name: &str) -> Option<i64> {
        let index = self.instruction.opcode.info().fields.iter().position(|field| field.name == name)?;
        Some(self.instruction.field(index))
    }

    pub fn number(&self, name: &str) -> u32 {
        self.field(name).unwrap_or(0) as u32
    }

    pub fn choice<T: Copy>(&self, name: &str, all: &[T]) -> T {
        all[self.number(name) as usize]
    }

    pub fn scalar(&self, name: &str) -> Result<Operand, String> {
        self.frame.source(self.named(name), 1)
    }

    pub fn unsupported<T>(&self) -> Result<T, String> {
        Err(format!("the simulator does not model `{}`", self.instruction.opcode.name()))
    }

    pub fn guard(&self) -> Result<Option<Guard>, String> {
        let Some(predicate) = self.instruction.predicate else { return Ok(None) };
        let combine = match predicate.mode {
            PredicateMode::EachLane => Combine::EachLane,
            PredicateMode::Any => Combine::Any,
            PredicateMode::All => Combine::All,
        };
        Ok(Some(Guard { offset: self.frame.extent(predicate.var)?.0, invert: predicate.inverted, combine }))
    }

    pub fn label(&self, operand: visa::Operand) -> Result<usize, String> {
        let visa::Operand::Label(label) = operand else { return Err("a label is needed".into()) };
        self.labels[label.0 as usize].ok_or_else(|| "the label is not defined".into())
    }

    pub fn symbol(&self) -> Result<Operand, String> {
        let visa::Operand::Symbol(symbol) = self.named("function") else { return Err("a symbol is needed".into()) };
        let name = self.frame.function.symbols[symbol.0 as usize].as_str();
        self.symbols.get(name).copied().map(Operand::constant).ok_or_else(|| format!("`{name}` is not defined"))
    }
}
