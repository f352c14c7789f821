//! Calls. A subroutine shares variables with its caller; a function on the stack takes `%arg` and gives `%retval`.

use super::builder::{Arg, Builder, Rounding, natural_type};
use super::emitter::Emitter;
use crate::ir::{self, Function, FunctionId, Id, KEPT_SLOTS, Value};
use crate::tables::Type;
use crate::visa::{Exec, LabelId, Operand, VarId, build, op};

/// How a function is called.
pub(super) struct Interface {
    pub target: Target,
    /// Variables of a subroutine, or blocks of `%arg` and `%retval`.
    parameters: Vec<Arg>,
    results: Vec<Arg>,
    /// The part of `%arg` that carries what the thread keeps.
    kept: Option<Arg>,
}

pub(super) enum Target {
    Subroutine(LabelId),
    Stack { name: String, argument_registers: u8, result_registers: u8 },
}

fn parameter_types(function: &Function) -> Vec<ir::Type> {
    function[function.entry()].parameters.iter().map(|&parameter| function[parameter].ty).collect()
}

impl Interface {
    pub fn subroutine(builder: &mut Builder, function: &Function) -> Self {
        let [parameters, results] = [&parameter_types(function), &function.results]
            .map(|types| types.iter().map(|ty| builder.temporary(natural_type(ty.scalar), ty.count, false)).collect());
        Self { target: Target::Subroutine(builder.code.new_label()), parameters, results, kept: None }
    }

    pub fn stack(builder: &Builder, function: &Function, keeps: bool) -> Self {
        let (simd, grf) = (u32::from(builder.simd), builder.platform.grf_bytes());
        let blocks = |var, types: &[ir::Type]| {
            let mut end = 0;
            let block = |ty: &ir::Type| {
                let offset = end;
                end += (ty.bytes() * simd).next_multiple_of(grf);
                Arg::uniform(var, offset, natural_type(ty.scalar), ty.count * simd as u16)
            };
            (types.iter().map(block).collect(), (end / grf) as u8)
        };
        let (parameters, mut argument_registers) = blocks(VarId::ARG, &parameter_types(function));
        let kept = keeps.then(|| Arg::uniform(VarId::ARG, u32::from(argument_registers) * grf, Type::Q, KEPT_SLOTS));
        argument_registers += kept.map_or(0, |kept| (u32::from(kept.count()) * kept.bytes()).div_ceil(grf) as u8);
        let (results, result_registers) = blocks(VarId::RETVAL, &function.results);
        Self {
            target: Target::Stack { name: function.name.clone(), argument_registers, result_registers },
            parameters,
            results,
            kept,
        }
    }
}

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

    fn all_kept(&mut self) -> Arg {
        let kept = self.kept.unwrap_or_else(|| self.temporary(Type::Q, KEPT_SLOTS, true));
        *self.kept.insert(kept)
    }

    pub(super) fn read_kept(&mut self, slot: Value) {
        let (result, kept) = (self.result(), self.all_kept().element(self.signed(slot) as u16));
        self.copy(result, kept);
    }

    pub(super) fn write_kept(&mut self, slot: Value, value: Value) {
        let (kept, [value]) = (self.all_kept().element(self.signed(slot) as u16), self.in_first_lanes([value]));
        self.copy(kept, value);
    }

    pub(super) fn receive_parameters(&mut self, interface: &Interface) {
        if let Some(passed) = interface.kept {
            let own = self.all_kept();
            self.copy_dwords(own.as_dwords(), passed.as_dwords());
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
            self.copy_dwords(passed.as_dwords(), own.as_dwords());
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
