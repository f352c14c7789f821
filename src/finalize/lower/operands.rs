//! Gives vISA's variables and operands their places.

use super::lowerer::{Lowerer, frame};
use super::prolog::arrival;
use crate::finalize::code::{Arg, Home, Op, Place, Var, Variable};
use crate::tables::effects::PredicateUse;
use crate::tables::lowering::Lowered;
use crate::tables::native::NativeOpcode;
use crate::tables::{NativeCondition, NativePredicate, NativeType, Opcode, Type};
use crate::visa::{
    Exec, Instruction, Modifier, Operand, Predicate, PredicateMode, Region, Register, VarId, VariableKind,
};

pub(super) fn native_type(ty: Type) -> NativeType {
    match ty {
        Type::Ud => NativeType::Ud,
        Type::D => NativeType::D,
        Type::Uw | Type::Bool => NativeType::Uw,
        Type::W => NativeType::W,
        Type::Ub => NativeType::Ub,
        Type::B => NativeType::B,
        Type::Uq => NativeType::Uq,
        Type::Q => NativeType::Q,
        Type::F => NativeType::F,
        Type::Df => NativeType::Df,
        Type::Hf => NativeType::Hf,
        Type::Bf => NativeType::Bf,
        Type::V => NativeType::V,
        Type::Uv => NativeType::Uv,
        Type::Vf => NativeType::Vf,
    }
}

/// With one row or one column where the lanes allow it.
fn simplest(region: Region, lanes: u8) -> Region {
    match region {
        Region { vertical: Region::ADDRESS_PER_ROW, .. } if lanes > 1 => region,
        _ if lanes == 1 => Region::SCALAR,
        Region { vertical, width: 0 | 1, .. } => Region::strided(vertical),
        Region { vertical, width, horizontal } if width >= lanes || vertical == width * horizontal => {
            Region::strided(horizontal)
        }
        _ => region,
    }
}

fn modified(arg: Arg, modifier: Modifier) -> Arg {
    let is_negated = matches!(modifier, Modifier::Negate | Modifier::NegateAbs | Modifier::Invert);
    Arg { is_negated, is_absolute: matches!(modifier, Modifier::Abs | Modifier::NegateAbs), ..arg }
}

