//! Decodes arithmetic instructions.

use std::str::FromStr;

use super::decoder::Decoder;
use crate::sim::machine::code::{Arithmetic, Function, Operand, Operation, Place, Relation, Scalar};
use crate::tables::{Condition, Opcode};
use crate::visa;

impl Decoder<'_> {
    pub(super) fn arithmetic(&self) -> Result<Operation, String> {
        let (instruction, count) = (self.instruction, u32::from(self.lanes.count));
        let function = match instruction.opcode {
            Opcode::Cmp => Function::Cmp(
                Relation::from_str(&self.choice("condition", Condition::ALL).to_string())
                    .map_err(|error| error.to_string())?,
            ),
            Opcode::Bfn => Function::Bfn(self.number("table") as u8),
            Opcode::Movs | Opcode::Setp | Opcode::Faddr => Function::Mov,
            opcode => Function::from_str(opcode.name()).or_else(|_| self.unsupported())?,
        };
        let (mut results, mut sources) = (Vec::new(), Vec::new());
        for (info, &operand) in instruction.opcode.info().operands.iter().zip(&instruction.operands) {
            match operand {
                _ if info.is_output => results.push(self.frame.destination(operand, count)?),
                visa::Operand::Symbol(_) => sources.push(self.symbol()?),
                visa::Operand::Predicate(var) if instruction.opcode == Opcode::Mov => {
                    sources.push(self.frame.predicate_bits(var)?)
                }
                visa::Operand::Register(register) if function == Function::AddrAdd && sources.is_empty() => {
                    sources.push(self.frame.address_of(register.var, register.offset as i32)?);
                }
                _ => sources.push(self.frame.source(operand, count)?),
            }
        }
        let mut results = results.into_iter();
        let (Some(result), mut second_result, 1..=4) = (results.next(), results.next(), sources.len()) else {
            return self.unsupported();
        };
        match (instruction.opcode, &result.place, instruction.operand(0)) {
            (Opcode::Setp, &Place::Predicate { offset }, _) if sources[0].is_scalar() => {
                return Ok(Operation::SetPredicate { predicate: offset, bits: sources.swap_remove(0) });
            }
            // The high halves start in the register after the low ones.
            (Opcode::Madw, &Place::Strided { stride, .. }, visa::Operand::Register(mut high)) => {
                high.offset += (count * stride).next_multiple_of(self.grf);
                second_result = Some(self.frame.destination(high.into(), count)?);
            }
            // The offset may be the address instead, and the base a number.
            (Opcode::AddrAdd, ..) if sources.get(1).is_some_and(|offset| offset.ty == Scalar::unsigned(8)) => {
                sources = vec![sources.swap_remove(1), self.frame.source(instruction.operand(1), count)?];
            }
            _ => {}
        }
        Ok(Operation::Arithmetic(Arithmetic {
            function,
            saturate: instruction.saturate,
            result,
            second_result,
            sources,
        }))
    }
}

impl Operand {
    fn is_scalar(&self) -> bool {
        matches!(self.place, Place::Immediate(_) | Place::Strided { stride: 0, .. })
    }
}
