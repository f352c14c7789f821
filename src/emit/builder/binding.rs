//! Puts the handles of surfaces and samplers in the state variables that messages name.

use super::handles::{Binding, NEAR_SAMPLERS};
use super::{Arg, Builder};
use crate::tables::behaviour::Role;
use crate::tables::{LscModel, Opcode, OperandKind, Property, Type};
use crate::visa::{Exec, Instruction, Operand, Register, VarId, Variable, VariableKind, build};

/// Makes a bindless sampler's offset count from the bindless heap.
const BINDLESS_SAMPLER_HEAP: u64 = 1;

/// Among a message's texel offsets, makes the finalizer reach the other samplers through the header.
const FAR_SAMPLER: u64 = 0x8000;

impl Builder {
    /// Rules describe a message on an image as bindless. This makes it use the tables, if the kernel does.
    pub(super) fn suit_handles(&mut self, message: &mut Instruction) {
        let info = message.opcode.info();
        if !self.handles.are_bindless
            && !matches!(message.opcode, Opcode::LscLoad | Opcode::LscStore)
            && let Some(model) = message.opcode.field_for(Role::Model)
            && message.field(model) == LscModel::Bss as i64
        {
            message.set_field(model, LscModel::Bti as i64);
        }
        if self.handles.has_far_samplers && info.operands.iter().any(|it| it.takes(OperandKind::Sampler)) {
            match message.operands.first_mut().filter(|_| message.opcode.is(Property::Sampler)) {
                Some(Operand::Immediate { bits, .. }) => *bits |= FAR_SAMPLER,
                _ => self.fail(format!("it reaches only {NEAR_SAMPLERS} samplers, and the kernel has more")),
            }
        }
    }

    /// A message names it by a variable alone, so it must start one.
    pub(super) fn address_of_state(&mut self, handle: Arg) -> Operand {
        if handle.bytes() != 8 {
            self.fail("a surface or a sampler is an address of 64 bits here, and this one is shorter".to_owned());
        }
        match self.operand(handle.unsigned(), 0) {
            whole @ Operand::Register(Register { offset: 0, .. }) => whole,
            _ => {
                let copy = self.copied(handle.unsigned(), true);
                self.operand(copy, 0)
            }
        }
    }

    pub(super) fn bind_surface(&mut self, handle: Arg) -> Operand {
        let var = self.state_variable(self.surface, VarId::BSS, VariableKind::Surface);
        if !self.still_holds(self.surface, handle) {
            self.bind(var, handle);
        }
        self.surface = Binding { var: Some(var), held: Some((handle, self.code.instructions.len())) };
        Operand::state(var)
    }

    pub(super) fn bind_sampler(&mut self, handle: Arg) -> Operand {
        let var = self.state_variable(self.sampler, VarId::BINDLESS_SAMPLER, VariableKind::Sampler);
        if !self.still_holds(self.sampler, handle) {
            let mut marked = handle;
            if var == VarId::BINDLESS_SAMPLER {
                marked = self.temporary(Type::Ud, 1, true);
                self.op(
                    Opcode::Or,
                    &[marked, handle.part(Type::Ud, 0), Arg::immediate(BINDLESS_SAMPLER_HEAP, Type::Ud)],
                );
            }
            self.bind(var, marked);
        }
        self.sampler = Binding { var: Some(var), held: Some((handle, self.code.instructions.len())) };
        Operand::state(var)
    }

    fn state_variable(&mut self, binding: Binding, bindless: VarId, kind: VariableKind) -> VarId {
        let known = binding.var.or(self.handles.are_bindless.then_some(bindless));
        known.unwrap_or_else(|| self.code.declare(Variable::special(kind, 1)))
    }

    /// Only an input is sure not to have changed. A constant is bound again each time: where messages share one
    /// `movs` of it, Intel's finalizer puts the descriptor in one of them and leaves the others an unwritten `a0`.
    fn still_holds(&self, Binding { var, held }: Binding, handle: Arg) -> bool {
        let is_fixed = handle.variable().is_some_and(|var| self.code.inputs.iter().any(|input| input.var == var));
        let may_change = |it: &Instruction| match it.opcode {
            Opcode::Movs => it.operand(0).variable() == var,
            opcode => matches!(opcode, Opcode::Label | Opcode::Subroutine) || opcode.is(Property::Branch),
        };
        let since =
            held.filter(|&(last, _)| last == handle && is_fixed).and_then(|(_, at)| self.code.instructions.get(at..));
        since.is_some_and(|since| !since.iter().any(may_change))
    }

    fn bind(&mut self, var: VarId, handle: Arg) {
        self.push(build::movs(Exec::SCALAR, Operand::state(var), self.operand(handle.part(Type::Ud, 0), 0)));
    }
}
