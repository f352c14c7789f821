//! The operands of messages: payloads that start on a register, and surfaces and samplers.

use smallvec::SmallVec;

use super::{Arg, Builder, Reg, unsigned_type};
use crate::tables::behaviour::Role;
use crate::tables::{Feature, Opcode, OperandKind, Property, Type};
use crate::visa::{Exec, Instruction, Operand, Predicate, Region, Register, VarId, build};

/// The element of a sampler's result that says whether all its texels were resident.
const FEEDBACK: u16 = 4;

/// How a message wants a payload.
#[derive(Clone, Copy)]
struct Layout {
    /// What one lane's element takes.
    slot: Type,
    lanes: u32,
    /// Bytes from one element of a vector to the next.
    pitch: u32,
}

impl Builder {
    /// With `is_whole`, a payload is all of a value's bytes as they lie.
    #[inline(never)]
    pub(super) fn issue_message(&mut self, mut instruction: Instruction, mut args: &[Arg], is_whole: bool) {
        let (opcode, exec) = (instruction.opcode, instruction.exec);
        let required = opcode.info().operands.len();
        while args.len() > required && matches!(args.last(), Some(Arg::Immediate { bits: 0, .. })) {
            args = &args[..args.len() - 1];
        }

        let (mut unpack, mut null_mask) = (SmallVec::<[_; 1]>::new(), None);
        let (paired, surface) = (opcode.operand_for(Role::Paired), opcode.operand_for(Role::Surface));
        for (index, &arg) in args.iter().enumerate() {
            let Some(info) = opcode.operand(index) else { break };
            let is_paired = paired == Some(index);
            let operand = match arg {
                Arg::Null | Arg::Fixed(_) | Arg::Flag(_) => self.operand(arg, 0),
                // No surface records feedback.
                Arg::Immediate { bits: 0, .. } if is_paired => Operand::Null,
                _ if is_paired && !self.handles.are_bindless => {
                    return self.fail("only a bindless surface can record a sampler's feedback");
                }
                _ if info.is_bytes() => {
                    let arg = if is_paired { arg.part(Type::Ud, 0) } else { arg };
                    let layout = self.layout(&instruction, arg, is_whole || is_paired);
                    let exec = if is_paired { Exec::SCALAR } else { exec };
                    if info.is_output && arg.count() == FEEDBACK + 1 {
                        null_mask = opcode.field_for(Role::NullMask);
                    }
                    let own = (null_mask.is_none() || !info.is_output)
                        .then(|| self.in_place(arg, layout, exec, info.is_output));
                    own.flatten().unwrap_or_else(|| {
                        let bytes = (layout.pitch * u32::from(arg.count())).next_multiple_of(layout.slot.bytes());
                        let var =
                            self.code.new_general(layout.slot, bytes / layout.slot.bytes(), self.platform.grf_bytes());
                        if info.is_output {
                            unpack.push((arg, var, layout))
                        } else {
                            self.repack(arg, var, layout, exec, false)
                        }
                        Operand::vector(var, 0, layout.slot)
                    })
                }
                _ if !arg.is_uniform() && !info.takes(OperandKind::Vector) => {
                    return self.fail(format!("its `{}` differs from lane to lane", info.name));
                }
                _ if self.platform.has(Feature::AddressedStates)
                    && (surface == Some(index) || info.takes(OperandKind::Sampler)) =>
                {
                    self.address_of_state(arg)
                }
                _ if info.takes(OperandKind::Surface) => self.bind_surface(arg),
                _ if info.takes(OperandKind::Sampler) => self.bind_sampler(arg),
                _ if surface == Some(index) && arg.bytes() == 8 => self.operand(arg.part(Type::Ud, 0), 0),
                // The text has no place for a 64-bit number without a type.
                Arg::Immediate { .. } if arg.bytes() == 8 && info.takes(OperandKind::Value) => {
                    let address = self.copied(arg, true);
                    self.operand(address, 0)
                }
                _ => self.operand(arg, exec.offset),
            };
            instruction.operands.push(operand);
        }
        null_mask.into_iter().for_each(|field| instruction.set_field(field, 1));
        self.suit_handles(&mut instruction);
        instruction.adapt(self.platform);
        if let Err(reason) = instruction.check_form(self.platform) {
            self.fail(format!("its message `{}` is not legal: {reason}", opcode.name()));
        }
        let predicate = instruction.predicate.filter(|_| !exec.no_mask);
        self.push(instruction);
        for (arg, var, layout) in unpack {
            if null_mask.is_some() {
                self.spread_bits(exec, Operand::vector(var, u32::from(FEEDBACK) * layout.pitch, layout.slot));
            }
            let first = self.code.instructions.len();
            self.repack(arg, var, layout, exec, true);
            self.code.instructions[first..].iter_mut().for_each(|copy| copy.predicate = predicate);
        }
    }