impl Lowerer<'_> {
    #[inline]
    pub fn variable(&mut self, id: VarId) -> Var {
        self.variables[id.index()].unwrap_or_else(|| self.declare(id))
    }

    fn declare(&mut self, id: VarId) -> Var {
        let (declared, grf) = (self.function.variable(id), self.builder.platform.grf_bytes());
        let is_flag = declared.kind == VariableKind::Predicate;
        let bytes = 0..if is_flag { declared.bytes().next_multiple_of(2) } else { declared.bytes() };
        let mut variable = Variable { is_flag, bytes, ..Variable::default() };
        if let Some(offset) = self.input_offsets[id.index()] {
            variable.bytes = offset % grf..offset % grf + declared.bytes();
            variable.home = Home::Input(offset / grf);
            variable.arrival = arrival(self.id_registers, self.builder.platform, offset / grf);
        }
        *self.variables[id.index()].insert(self.builder.routine.declare(variable))
    }

    /// Where a variable starts.
    #[inline]
    pub fn start(&mut self, id: VarId) -> Result<Arg, String> {
        if id.predefined_name().is_some() && !matches!(id, VarId::BSS | VarId::BINDLESS_SAMPLER) {
            return self.predefined(id);
        }
        let var = self.variable(id);
        Ok(Arg::scalar(var, self.builder.routine.variables[var.index()].bytes.start, NativeType::Ud))
    }

    fn predefined(&mut self, id: VarId) -> Result<Arg, String> {
        let state = |this: &Self, name| {
            this.builder.architecture(name).map(|it| Arg::new(Place::Architecture(it), NativeType::Ud, Region::SCALAR))
        };
        let pointer = |index: u32| Ok(self.frame.element(NativeType::Uq, frame::POINTERS + 8 * index));
        match id {
            VarId::R0 => Ok(self.builder.header),
            VarId::ARG | VarId::RETVAL => Ok(Arg::scalar(self.passed, 0, NativeType::Ud)),
            VarId::SP => pointer(0),
            VarId::FP => pointer(1),
            VarId::IMPL_ARG_BUF_PTR => pointer(2),
            VarId::LOCAL_ID_BUF_PTR => pointer(3),
            VarId::SR0 => state(self, "sr"),
            VarId::CR0 => state(self, "cr"),
            VarId::CE0 => state(self, "ce"),
            VarId::TSC => state(self, "tm"),
            VarId::MSG0 => state(self, "msg"),
            VarId::DBG0 => state(self, "dbg"),
            VarId::GROUP_ID_X => self.builder.of_header(Lowered::GroupIdX),
            VarId::GROUP_ID_Y => self.builder.of_header(Lowered::GroupIdY),
            VarId::GROUP_ID_Z => self.builder.of_header(Lowered::GroupIdZ),
            VarId::HW_ID => self.builder.of_header(Lowered::HwId),
            VarId::SCRATCH => self.builder.of_header(Lowered::ScratchSurface),
            VarId::SCRATCHLOC if let Some(pointer) = self.builder.scratch_pointer() => Ok(pointer),
            _ => Err(format!("it has no place for `{}`", self.function.variable_name(id))),
        }
    }

    /// A predicate stands for all of its bits.
    pub fn arg(&mut self, operand: Operand, lanes: u8) -> Result<Arg, String> {
        Ok(match operand {
            Operand::Null => Arg::null(NativeType::Ud),
            Operand::Register(Register { var, offset, ty, region, modifier }) => modified(
                Arg { region: simplest(region, lanes), ..self.start(var)?.run(native_type(ty), offset) },
                modifier,
            ),
            Operand::Indirect { address, slot, offset, ty, region, modifier } => {
                let arg =
                    Arg::new(Place::Indirect(self.variable(address), slot), native_type(ty), simplest(region, lanes));
                modified(Arg { offset: i32::from(offset) as u32, ..arg }, modifier)
            }
            Operand::Immediate { bits, ty } => Arg::immediate(bits, native_type(ty)),
            Operand::Predicate(id) => {
                let ty = if self.function.variable(id).count > 16 { NativeType::Ud } else { NativeType::Uw };
                Arg::new(Place::Flag(self.variable(id)), ty, Region::SCALAR)
            }
            Operand::Address { var, slot, width } => {
                let words = self.start(var)?.run(NativeType::Uw, 2 * u32::from(slot));
                Arg { region: simplest(Region { vertical: 0, width: width.max(1), horizontal: 1 }, lanes), ..words }
            }
            Operand::AddressOf { var, offset } => self.address_of(var, offset as u32)?,
            Operand::State { var, index } => match self.constants[var.index()] {
                Some((bits, block)) if index == 0 && block.is_none_or(|it| it == self.builder.block) => {
                    Arg::dword(bits as u32)
                }
                _ => self.state(var, index, lanes)?,
            },
            Operand::Label(_) | Operand::Symbol(_) => return Err("a label is no operand of it".into()),
        })
    }

    fn state(&mut self, var: VarId, index: u8, lanes: u8) -> Result<Arg, String> {
        let dwords = self.start(var)?.run(NativeType::Ud, 4 * u32::from(index));
        Ok(Arg { region: simplest(Region::CONTIGUOUS, lanes), ..dwords })
    }

    pub fn address_of(&mut self, id: VarId, offset: u32) -> Result<Arg, String> {
        let start = self.start(id)?;
        let var = start.variable().ok_or("only a general variable has an address")?;
        Ok(Arg { place: Place::AddressOf(var), ..start.element(NativeType::Uw, offset) })
    }

    pub fn result(&mut self, operand: Operand, lanes: u8) -> Result<Arg, String> {
        let (arg, stride) = match operand {
            Operand::State { var, index } => (self.state(var, index, lanes)?, 1),
            Operand::Register(Register { region, .. }) | Operand::Indirect { region, .. } => {
                (self.arg(operand, lanes)?, region.destination_stride())
            }
            Operand::Predicate(_) => return self.arg(operand, lanes),
            _ => (self.arg(operand, lanes)?, 1),
        };
        Ok(Arg { region: simplest(Region::strided(stride), lanes), ..arg })
    }

    /// An instruction with the lanes and the predicate of one of vISA.
    pub fn like(&mut self, it: &Instruction, opcode: NativeOpcode) -> Result<Op, String> {
        let mut op = Op::new(opcode, 0, &[]);
        self.take_lanes(it, &mut op).map(|()| op)
    }

    pub fn take_lanes(&mut self, it: &Instruction, op: &mut Op) -> Result<(), String> {
        op.it.lanes = it.exec.size.into();
        (op.it.first_lane, op.it.no_mask, op.it.saturate) = (it.exec.offset.into(), it.exec.no_mask, it.saturate);
        if let Some(predicate) = it.predicate {
            let flag = match predicate.mode {
                PredicateMode::EachLane => self.variable(predicate.var),
                _ => self.agreed(predicate, it.exec, op)?,
            };
            op.flag = Some((flag, it.opcode.predicate_use()));
            if it.opcode.predicate_use() != PredicateUse::Written {
                (op.it.predicate, op.it.inverted) = (NativePredicate::Plain, predicate.inverted);
            }
        }
        Ok(())
    }

    /// A flag that says, in each lane of `user`, whether any or all of a predicate's lanes in `exec` are set.
    pub fn agreed(&mut self, predicate: Predicate, exec: Exec, user: &Op) -> Result<Var, String> {
        let (bits, mask) =
            (self.arg(Operand::Predicate(predicate.var), 1)?, u32::MAX >> (32 - exec.size) << exec.offset);
        let own = self.builder.computed(NativeOpcode::And, &[bits, Arg::dword(mask)])?;
        let (condition, other) = match predicate.mode {
            PredicateMode::All => (NativeCondition::Eq, mask),
            _ => (NativeCondition::Ne, 0),
        };
        let mut test = user.beside(NativeOpcode::Cmp, &[Arg::null(NativeType::Ud), own, Arg::dword(other)]);
        let flag = self.builder.flag_for(user);
        (test.flag, test.it.condition, test.it.no_mask) = (Some((flag, PredicateUse::Written)), condition, true);
        self.builder.add(test).map(|()| flag)
    }

    /// Finds what holds of a variable wherever it is read: a constant surface, a uniform predicate, and the variables
    /// that an address can lead to.
    pub fn survey(&mut self) -> Result<(), String> {
        let (function, simd) = (self.function, self.layout.simd);
        let (mut writes, mut pointers, mut addressed) = (vec![0u32; self.variables.len()], Vec::new(), Vec::new());
        for it in &function.instructions {
            let is_written = |index: &usize| it.opcode.operand(*index).is_some_and(|info| info.is_output);
            let own_flag = it.predicate.filter(|_| it.opcode.predicate_use() == PredicateUse::Written).map(|it| it.var);
            let results = (0..it.operands.len()).filter(is_written).filter_map(|index| it.operands[index].variable());
            results.chain(own_flag).for_each(|var| {
                let agrees = |source: &Operand| match *source {
                    Operand::Predicate(var) => self.is_uniform[var.index()],
                    Operand::Register(register) => simplest(register.region, it.exec.size) == Region::SCALAR,
                    Operand::Immediate { ty, .. } => !matches!(ty, Type::V | Type::Uv | Type::Vf),
                    _ => false,
                };
                let is_whole =
                    it.exec == Exec::unmasked(simd as u8) && it.predicate.is_none() && it.opcode != Opcode::Setp;
                self.is_uniform[var.index()] =
                    is_whole && writes[var.index()] == 0 && it.operands[1..].iter().all(agrees);
                writes[var.index()] += 1;
            });
            let base = match (it.opcode, it.operand(1)) {
                (_, Operand::AddressOf { var, .. }) | (Opcode::AddrAdd, Operand::Register(Register { var, .. })) => {
                    Some(var)
                }
                _ => None,
            };
            let offset = if let Operand::AddressOf { var, .. } = it.operand(2) { Some(var) } else { None };
            addressed.extend(offset.or(base));
            if let Operand::Address { var, .. } = it.operand(0) {
                pointers.push((var, offset.or(base)));
            }
        }
        // A predicate that was made from another is not uniform if a later write makes that one vary.
        if function.variables.iter().zip(&writes).any(|(it, &count)| it.kind == VariableKind::Predicate && count > 1) {
            let is_logic = |it: &&Instruction| it.operands.iter().skip(1).any(|it| matches!(it, Operand::Predicate(_)));
            let results = function.instructions.iter().filter(is_logic).filter_map(|it| it.operand(0).variable());
            results.for_each(|var| self.is_uniform[var.index()] = false);
        }
        for it in function.instructions.iter().filter(|it| it.opcode == Opcode::Movs) {
            if let [Operand::State { var, index: 0 }, Operand::Immediate { bits, .. }] = it.operands[..] {
                self.constants[var.index()] = (writes[var.index()] == 1).then_some((bits, None));
            }
        }
        self.writes = writes;
        for (pointer, target) in pointers {
            for &id in target.as_ref().map_or(&addressed[..], std::slice::from_ref) {
                let (pointer, target) = (self.variable(pointer), self.start(id)?.variable());
                let targets = &mut self.builder.routine.variables[pointer.index()].targets;
                targets.extend(target.filter(|it| !targets.contains(it)));
            }
        }
        Ok(())
    }
}
