//! Lowers the instructions that the definitions have a lowering for.

use super::lowerer::Lowerer;
use crate::finalize::build::part;
use crate::finalize::code::{Arg, Op, Order, Place};
use crate::tables::lowering::{Lowered, Lowering, SECOND_RESULT};
use crate::tables::native::NativeOpcode;
use crate::tables::{NativePredicate, NativeType, Opcode};
use crate::visa::{Instruction, Operand, Register, VarId};

/// A plane's coordinates take turns after so many lanes.
const PLANE_LANES: u32 = 8;

impl Lowerer<'_> {
    /// The `and` or the `or` of a comparison and another predicate.
    pub fn fused(
        &mut self,
        logic: &Instruction,
        comparison: &Instruction,
        other: VarId,
        is_spent: bool,
    ) -> Result<(), String> {
        let (source, mut comparison) = (self.arg(Operand::Predicate(other), 1)?, comparison.clone());
        let result = logic.operand(0).variable().ok_or("it has no result")?;
        let (lanes, parts) = (self.function.variable(result).count, self.writes[result.index()]);
        let is_alike = self.function.variable(other).count == lanes && lanes == parts * u32::from(logic.exec.size);
        if is_spent && is_alike && self.variables[result.index()].is_none() {
            self.variables[result.index()] = self.variables[other.index()];
        } else if self.variables[result.index()] != self.variables[other.index()] {
            let own = |it: Arg| {
                if logic.exec.size > 16 { it } else { it.element(NativeType::Uw, u32::from(logic.exec.offset / 8)) }
            };
            let target = self.arg(logic.operand(0), 1)?;
            self.builder.scalar(NativeOpcode::Mov, &[own(target), own(source)])?;
        }
        comparison.operands[0] = logic.operand(0);
        self.arithmetic(&comparison, Some(logic.opcode == Opcode::Or))
    }

    /// With `is_inverted`, a comparison runs only where its own result is already set, or with true where it is not.
    pub fn arithmetic(&mut self, it: &Instruction, is_inverted: Option<bool>) -> Result<(), String> {
        let lowering = self.lowering_of(it.opcode)?;
        let (mut op, lanes) = (Op::new(NativeOpcode::Nop, 0, &[]), it.exec.size);
        self.take_lanes(it, &mut op)?;
        let (mut results, mut sources, mut places) = ([0, SECOND_RESULT].into_iter(), 1..SECOND_RESULT, [0; 6]);
        for (index, &operand) in it.operands.iter().enumerate() {
            let is_output = it.opcode.operand(index).is_some_and(|info| info.is_output);
            places[index] =
                if is_output { results.next() } else { sources.next() }.ok_or("it has too many operands")?;
            op.args[places[index]] = match operand {
                _ if is_output => self.result(operand, lanes)?,
                Operand::Register(Register { var, offset, .. })
                    if (it.opcode, index) == (Opcode::AddrAdd, 1)
                        && !matches!(it.operand(2), Operand::AddressOf { .. }) =>
                {
                    self.address_of(var, offset)?
                }
                Operand::Indirect { .. } => {
                    self.arg(operand, lanes).and_then(|arg| self.without_byte_addresses(&op, arg))?
                }
                _ => self.arg(operand, lanes)?,
            };
        }
        if let Some(high) = it.high_halves(self.builder.platform) {
            op.args[SECOND_RESULT] = self.result(high.into(), lanes)?;
        }
        // The hardware takes a constant as the last source.
        if let [first, .., last] = *it.opcode.info().commutes
            && let (first, last) = (places[first], places[last])
            && op.args[first].is_immediate()
            && !op.args[last].is_immediate()
        {
            op.args.swap(first, last);
        }
        for &(slot, field, values) in lowering.takes {
            op.it.set(slot, values.get(it.field(field) as usize).copied().unwrap_or(it.field(field)));
        }
        if op.args[0].place == Place::Null {
            op.args[0].ty = op.args[1].ty;
        }
        self.view_flags(it, &mut op)?;
        if let Some(is_inverted) = is_inverted {
            (op.it.predicate, op.it.inverted) = (NativePredicate::Plain, is_inverted);
        }
        if let [Operand::State { var, index: 0 }, source] = it.operands[..]
            && self.constants[var.index()].is_none_or(|(_, block)| block.is_some())
        {
            self.constants[var.index()] = self.arg(source, 1)?.constant().map(|bits| (bits, Some(self.builder.block)));
        }
        let first = self.builder.routine.ops.len();
        let is_wait = op.args[0].place == Place::Null;
        self.builder.apply(lowering, &mut op)?;
        // To read a value for no result is to wait for it.
        self.builder.routine.ops[first..].iter_mut().filter(|_| is_wait).for_each(|op| op.order = Order::Fence);
        Ok(())
    }

    /// The factors of `line` and `plane` are the first four elements of a source.
    pub fn equation(&mut self, it: &Instruction) -> Result<(), String> {
        let (mut op, lanes) = (self.like(it, NativeOpcode::Nop)?, it.exec.size);
        let (factors, coordinates) = (self.arg(it.operand(1), 1)?, self.arg(it.operand(2), lanes)?);
        op.args[..3].copy_from_slice(&[self.result(it.operand(0), lanes)?, factors, coordinates]);
        if it.opcode == Opcode::Line {
            return self.lowering_of(Opcode::Line).and_then(|lowering| self.builder.apply(lowering, &mut op));
        }
        // A result must not overwrite the sources of later lanes.
        let (size, count) = (NativeType::F.bytes(), 2 * op.it.lanes.max(PLANE_LANES));
        let [own, points] = [4, count].map(|count| self.builder.temporary(NativeType::F, count));
        self.builder
            .copy_bytes(own, factors, 4 * size)
            .and_then(|()| self.builder.copy_bytes(points, coordinates, size * count))?;
        let like = |old: Arg, new: Arg| Arg { is_negated: old.is_negated, is_absolute: old.is_absolute, ..new };
        let ([a, b, c], mad) =
            ([0, 1, 3].map(|at| like(factors, own.element(NativeType::F, size * at))), self.lowering_of(Opcode::Mad)?);
        for first in (0..op.it.lanes).step_by(PLANE_LANES as usize) {
            let [u, v] =
                [0, PLANE_LANES].map(|at| like(coordinates, points.run(NativeType::F, size * (2 * first + at))));
            let mut last = part(&op, first, op.it.lanes.min(PLANE_LANES));
            let along = self.builder.temporary(NativeType::F, last.it.lanes);
            self.builder.apply(mad, &mut last.beside(NativeOpcode::Nop, &[along, u, a, c]))?;
            last.args[1..4].copy_from_slice(&[v, b, along]);
            self.builder.apply(mad, &mut last)?;
        }
        Ok(())
    }

    fn lowering_of(&mut self, opcode: Opcode) -> Result<&'static Lowering, String> {
        let known = &mut self.lowerings[opcode as usize];
        *known = known.or_else(|| self.builder.lowering(Lowered::Opcode(opcode)));
        known.ok_or_else(|| "the definitions have no lowering for it".into())
    }

    /// Not all hardware reads a byte at each lane's address, so the lane reads the word around it.
    fn without_byte_addresses(&mut self, op: &Op, source: Arg) -> Result<Arg, String> {
        let lanes = op.it.lanes;
        let Some((addresses, _)) =
            source.addresses(lanes).filter(|it| it.1 == lanes && lanes > 1 && source.ty.bytes() == 1)
        else {
            return Ok(source);
        };
        let [exact, even, shift, word] = [(); 4].map(|()| self.builder.temporary(NativeType::Uw, lanes));
        let (variables, number) =
            (&mut self.builder.routine.variables, |it: u32| Arg::immediate(it.into(), NativeType::Uw));
        let [old, new] = [addresses, even].map(|it| it.variable().expect("it is a variable"));
        variables[new.index()].targets = variables[old.index()].targets.clone();
        for (opcode, operands) in [
            (NativeOpcode::Add, [exact, addresses, number(source.offset)]),
            (NativeOpcode::And, [even, exact, number(!1)]),
            (NativeOpcode::And, [shift, exact, number(1)]),
            (NativeOpcode::Shl, [shift, shift, number(3)]),
        ] {
            self.builder.add(Op::unmasked(opcode, lanes, &operands))?;
        }
        let around = Arg::new(Place::Indirect(new, 0), NativeType::Uw, source.region);
        self.builder.add(op.beside(NativeOpcode::Mov, &[word, around]))?;
        self.builder.add(op.beside(NativeOpcode::Shr, &[word, word, shift]))?;
        Ok(Arg { is_negated: source.is_negated, is_absolute: source.is_absolute, ..word.cast(source.ty) })
    }

    /// Logic on predicates treats the bits of its lanes as one number.
    fn view_flags(&mut self, it: &Instruction, op: &mut Op) -> Result<(), String> {
        if !matches!(op.args[0].place, Place::Flag(_)) {
            if let Operand::Predicate(id) = it.operand(1)
                && let count @ ..16 = self.function.variable(id).count
            {
                op.args[1] = self.builder.computed(NativeOpcode::And, &[op.args[1], Arg::dword((1 << count) - 1)])?;
            }
            return Ok(());
        } else if it.opcode == Opcode::Cmp || !op.args.iter().all(|arg| arg.is_scalar()) {
            return Ok(());
        }
        let (ty, offset) =
            if it.exec.size > 16 { (NativeType::Ud, 0) } else { (NativeType::Uw, 2 * u32::from(it.exec.offset / 16)) };
        if !it.exec.offset.is_multiple_of(16) || it.predicate.is_some() {
            return Err("it works on part of a word of a predicate".into());
        }
        for (arg, operand) in op.args.iter_mut().zip(&it.operands) {
            match (arg.place, operand.ty()) {
                (Place::Flag(_), _) => *arg = Arg { is_negated: arg.is_negated, ..arg.element(ty, offset) },
                (Place::Immediate(bits), Some(crate::tables::Type::Bool)) => {
                    *arg = Arg::immediate(bits.wrapping_neg(), ty)
                }
                _ => {}
            }
        }
        (op.it.lanes, op.it.first_lane, op.it.no_mask) = (1, 0, true);
        Ok(())
    }
}
