//! Messages that are given by their descriptors.

use super::builder::{Arg, Lanes};
use super::emitter::Emitter;
use crate::ir::Value;
use crate::tables::descriptor::RawMessage;
use crate::tables::{Opcode, Type};
use crate::visa::{Exec, Instruction, Operand, Predicate, op};

impl Emitter<'_> {
    /// The operands are more bits of the descriptor, two payloads and the answer, each perhaps null. Their lengths are added.
    pub(super) fn raw_send(
        &mut self,
        lanes: Lanes,
        guard: Arg,
        message: RawMessage,
        [more, first, second, data]: [Arg; 4],
    ) {
        let exec = match lanes {
            Lanes::Part(exec) => exec,
            Lanes::Thread(size) => Exec::unmasked(size),
            _ => Exec::masked(self.simd),
        };
        let lengths =
            [first, second, data].map(|it| (u32::from(it.count()) * it.bytes()).div_ceil(self.platform.grf_bytes()));
        let descriptor = self.with_bits(more, message.descriptor | RawMessage::lengths(lengths[0], lengths[2]));
        let [first, second, data, descriptor] = [first, second, data, descriptor].map(|arg| self.operand(arg, 0));
        let (function, [first_length, second_length, data_length]) = (message.function, lengths.map(|it| it as u8));
        let extended_descriptor = Operand::immediate(function.into(), Type::Ud);
        let message = op::RawSends {
            function,
            first_length,
            second_length,
            data_length,
            extended_descriptor,
            descriptor,
            first,
            second,
            data,
        };
        self.push_guarded(message.build(exec), guard);
    }

    fn with_bits(&mut self, word: Arg, more: u32) -> Arg {
        match word {
            Arg::Null => Arg::immediate(more.into(), Type::Ud),
            Arg::Immediate { bits, .. } => Arg::immediate(bits | u64::from(more), Type::Ud),
            _ => {
                let both = self.temporary(Type::Ud, 1, true);
                self.op(Opcode::Or, &[both, word.part(Type::Ud, 0), Arg::immediate(more.into(), Type::Ud)]);
                both
            }
        }
    }

    /// Null for a condition that always holds.
    pub(super) fn guard(&mut self, condition: Value) -> Arg {
        if self.function.constant_bits(condition) == Some(1) { Arg::Null } else { self.arg(condition) }
    }

    pub(super) fn push_guarded(&mut self, mut message: Instruction, guard: Arg) {
        if let Arg::Flag(flag) = guard {
            message.predicate = Some(Predicate::new(flag.var, flag.inverted));
        }
        self.push(message);
    }
}
