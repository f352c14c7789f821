//! Decodes a `send` as the vISA message that its descriptors name.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::operand::{Decoder, is_null};
use super::registers::Registers;
use crate::native::{Message, Words, encoding};
use crate::sim::machine::code::{Barrier, Decoded, Lanes, LateSend, Operand, Operation, Place, SendDecoder, Staging};
use crate::sim::visa::{self as front, Frame};
use crate::tables::descriptor::Sent;
use crate::tables::native::Instruction;
use crate::tables::{OperandPlace, SharedFunction, Type};
use crate::visa::{self, Exec};

/// The bits of an extended descriptor that hold the length of the second payload, unless the instruction does.
const LOW_BITS: u32 = 0xfff;

#[derive(Debug)]
struct Send {
    it: Instruction,
    registers: Arc<Registers>,
    /// Whether the thread waits for a barrier before it does anything else.
    waits_next: bool,
}

impl Decoder<'_> {
    pub fn message(&self, waits_next: bool) -> Result<Operation, String> {
        let (it, address) = (self.it, |dword: u32| self.registers.addresses + 4 * dword);
        if it.ends_thread && matches!(it.unit, SharedFunction::Gtwy | SharedFunction::Ts | SharedFunction::Btd) {
            return Ok(Operation::End);
        }
        let [base, state] = it.scalars().map(|byte| Some(self.registers.scalars + byte?));
        Ok(Operation::Send(Box::new(LateSend {
            constants: [it.descriptor, it.extended_descriptor.into()],
            registers: [
                it.indirect_descriptor.then(|| address(0)),
                it.indirect_extended.then(|| address(it.extended_slot.into())),
                base,
                state,
            ],
            decoder: Arc::new(Send { it: it.clone(), registers: self.registers.clone(), waits_next }),
        })))
    }
}

impl Send {
    /// The registers of the answer and of the two payloads.
    fn lengths(&self, words: &Words) -> Result<[u32; 3], String> {
        let (mut it, platform) = (self.it.clone(), self.registers.platform);
        (it.descriptor, it.indirect_descriptor, it.indirect_extended) = (words.values[0], false, false);
        it.extended_descriptor |= if it.second_length == 0 { words.values[2] as u32 & LOW_BITS } else { 0 };
        let encoding = encoding(platform)?;
        Ok([encoding.response_length, encoding.payload_length, encoding.second_payload_length]
            .map(|term| term(&it, platform) as u32))
    }

    fn message(&self, words: &Words) -> Result<(Message, [u32; 8]), String> {
        let (mut words, [descriptor, extended, register, ..]) = (*words, words.values);
        // Unless it is all a surface's offset, the register stands for the whole extended descriptor.
        let found = Message::decode(encoding(self.registers.platform)?, self.it.unit, &words)
            .filter(|(it, _)| !it.bindless.is_empty());
        words.values[1] |= if found.is_none() && !self.it.whole_surface { register } else { 0 };
        match found.or_else(|| Message::decode(encoding(self.registers.platform).ok()?, self.it.unit, &words)) {
            Some((message, found)) if !self.it.ends_thread => {
                let header_bits = if message.has_header { found.header_bits } else { [0; 8] };
                Ok((message, header_bits))
            }
            _ => Err(format!(
                "the simulator does not model the message to `{}` with the descriptors {:#x} and {descriptor:#x}",
                self.it.unit,
                extended | register
            )),
        }
    }

    /// Gives the operands that are sent their places in the payload, which has `lengths` registers.
    fn place_payload(
        &self,
        message: &Message,
        instruction: &mut visa::Instruction,
        lengths: [u32; 2],
    ) -> Result<(), String> {
        let (platform, var) = (self.registers.platform, self.registers.payload.0);
        let (grf, name) = (platform.grf_bytes(), message.opcode.name());
        let registers = |instruction: &visa::Instruction, index: usize| {
            let mut padded = instruction.clone();
            padded.exec.size = padded.exec.size.max(message.least_lanes);
            let plain = u32::from(padded.exec.size) * element_type(message, index).bytes();
            padded.operand_bytes(index, platform).unwrap_or(plain).div_ceil(grf)
        };
        let (mut at, total) = (u32::from(message.has_header), lengths[0] + lengths[1]);
        for (position, &Sent { operand, is_optional, starts_second }) in message.sent.iter().enumerate() {
            let later = message.sent[position + 1..].iter();
            let ends_first = lengths[1] > 0 && later.clone().any(|it| it.starts_second);
            let kept: u32 = later.filter(|it| !it.is_optional).map(|it| registers(instruction, it.operand)).sum();
            let end = if ends_first { lengths[0] } else { total.saturating_sub(kept) };
            at = if starts_second && lengths[1] > 0 { lengths[0] } else { at };
            let (size, ty) = (registers(instruction, operand), element_type(message, operand));
            let placed = |at: u32| visa::Operand::vector(var, at * grf, ty);
            if message.opcode.info().operands[operand].variadic {
                instruction.operands.truncate(operand);
                instruction.operands.extend((at..end).step_by(size as usize).filter(|at| at + size <= end).map(placed));
                at = end;
            } else if at + size <= end {
                instruction.operands[operand] = placed(at);
                at += size;
            } else if !is_optional {
                return Err(format!("the payload of {total} registers is too short for this `{name}`"));
            }
        }
        Ok(())
    }

