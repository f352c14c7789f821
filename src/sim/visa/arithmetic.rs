//! Decodes the instructions that have a meaning in the definitions.

use super::decoder::Decoder;
use crate::meaning::{Meaning, Output};
use crate::sim::machine::code::{Arithmetic, Operand, Operation, Place, Scalar};
use crate::tables::effects::PredicateUse;
use crate::tables::{Opcode, Type};
use crate::visa;

impl Decoder<'_> {
    pub(super) fn arithmetic(&self) -> Result<Operation, String> {
        let (instruction, meaning) = (self.instruction, self.meaning()?);
        let (results, mut sources) = (self.results(meaning)?, self.sources()?);
        if let (Opcode::Setp, Place::Predicate { offset }) = (instruction.opcode, &results[0].place)
            && matches!(sources[0].place, Place::Immediate(_) | Place::Strided { stride: 0, .. })
        {
            return Ok(Operation::SetPredicate { predicate: *offset, bits: sources.swap_remove(0) });
        }
        sources.extend(meaning.fields.iter().map(|&field| Operand::constant(instruction.field(field) as u64)));
        let arithmetic = Arithmetic::new(meaning, results, sources, instruction.saturate);
        Ok(Operation::Arithmetic(Arithmetic {
            is_masked_by_predicate: instruction.opcode.predicate_use() == PredicateUse::Masks,
            ..arithmetic
        }))
    }

    fn meaning(&self) -> Result<&'static Meaning, String> {
        let (opcode, operands) = (self.instruction.opcode, self.instruction.opcode.info().operands.len());
        // A predicate, an address or a name counts as an integer.
        let types: Vec<_> =
            (0..operands).map(|index| self.instruction.operand(index).ty().unwrap_or(Type::Ud)).collect();
        Meaning::of_opcode(opcode, &types, |field| self.instruction.field(field)).ok_or_else(|| {
            let types: Vec<_> = types.iter().map(Type::to_string).collect();
            let case = if Meaning::is_stated(opcode) { format!(" of {}", types.join(", ")) } else { String::new() };
            format!("the simulator does not model `{}`{case}: the definitions state no meaning", opcode.name())
        })
    }

    fn operands(&self, are_outputs: bool) -> impl Iterator<Item = visa::Operand> {
        let declared = self.instruction.opcode.info().operands.iter().enumerate();
        declared
            .filter(move |(_, info)| info.is_output == are_outputs)
            .map(|(index, _)| self.instruction.operand(index))
    }

    fn results(&self, meaning: &Meaning) -> Result<Vec<Operand>, String> {
        let (count, mut written) = (u32::from(self.lanes.count), self.operands(true));
        let mut result = |output: &Output| {
            let operand = match output {
                Output::Operand(_) => written.next().unwrap_or_default(),
                Output::HighHalf => {
                    self.instruction.high_halves(self.platform).ok_or("a result in two halves needs a variable")?.into()
                }
                Output::Predicate => {
                    self.instruction.predicate.map_or(visa::Operand::Null, |it| visa::Operand::Predicate(it.var))
                }
            };
            self.frame.destination(operand, count)
        };
        meaning.outputs.iter().map(&mut result).collect()
    }

    fn sources(&self) -> Result<Vec<Operand>, String> {
        let (opcode, count) = (self.instruction.opcode, u32::from(self.lanes.count));
        let source = |operand| match operand {
            visa::Operand::Symbol(_) => self.symbol(),
            visa::Operand::Predicate(var) if opcode == Opcode::Mov => self.frame.predicate_bits(var),
            _ => self.frame.source(operand, count),
        };
        match (opcode, &self.operands(false).collect::<Vec<_>>()[..]) {
            // The offset may be the address instead, and the base a number.
            (Opcode::AddrAdd, &[base, offset]) if source(offset)?.ty == Scalar::unsigned(8) => {
                Ok(vec![source(offset)?, source(base)?])
            }
            (Opcode::AddrAdd, &[visa::Operand::Register(base), offset]) => {
                Ok(vec![self.frame.address_of(base.var, base.offset as i32)?, source(offset)?])
            }
            (_, operands) => operands.iter().copied().map(source).collect(),
        }
    }
}