    /// Turns the bits that start `row`, one for each lane of `exec`, into elements of all ones or all zeros.
    pub fn spread_bits(&mut self, exec: Exec, row: Operand) {
        let Operand::Register(Register { var, offset, ty, .. }) = row else { return };
        let (word, flag) = (self.temporary(Type::Ud, 1, true), self.code.new_predicate(self.simd.into()));
        self.op(
            Opcode::Shl,
            &[word, Arg::uniform(var, offset, Type::Ud, 1), Arg::immediate(exec.offset.into(), Type::Ud)],
        );
        let bits = self.operand(word.part(unsigned_type(u32::from(self.simd / 8).max(2)), 0), 0);
        self.push(build::setp(Exec::unmasked(self.simd), Operand::Predicate(flag), bits));
        let ty = if ty.bytes() == 2 { Type::W } else { Type::D };
        let [ones, zeros] = [!0, 0].map(|bits| self.operand(Arg::immediate(bits, ty), 0));
        let mut choice = build::sel(exec, Operand::vector(var, offset, ty), ones, zeros);
        choice.predicate = Some(Predicate::new(flag, false));
        self.push(choice);
    }

    fn layout(&self, instruction: &Instruction, arg: Arg, is_whole: bool) -> Layout {
        let ty = arg.ty().unwrap_or(Type::Ud);
        let is_block = is_whole && (arg.count() > 1 || !arg.is_uniform());
        if is_block {
            let lanes = if arg.is_uniform() { 1 } else { self.simd.into() };
            return Layout { slot: ty, lanes, pitch: lanes * ty.bytes() };
        }
        let slot = match ty {
            _ if ty.bytes() >= 4 || instruction.opcode.is(Property::Sampler) => ty,
            Type::B | Type::W => Type::D,
            _ => Type::Ud,
        };
        let lanes = if is_whole { 1 } else { instruction.exec.size.into() };
        let bytes = lanes * slot.bytes();
        Layout {
            slot,
            lanes,
            pitch: if arg.count() > 1 { bytes.next_multiple_of(self.platform.grf_bytes()) } else { bytes },
        }
    }

    /// The operand, if the value's own registers have the layout.
    fn in_place(&mut self, arg: Arg, layout: Layout, exec: Exec, is_output: bool) -> Option<Operand> {
        let (Arg::Register(reg), Operand::Register(register)) = (arg, self.operand(arg, exec.offset)) else {
            return None;
        };
        let grf = self.platform.grf_bytes();
        let lane_bytes = u32::from(reg.stride) * reg.ty.bytes();
        let lanes_fit = if reg.stride == 0 { layout.lanes == 1 } else { lane_bytes == layout.slot.bytes() };
        let bytes = layout.pitch * u32::from(reg.count);
        let variable = self.code.variable(register.var);
        // A message writes whole registers.
        let spares_neighbours = !is_output || bytes.is_multiple_of(grf) || register.offset + bytes == variable.bytes();
        let is_movable =
            register.var.predefined_name().is_none() && self.code.inputs.last().is_none_or(|it| it.var < register.var);
        let fits = lanes_fit
            && layout.lanes <= self.chunk.into()
            && (reg.count == 1 || u32::from(reg.pitch) == layout.pitch)
            && register.offset.is_multiple_of(grf)
            && register.offset + bytes <= variable.bytes()
            && (variable.align >= grf || is_movable)
            && spares_neighbours;
        fits.then(|| {
            self.code.variables[register.var.index()].align = grf;
            Operand::vector(register.var, register.offset, layout.slot)
        })
    }

    /// Copies between a value and the payload in `var`.
    fn repack(&mut self, arg: Arg, var: VarId, layout: Layout, exec: Exec, is_output: bool) {
        let Some(ty) = arg.ty() else { return };
        let size = layout.lanes.min(self.chunk.into());
        let in_halves = ty.bytes() == 8 && !self.platform.has(Feature::Int64Move);
        let piece = match ty {
            _ if in_halves => Type::Ud,
            Type::B | Type::W | Type::F => ty,
            _ => unsigned_type(ty.bytes()),
        };
        // Widening writes the whole slot, which tells the register allocator that nothing older is live.
        let slot = if is_output || layout.slot.bytes() == ty.bytes() { piece } else { layout.slot };
        let stride = if size == 1 { 0 } else { (layout.slot.bytes() / slot.bytes()) as u8 };
        for element in 0..arg.count() {
            for first in (0..layout.lanes).step_by(size as usize) {
                for half in 0..=u32::from(in_halves) {
                    let offset = u32::from(element) * layout.pitch + first * layout.slot.bytes() + 4 * half;
                    let packed = Register::new(var, offset, slot, Region::strided(stride)).into();
                    let lane = exec.offset + first as u8;
                    let value = self.operand(arg.element(element).part(piece, half), lane);
                    // Only a live lane's own slot may change.
                    let no_mask = exec.no_mask && (!is_output || matches!(arg, Arg::Register(Reg { stride: 0, .. })));
                    let exec = Exec { size: size as u8, offset: lane, no_mask };
                    self.push(if is_output {
                        build::mov(exec, value, packed)
                    } else {
                        build::mov(exec, packed, value)
                    });
                }
            }
        }
    }
}
