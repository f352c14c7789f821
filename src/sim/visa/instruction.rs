//! Chooses the operation that an instruction becomes.

use super::decoder::Decoder;
use crate::sim::machine::code::{Barrier, Control, Operand, Operation, predefined};
use crate::tables::Opcode;
use crate::visa;

pub(super) const PAST_THE_END: &str = "execution runs past the end of a function";

impl Decoder<'_> {
    pub(super) fn operation(&self) -> Result<Operation, String> {
        if self.lanes.count == 0 || u32::from(self.lanes.count) + u32::from(self.lanes.offset) > 32 {
            return Err("the execution size and the mask offset pass lane 31".into());
        }
        let target = || self.label(self.instruction.operand(0));
        let barrier = |barrier| Ok(Operation::Barrier(Box::new(barrier)));
        let control = match self.instruction.opcode {
            Opcode::Subroutine => return Err(PAST_THE_END.into()),
            Opcode::Goto => Control::Goto(target()?),
            Opcode::Jmp => Control::Jump(target()?),
            Opcode::Call => Control::Call(target()?),
            Opcode::Ret | Opcode::Fret => Control::Return,
            Opcode::Switchjmp => {
                let targets = self.instruction.operands.iter().skip(1).map(|target| self.label(*target));
                Control::Switch(self.scalar("index")?, targets.collect::<Result<_, _>>()?)
            }
            opcode @ (Opcode::Fcall | Opcode::Ifcall) => {
                let bytes = |field| self.number(field).min(predefined::ARGUMENT_REGISTERS) * self.grf;
                let callee = if opcode == Opcode::Fcall { self.symbol()? } else { self.scalar("address")? };
                Control::StackCall {
                    callee,
                    arguments: bytes("argument_registers"),
                    results: bytes("result_registers"),
                }
            }
            Opcode::Barrier => return barrier(Barrier::Full),
            Opcode::SbarrierSignal => return barrier(Barrier::Signal),
            Opcode::SbarrierWait => return barrier(Barrier::Wait),
            Opcode::NbarrierWait => return barrier(Barrier::NamedWait(self.scalar("id")?)),
            Opcode::NbarrierSignal => {
                let [id, role, producers, consumers] =
                    ["id", "role", "producers", "consumers"].map(|name| self.scalar(name));
                return barrier(Barrier::NamedSignal([id?, role?, producers?, consumers?]));
            }
            Opcode::NbarrierSignalAll => {
                let threads = self.scalar("threads")?;
                return barrier(Barrier::NamedSignal([
                    self.scalar("id")?,
                    Operand::constant(0),
                    threads.clone(),
                    threads,
                ]));
            }
            Opcode::Or if self.raises_exception() => return Ok(Operation::Exception),
            Opcode::Dpas | Opcode::Dpasw => return self.dpas(),
            opcode if opcode.info().is_message => return self.message(),
            _ => return self.arithmetic(),
        };
        Ok(Operation::Control(control))
    }

    /// Whether an `or` sets the bit for a software exception, in the control register's second word.
    fn raises_exception(&self) -> bool {
        use visa::Operand::{Immediate, Register};
        matches!(self.instruction.operands[..], [Register(target), _, Immediate { bits, .. }]
            if target.var == visa::VarId::CR0 && target.offset == 4 && bits >> 29 & 1 == 1)
    }
}
