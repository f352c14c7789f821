//! SPIR-V's binary form, cut up as rspirv's grammar says.
//!
//! rspirv's own parser refuses modules that compilers write: with a constant of an odd width, with an
//! `OpSpecConstantOp` of several indices, or with a decoration that it does not know. Some damage makes it panic.

use std::sync::LazyLock;

use rspirv::grammar::{self, INSTRUCTION_TABLE, OperandKind, OperandQuantifier};
use rspirv::spirv::{AddressingModel, MAGIC_NUMBER, Op};
use rustc_hash::FxHashMap;

use crate::tables::{SpirvCapability, SpirvExtension, SpirvInstruction};

pub(super) type Id = u32;
/// Why a module cannot be read.
pub(super) type Result<T = ()> = std::result::Result<T, String>;

const HEADER_WORDS: usize = 5;

#[derive(Clone, Copy)]
pub(super) struct Instruction<'a> {
    grammar: &'static grammar::Instruction<'static>,
    pub op: Op,
    /// The type of its result.
    pub ty: Option<Id>,
    /// Its result, or 0.
    pub id: Id,
    /// At least as many as the grammar requires.
    pub operands: &'a [u32],
}

/// The words after the header, in either byte order.
pub(super) fn read(bytes: &[u8]) -> Result<Vec<u32>> {
    let (words, rest) = bytes.as_chunks();
    let orders: [fn([u8; 4]) -> u32; 2] = [u32::from_le_bytes, u32::from_be_bytes];
    let order = orders.into_iter().find(|order| words.first().is_some_and(|&word| order(word) == MAGIC_NUMBER));
    let order = order.ok_or("it does not start with SPIR-V's magic number")?;
    let body = words.get(HEADER_WORDS..).filter(|body| rest.is_empty() && !body.is_empty()).ok_or("it is truncated")?;
    Ok(body.iter().copied().map(order).collect())
}

/// Moves the operands together, so that an instruction that others continue has them all in one slice.
pub(super) fn split(words: &mut [u32]) -> Result<Vec<Instruction<'_>>> {
    let (mut starts, mut read, mut written) = (Vec::new(), 0, 0);
    while let Some(&first) = words.get(read) {
        let (length, opcode) = (first as usize >> 16, first & 0xffff);
        words.get(read + 1..read + length).ok_or("it is truncated")?;
        if SpirvInstruction::of(opcode) != Some(SpirvInstruction::Continued) {
            starts.push((opcode, written));
        }
        words.copy_within(read + 1..read + length, written);
        (read, written) = (read + length, written + length - 1);
    }
    let (words, ends) = (&*words, starts.iter().skip(1).map(|&(_, start)| start).chain([written]));
    let parse = |(&(opcode, start), end): (&(u32, usize), usize)| Instruction::parse(opcode, &words[start..end], true);
    starts.iter().zip(ends).map(|place| parse(place).and_then(Instruction::supported)).collect()
}

/// The string at the start of `words`, and the words after it.
pub(super) fn string(words: &[u32]) -> (String, &[u32]) {
    let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0).collect();
    (String::from_utf8_lossy(&bytes).into_owned(), words.get(bytes.len() / 4 + 1..).unwrap_or_default())
}

/// A literal of one word or two.
pub(super) fn number(words: &[u32]) -> u64 {
    words.iter().take(2).rev().fold(0, |high, &low| high << 32 | u64::from(low))
}

fn is_result(operand: &&grammar::LogicalOperand) -> bool {
    matches!(operand.kind, OperandKind::IdResultType | OperandKind::IdResult)
}

impl<'a> Instruction<'a> {
    fn parse(opcode: u32, words: &'a [u32], has_results: bool) -> Result<Self> {
        // The crate searches its table from the start.
        static BY_OPCODE: LazyLock<FxHashMap<u32, &grammar::Instruction>> =
            LazyLock::new(|| INSTRUCTION_TABLE.iter().map(|known| (known.opcode as u32, known)).collect());
        let &grammar = BY_OPCODE.get(&opcode).ok_or_else(|| format!("it has the unknown opcode {opcode}"))?;
        let results = if has_results { grammar.operands.iter().filter(is_result).count() } else { 0 };
        let required = grammar.operands.iter().filter(|it| !is_result(it) && it.quantifier == OperandQuantifier::One);
        if words.len() < results + required.count() {
            return Err(format!("Op{}: an operand is missing", grammar.opname));
        }
        let (results, operands) = words.split_at(results);
        let (ty, id) = (results.first().copied().filter(|_| results.len() == 2), results.last().copied().unwrap_or(0));
        Ok(Self { grammar, op: grammar.opcode, ty, id, operands })
    }

    /// Refuses a declaration of what xegen lacks.
    fn supported(self) -> Result<Self> {
        let refuse = |name: &str| Err(format!("the extension {name} is not supported"));
        match (self.op, self.operands) {
            (Op::Extension, name) if SpirvExtension::of(&string(name).0).is_some() => refuse(&string(name).0),
            (Op::Capability, &[capability]) => {
                SpirvCapability::of(capability).map_or(Ok(self), |SpirvCapability::Refused(name)| refuse(name))
            }
            (Op::MemoryModel, &[addressing, ..]) if addressing != AddressingModel::Physical64 as u32 => {
                self.blame(Err("xegen takes OpenCL kernels with 64-bit addresses".into()))
            }
            _ => Ok(self),
        }
    }

    /// The operation that gives a constant's value.
    pub fn applied(self) -> Result<Self> {
        let applied = match self.op {
            Op::SpecConstantOp => Self::parse(self.operands[0], &self.operands[1..], false)?,
            _ => Self::parse(Op::CompositeConstruct as u32, self.operands, false)?,
        };
        Ok(Self { ty: self.ty, id: self.id, ..applied })
    }

    /// Without `Op`.
    pub fn name(self) -> &'static str {
        self.grammar.opname
    }

    pub fn row(self) -> Option<SpirvInstruction> {
        SpirvInstruction::of(self.op as u32)
    }

    /// The ids that its operands start with, and the rest.
    pub fn split_ids(self) -> (&'a [Id], &'a [u32]) {
        use OperandKind::*;
        let kinds = self.grammar.operands.iter().filter(|operand| !is_result(operand));
        let ids = kinds.take_while(|operand| matches!(operand.kind, IdRef | IdScope | IdMemorySemantics));
        let most = ids.map(|it| if it.quantifier == OperandQuantifier::ZeroOrMore { self.operands.len() } else { 1 });
        self.operands.split_at(most.sum::<usize>().min(self.operands.len()))
    }

    /// Names the instruction in an error.
    pub fn blame<T>(self, result: Result<T>) -> Result<T> {
        result.map_err(|why| format!("Op{}: {why}", self.name()))
    }
}