    fn instruction(&self, message: &Message, lengths: [u32; 3]) -> Result<visa::Instruction, String> {
        let (it, registers, grf) = (&self.it, &self.registers, self.registers.platform.grf_bytes());
        let exec = Exec { size: message.lanes.unwrap_or(it.lanes as u8), offset: 0, no_mask: message.lanes == Some(1) };
        let blank = vec![visa::Operand::Null; message.opcode.info().operands.len()];
        let mut instruction =
            visa::Instruction { fields: message.fields, ..visa::Instruction::new(message.opcode, exec, &blank) };
        for &(operand, number) in &message.numbers {
            instruction.operands[operand] =
                visa::Operand::immediate(number, if number >> 32 == 0 { Type::Ud } else { Type::Uq });
        }
        for &(operand, dword) in &message.held {
            instruction.operands[operand] =
                visa::Operand::scalar(registers.payload.0, 4 * dword, element_type(message, operand));
        }
        self.place_payload(message, &mut instruction, [lengths[1], lengths[2]])?;
        if let Some((operand, is_trimmed)) = message.returned.filter(|_| lengths[0] > 0 && !is_null(&it.operands[0])) {
            let start = registers.general(it.operands[0].number, 0, lengths[0] * grf)? - registers.general.1;
            instruction.operands[operand] =
                visa::Operand::vector(registers.general.0, start, element_type(message, operand));
            let needed = instruction.operand_bytes(operand, registers.platform).map(|bytes| bytes.div_ceil(grf));
            if let Some(needed) = needed.filter(|&needed| needed > lengths[0] && !is_trimmed && !it.is_wide_message()) {
                return Err(format!(
                    "this `{}` answers with {needed} registers, not {}",
                    message.opcode.name(),
                    lengths[0]
                ));
            }
        }
        Ok(instruction)
    }
}

fn element_type(message: &Message, operand: usize) -> Type {
    match message.element_bytes.iter().find(|(index, _)| *index == operand) {
        Some((_, 2)) => Type::Uw,
        Some((_, 8)) => Type::Uq,
        _ => Type::Ud,
    }
}

impl SendDecoder for Send {
    fn payload(&self, words: &Words) -> Result<Staging, String> {
        let ([_, first, second], header_bits) = (self.lengths(words)?, self.message(words)?.1);
        let (registers, [_, source, more, _]) = (&self.registers, self.it.operands);
        let (grf, to) = (registers.platform.grf_bytes(), registers.payload.1);
        if source.place == OperandPlace::Indirect {
            let runs = [(registers.scalars + source.start(), first), (0, 0)];
            return Ok(Staging { to, runs, file: Some(registers.file()), header_bits });
        }
        let run =
            |number: u32, length: u32| registers.general(number, 0, length * grf).map(|start| (start, length * grf));
        Ok(Staging { to, runs: [run(source.number, first)?, run(more.number, second)?], file: None, header_bits })
    }

    fn decode(&self, words: &Words) -> Result<Decoded, String> {
        let (message, lengths, platform) = (self.message(words)?.0, self.lengths(words)?, self.registers.platform);
        if let Some(dword) = message.undefined_dword(words) {
            return Err(format!("a never-written register reaches dword {dword} of a message's header"));
        }
        let (instruction, frame) = (&self.instruction(&message, lengths)?, &Frame::new(&self.registers.function)?);
        let mut lanes = Lanes { count: instruction.exec.size, offset: 0, no_mask: instruction.exec.no_mask };
        let (symbols, handles, grf) = (&FxHashMap::default(), &message.bindless, platform.grf_bytes());
        let decoder = front::Decoder { instruction, lanes, frame, labels: &[], symbols, handles, platform, grf };
        let mut operation =
            message.opcode.behaviour().map_or_else(|| decoder.unsupported(), |it| decoder.message(it))?;
        match &mut operation {
            Operation::Access(access) => {
                access.offset += message.origin;
                if message.has_lane_per_dword {
                    lanes = access.deal_to_lanes(self.it.lanes as u8);
                }
            }
            Operation::Status(access) => access.offset += message.origin,
            Operation::Texel(access) => access.trim(lengths[0] * grf),
            Operation::Barrier(barrier) => **barrier = self.signal(barrier),
            _ => {}
        }
        Ok(Decoded { operation, lanes })
    }
}

impl Send {
    fn signal(&self, barrier: &Barrier) -> Barrier {
        let (number, waits_next) =
            (|it: &Operand| if let Place::Immediate(number) = it.place { number } else { 0 }, self.waits_next);
        match barrier {
            Barrier::NamedSignal(parts) => {
                let [id, role, producers, consumers] = parts.each_ref().map(number);
                Barrier::Sent {
                    id: id as usize,
                    role,
                    counts: Some([producers as usize, consumers as usize]),
                    waits_next,
                }
            }
            _ => Barrier::Sent { id: 0, role: 0, counts: None, waits_next },
        }
    }
}
