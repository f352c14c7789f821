//! All that an instruction reads and writes in registers.

use std::ops::Range;

use smallvec::SmallVec;

use super::{AttributeValue, Function, Instruction, Operand, Region, Register, VarId, VariableKind};
use crate::tables::behaviour::Role;
use crate::tables::effects::{PredicateUse, State, Target, Usage, Verb};
use crate::tables::{Formula, OperandInfo, OperandKind, Platform, Property, Type};

/// One use of storage. An instruction reads first, then clobbers, then writes.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Effect {
    pub verb: Verb,
    pub storage: Storage,
    /// Of a write: some of the old contents may stay, even where the execution mask has every lane on.
    pub is_partial: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Storage {
    /// From the first byte that is used to the last. A predicate has eight lanes in a byte.
    Bytes(VarId, Range<u32>),
    /// Any byte of a variable that some instruction [addresses](Verb::Addresses).
    Indirect,
    Accumulator,
}

impl Effect {
    pub fn bytes_of(&self, var: VarId) -> Option<Range<u32>> {
        match &self.storage {
            Storage::Bytes(own, bytes) if *own == var => Some(bytes.clone()),
            _ => None,
        }
    }
}

impl Instruction {
    /// What it reads and writes as an instruction of `function`. It may name more than is touched, and never less.
    pub fn effects(&self, function: &Function, platform: Platform) -> SmallVec<[Effect; 8]> {
        let mut list = List { instruction: self, function, platform, effects: SmallVec::new() };
        list.add_surroundings();
        let usages = self.opcode.effects().usages;
        for index in 0..self.operands.len() {
            if self.opcode.operand(index).is_some_and(|info| info.is_output) {
                list.add_operand(Verb::Writes, index);
            } else if !usages.iter().any(|usage| usage.target == Target::Operand(index)) {
                list.add_operand(Verb::Reads, index);
            }
        }
        usages.iter().for_each(|usage| list.add_usage(usage));
        list.effects
    }

    /// The bytes that move through an operand, where its definition or its effects say.
    pub fn stated_bytes(&self, index: usize, platform: Platform) -> Option<u32> {
        let in_effects = || Some(self.bytes_by(self.opcode.effects().size_of(index)?, platform));
        self.operand_bytes(index, platform).or_else(in_effects)
    }

    /// The bytes from a register operand's start to its last element, where its kind says.
    #[inline]
    pub fn reach(&self, info: &OperandInfo, Register { ty, region, .. }: Register) -> Option<u32> {
        let elements = if info.is_bytes() && !(info.takes(OperandKind::Scalar) && region == Region::SCALAR) {
            (self.opcode.is(Property::Sampler) && info.variadic).then_some(self.exec.size.into())?
        } else if info.takes(OperandKind::Vector) {
            let region = if info.is_output { Region::strided(region.destination_stride()) } else { region };
            region.furthest(self.exec.size.into()) + 1
        } else {
            (!info.takes(OperandKind::Variable)).then_some(1)?
        };
        Some(elements * ty.bytes())
    }

    /// Where the high halves of the results go, if the opcode writes an operand in halves.
    pub fn high_halves(&self, platform: Platform) -> Option<Register> {
        let Operand::Register(low) = self.operand(self.opcode.effects().halves?) else { return None };
        let bytes = u32::from(self.exec.size) * u32::from(low.region.destination_stride()) * low.ty.bytes();
        Some(Register { offset: low.offset + bytes.next_multiple_of(platform.grf_bytes()), ..low })
    }

    fn bytes_by(&self, size: &Formula<i64>, platform: Platform) -> u32 {
        (size.evaluate)(self.form(), platform).clamp(0, i32::MAX.into()) as u32
    }
}

struct List<'a> {
    instruction: &'a Instruction,
    function: &'a Function,
    platform: Platform,
    effects: SmallVec<[Effect; 8]>,
}

