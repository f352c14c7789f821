//! Calls and returns, and the numbers that a thread keeps across them.

use super::builder::{Arg, Rounding};
use super::emitter::Emitter;
use super::interface::{Interface, Target};
use crate::ir::{FunctionId, Id, KEPT_SLOTS, Value};
use crate::tables::Type;
use crate::visa::{Exec, Operand, build, op};

impl Emitter<'_> {
    fn pass(&mut self, interface: &Interface, places: &[Arg], values: &[Value]) {
        for (&place, &value) in places.iter().zip(values) {
            let source = self.arg(value);
            if let Target::Subroutine(_) = interface.target {
                self.copy(place, source);
            } else {
                let source = self.plain(source);
                self.move_lanes(place, source, true, false);
            }
        }
    }

    fn receive(&mut self, interface: &Interface, place: Arg, value: Value) {
        let target = self.arg(value);
        if let Target::Subroutine(_) = interface.target {
            self.copy(target, place)
        } else {
            self.unpack_block(target, place)
        }
    }

    pub(super) fn all_kept(&mut self) -> Arg {
        let kept = self.kept.unwrap_or_else(|| self.temporary(Type::Q, KEPT_SLOTS, true));
        *self.kept.insert(kept)
    }

    pub(super) fn receive_parameters(&mut self, interface: &Interface) {
        if let Some(passed) = interface.kept {
            let own = self.all_kept();
            self.copy_elements(own.as_dwords(), passed.as_dwords());
        }
        for (&parameter, &place) in self.function[self.function.entry()].parameters.iter().zip(&interface.parameters) {
            self.receive(interface, place, parameter);
        }
    }

    pub(super) fn pass_results(&mut self, interface: &Interface, results: &[Value]) {
        self.pass(interface, &interface.results, results);
    }

    pub(super) fn leave(&mut self, interface: Option<&Interface>) {
        let exec = Exec::masked(if interface.is_some() { self.simd } else { 1 });
        let is_on_stack = interface.is_some_and(|it| matches!(it.target, Target::Stack { .. }));
        self.push(if is_on_stack { build::fret(exec) } else { build::ret(exec) });
    }

    pub(super) fn call(&mut self, call: Value) {
        let interface = &self.context.interfaces[&FunctionId::new(self.function[call].immediate as usize)];
        self.pass(interface, &interface.parameters, self.function.operands(call));
        if let Some(passed) = interface.kept {
            let own = self.all_kept();
            self.copy_elements(passed.as_dwords(), own.as_dwords());
        }
        self.set_rounding(Rounding::Rte);
        let exec = Exec::masked(self.simd);
        let call = match interface.target {
            Target::Subroutine(label) => build::call(exec, Operand::Label(label)),
            Target::Stack { ref name, argument_registers, result_registers } => {
                let function = Operand::Symbol(self.code.symbol(name));
                op::Fcall { argument_registers, result_registers, function }.build(exec)
            }
        };
        self.push(call);
    }

    pub(super) fn call_result(&mut self, value: Value) {
        let callee = FunctionId::new(self.function[self.function.operand(value, 0)].immediate as usize);
        let interface = &self.context.interfaces[&callee];
        self.receive(interface, interface.results[self.function[value].immediate as usize], value);
    }
}
