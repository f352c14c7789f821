//! Puts the handles of surfaces and samplers in the state variables that messages name.

use super::{Arg, Builder};
use crate::tables::{Feature, Opcode, Property, Type, build};
use crate::visa::{Exec, Instruction, Operand, VarId, Variable, VariableKind};

/// Makes a bindless sampler's offset count from the bindless heap.
const BINDLESS_SAMPLER_HEAP: u64 = 1;

#[derive(Clone, Copy, Default)]
pub(super) struct Binding {
    var: Option<VarId>,
    /// The handle that it was given last, and how many instructions there were when it was known to hold it.
    held: Option<(Arg, usize)>,
}

impl Builder {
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
        let known = binding.var.or(self.platform.has(Feature::BindlessImages).then_some(bindless));
        known.unwrap_or_else(|| self.code.declare(Variable::special(kind, 1)))
    }

    /// Only a constant or an input is sure not to have changed.
    fn still_holds(&self, Binding { var, held }: Binding, handle: Arg) -> bool {
        let is_fixed = handle.variable().is_none_or(|var| self.code.inputs.iter().any(|input| input.var == var));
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