impl List<'_> {
    fn add(&mut self, verb: Verb, storage: Storage, has_gaps: bool) {
        let Instruction { opcode, predicate, .. } = self.instruction;
        let is_guarded = predicate.is_some() && opcode.predicate_use() == PredicateUse::Masks;
        self.effects.push(Effect { verb, storage, is_partial: verb == Verb::Writes && (has_gaps || is_guarded) });
    }

    fn add_bytes(&mut self, verb: Verb, var: VarId, start: u32, bytes: u32, has_gaps: bool) {
        if bytes > 0 {
            self.add(verb, Storage::Bytes(var, start..start.saturating_add(bytes)), has_gaps);
        }
    }

    fn add_whole(&mut self, verb: Verb, var: VarId) {
        self.add_bytes(verb, var, 0, self.function.variable(var).bytes(), true);
    }

    fn add_bits(&mut self, verb: Verb, var: VarId) {
        let exec = self.instruction.exec;
        let (first, end) = (u32::from(exec.offset), u32::from(exec.offset) + u32::from(exec.size));
        self.add_bytes(verb, var, first / 8, end.div_ceil(8) - first / 8, (first | end) % 8 != 0);
    }

    /// Elements of an address, surface or sampler variable.
    fn add_slots(&mut self, verb: Verb, var: VarId, first: u8, count: u8) {
        let bytes = self.function.variable(var).ty.bytes();
        self.add_bytes(verb, var, u32::from(first) * bytes, u32::from(count) * bytes, false);
    }

    /// What any opcode uses without saying so.
    fn add_surroundings(&mut self) {
        let Instruction { opcode, exec, predicate, ref operands, .. } = *self.instruction;
        if let Some(predicate) = predicate {
            let is_written = opcode.predicate_use() == PredicateUse::Written;
            self.add_bits(if is_written { Verb::Writes } else { Verb::Reads }, predicate.var);
        }
        if !exec.no_mask {
            self.add_whole(Verb::Reads, VarId::CE0);
        }
        // A message's header is made from `r0`, and `cr0` has the floating-point modes.
        if opcode.info().is_message {
            self.add_whole(Verb::Reads, VarId::R0);
        } else if operands.iter().any(|operand| operand.ty().is_some_and(Type::is_float)) {
            self.add_whole(Verb::Reads, VarId::CR0);
        }
    }

    fn add_operand(&mut self, verb: Verb, index: usize) {
        let instruction = self.instruction;
        let (Some(info), operand) = (instruction.opcode.operand(index), instruction.operand(index)) else { return };
        let lanes = if info.takes(OperandKind::Vector) || info.is_output { instruction.exec.size } else { 1 };
        let Some(var) = operand.variable() else { return };
        match operand {
            Operand::Indirect { slot, region, .. } => {
                let is_per_row = region.vertical == Region::ADDRESS_PER_ROW;
                self.add_slots(
                    Verb::Reads,
                    var,
                    slot,
                    if is_per_row { lanes.div_ceil(region.width.max(1)) } else { 1 },
                );
                self.add(verb, Storage::Indirect, true);
            }
            _ if verb == Verb::Addresses && self.function.variable(var).kind == VariableKind::Address => {}
            Operand::AddressOf { .. } => self.add_whole(Verb::Addresses, var),
            _ if verb == Verb::Addresses || info.takes(OperandKind::Variable) => self.add_whole(verb, var),
            Operand::Register(register) => self.add_register(verb, index, info, register),
            // Into a register, a predicate is read as one integer.
            Operand::Predicate(_) if !info.is_output && !matches!(instruction.operand(0), Operand::Predicate(_)) => {
                self.add_whole(verb, var)
            }
            Operand::Predicate(_) => self.add_bits(verb, var),
            Operand::Address { slot, width, .. } => {
                self.add_slots(verb, var, slot, if info.is_output { lanes } else { width.max(1) })
            }
            Operand::State { index, .. } => self.add_slots(verb, var, index, lanes),
            Operand::Null | Operand::Immediate { .. } | Operand::Label(_) | Operand::Symbol(_) => {}
        }
    }

    fn add_register(&mut self, verb: Verb, index: usize, info: &OperandInfo, register: Register) {
        let (instruction, grf, Register { var, offset, .. }) = (self.instruction, self.platform.grf_bytes(), register);
        let reach = instruction.reach(info, register);
        let is_strided = !info.is_bytes() && instruction.exec.size > 1 && register.region.destination_stride() > 1;
        if let Some(high) = instruction.high_halves(self.platform)
            && instruction.opcode.effects().halves == Some(index)
        {
            [offset, high.offset]
                .into_iter()
                .for_each(|at| self.add_bytes(verb, var, at, reach.unwrap_or(0), is_strided));
            return;
        }
        let rest = self.function.variable(var).bytes().saturating_sub(offset);
        let Some(mut bytes) = instruction.stated_bytes(index, self.platform).or(reach) else {
            return self.add_bytes(verb, var, offset, rest, true);
        };
        if info.is_output && instruction.has_flag(Role::NullMask) {
            bytes = bytes.next_multiple_of(grf) + grf;
        }
        self.add_bytes(verb, var, offset, bytes, is_strided);
        // A message writes whole registers.
        if verb == Verb::Writes && instruction.opcode.info().is_message && bytes < rest {
            self.add_bytes(Verb::Clobbers, var, offset + bytes, bytes.next_multiple_of(grf).min(rest) - bytes, false);
        }
    }

    fn add_usage(&mut self, &Usage { verb, target, ref size, ref condition }: &Usage) {
        let (instruction, platform) = (self.instruction, self.platform);
        if condition.as_ref().is_some_and(|condition| !(condition.evaluate)(instruction.form(), platform)) {
            return;
        }
        let var = match target {
            Target::Operand(index) => return self.add_operand(verb, index),
            Target::State(State::Accumulator) => return self.add(verb, Storage::Accumulator, true),
            Target::State(State::Arg) => VarId::ARG,
            Target::State(State::Retval) => VarId::RETVAL,
            Target::State(State::Sp) => VarId::SP,
            Target::State(State::Fp) => VarId::FP,
            Target::State(State::R0) => VarId::R0,
            Target::State(State::Cr0) => VarId::CR0,
            Target::State(State::Sr0) => VarId::SR0,
            Target::State(State::Ce0) => VarId::CE0,
            Target::State(State::ImplArgBufPtr) => VarId::IMPL_ARG_BUF_PTR,
            Target::State(State::LocalIdBufPtr) => VarId::LOCAL_ID_BUF_PTR,
        };
        let declared = || match self.function.attribute("RetValSize") {
            Some(&AttributeValue::Number(registers @ 0..=255)) if (verb, var) == (Verb::Reads, VarId::RETVAL) => {
                Some(registers as u32 * platform.grf_bytes())
            }
            _ => None,
        };
        match size.as_ref().map(|size| instruction.bytes_by(size, platform)).or_else(declared) {
            Some(bytes) => self.add_bytes(verb, var, 0, bytes, false),
            None => self.add_whole(verb, var),
        }
    }
}

#[cfg(test)]
mod tests;
