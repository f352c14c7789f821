//! The parts of one instruction.

use rustc_hash::FxHashMap;

use super::frame::Frame;
use crate::sim::machine::code::{Combine, Guard, Lanes, Operand};
use crate::tables::Platform;
use crate::tables::behaviour::Role;
use crate::visa::{self, Instruction, PredicateMode};

/// One instruction, while it is decoded.
pub(in crate::sim) struct Decoder<'a> {
    pub instruction: &'a Instruction,
    pub lanes: Lanes,
    pub frame: &'a Frame<'a>,
    pub labels: &'a [Option<usize>],
    pub symbols: &'a FxHashMap<&'a str, u64>,
    /// The operands that are bindless handles, whatever their variable or the message's space says.
    pub handles: &'a [usize],
    pub platform: Platform,
    pub grf: u32,
}

impl Decoder<'_> {
    /// The role of each operand that a variadic one stands for, with that operand's index.
    pub fn rest(&self) -> impl Iterator<Item = (Option<Role>, usize)> {
        let (opcode, form) = (self.instruction.opcode, self.instruction.form());
        let members = opcode.behaviour().into_iter().flat_map(|behaviour| behaviour.rest);
        let present =
            members.filter(move |(_, when)| when.as_ref().is_none_or(|it| (it.evaluate)(form, self.platform)));
        present.map(|(role, _)| *role).zip(opcode.info().operands.len().saturating_sub(1)..)
    }

    pub fn index_of(&self, role: Role) -> Option<usize> {
        let in_rest = || self.rest().find(|(other, _)| *other == Some(role)).map(|(_, index)| index);
        self.instruction.opcode.operand_for(role).or_else(in_rest)
    }

    pub fn is_handle(&self, role: Role) -> bool {
        self.index_of(role).is_some_and(|index| self.handles.contains(&index))
    }

    /// Null if no operand has the role.
    pub fn operand(&self, role: Role) -> visa::Operand {
        self.index_of(role).map(|index| self.instruction.operand(index)).unwrap_or_default()
    }

    pub fn scalar(&self, role: Role) -> Result<Operand, String> {
        self.frame.source(self.operand(role), 1)
    }

    /// Nothing for a null operand.
    pub fn optional_scalar(&self, role: Role) -> Result<Option<Operand>, String> {
        (self.operand(role) != visa::Operand::Null).then(|| self.scalar(role)).transpose()
    }

    /// Where `size` bytes of a raw operand start, unless it is null.
    pub fn raw(&self, role: Role, size: u32) -> Result<Option<u32>, String> {
        match self.operand(role) {
            visa::Operand::Register(register) => self.frame.span(register.var, register.offset, size).map(Some),
            _ => Ok(None),
        }
    }

    pub fn count(&self) -> u32 {
        self.lanes.count.into()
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
        let symbol = self.instruction.operands.iter().find(|operand| matches!(operand, visa::Operand::Symbol(_)));
        let Some(visa::Operand::Symbol(symbol)) = symbol else { return Err("a symbol is needed".into()) };
        let name = self.frame.function.symbols[symbol.0 as usize].as_str();
        self.symbols.get(name).copied().map(Operand::constant).ok_or_else(|| format!("`{name}` is not defined"))
    }
}
