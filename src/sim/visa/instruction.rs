//! Chooses the operation that an instruction becomes.

use super::decoder::Decoder;
use crate::sim::machine::code::{Control, Operand, Operation, PAST_THE_END, predefined};
use crate::tables::Opcode;
use crate::tables::effects::Verb;
use crate::visa::{self, VarId, op};

impl Decoder<'_> {
    pub(super) fn operation(&self) -> Result<Operation, String> {
        if self.lanes.count == 0 || u32::from(self.lanes.count) + u32::from(self.lanes.offset) > 32 {
            return Err("the execution size and the mask offset pass lane 31".into());
        }
        if let Some(behaviour) = self.instruction.opcode.behaviour() {
            return self.message(behaviour);
        }
        let target = || self.label(self.instruction.operand(0));
        let control = match self.instruction.opcode {
            Opcode::Subroutine => return Err(format!("{PAST_THE_END} of a function")),
            Opcode::Goto => Control::Goto(target()?),
            Opcode::Jmp => Control::Jump(target()?),
            Opcode::Call => Control::Call(target()?),
            Opcode::Ret | Opcode::Fret => Control::Return,
            Opcode::Switchjmp => {
                let op::Switchjmp { index, targets } = op::Switchjmp::of(self.instruction);
                let targets = targets.into_iter().map(|target| self.label(target));
                Control::Switch(self.frame.source(index, 1)?, targets.collect::<Result<_, _>>()?)
            }
            Opcode::Fcall => self.stack_call(self.symbol()?),
            Opcode::Ifcall => self.stack_call(self.frame.source(op::Ifcall::of(self.instruction).address, 1)?),
            Opcode::Or if self.raises_exception() => return Ok(Operation::Exception),
            opcode if opcode.info().is_message => return self.unsupported(),
            _ => return self.arithmetic(),
        };
        Ok(Operation::Control(control))
    }

    fn stack_call(&self, callee: Operand) -> Control {
        let effects = self.instruction.effects(self.frame.function, self.platform);
        let bytes = |verb, var| {
            let ends = effects.iter().filter(|it| it.verb == verb).filter_map(|it| it.bytes_of(var)).map(|it| it.end);
            ends.max().unwrap_or(0).min(predefined::ARGUMENT_REGISTERS * self.grf)
        };
        let (arguments, results) = (bytes(Verb::Reads, VarId::ARG), bytes(Verb::Writes, VarId::RETVAL));
        Control::StackCall { callee, arguments, results }
    }

    /// Whether an `or` sets the bit for a software exception, in the control register's second word.
    fn raises_exception(&self) -> bool {
        use visa::Operand::{Immediate, Register};
        matches!(self.instruction.operands[..], [Register(target), _, Immediate { bits, .. }]
            if target.var == VarId::CR0 && target.offset == 4 && bits >> 29 & 1 == 1)
    }
}
