//! Calls: of functions, of GenISA intrinsics, and of the front end's own markers.

use strum::VariantArray;

use super::memory::Target;
use super::refusal::{Step, refuse};
use super::state::{Callee, Importer};
use super::types::Parts;
use crate::ir::{Exit, FunctionId, Id, ImplicitArg, Op, Terminator, Type, Value};
use crate::llvm::api::{Kind, Ty, Val};
use crate::llvm::igc;
use crate::llvm::names::{SAMPLER_INITIALIZER, by_prefix, space};
use crate::llvm::signature::readable;
use crate::tables::LlvmIntrinsic;

impl Importer<'_, '_> {
    fn classify(&self, function: Val) -> Step<Callee> {
        let name = function.name();
        let callee = if let Some(&id) = self.context.function_ids.get(&function) {
            Some(Callee::Function(id))
        } else if name.starts_with(igc::GENISA_PREFIX) {
            igc::intrinsic_of(function).map(Callee::GenIsa)
        } else if let Some(name) = name.strip_prefix("llvm.xegen.op.") {
            by_prefix(name, |name| Op::CORE.iter().copied().find(|op| op.name() == name && op.is_movable()))
                .map(Callee::Operation)
        } else if let Some(name) = name.strip_prefix("llvm.xegen.property.") {
            by_prefix(name, |name| ImplicitArg::VARIANTS.iter().copied().find(|kind| kind.name() == name))
                .map(Callee::Property)
        } else if let Some(name) = name.strip_prefix("llvm.") {
            by_prefix(name, LlvmIntrinsic::of).map(Callee::Llvm)
        } else if name == SAMPLER_INITIALIZER {
            Some(Callee::InlineSampler)
        } else {
            return refuse(format!("a call of the undefined function `{}`", readable(name)));
        };
        callee.map_or_else(|| refuse(format!("the unknown intrinsic `{name}`")), Ok)
    }

    pub(super) fn call(&mut self, source: Val) -> Step {
        let function = source.callee();
        let callee = match (self.context.callees.get(&function), function.kind()) {
            (Some(&known), _) => known,
            (None, Kind::LLVMFunctionValueKind) => {
                let callee = self.classify(function)?;
                self.context.callees.insert(function, callee);
                callee
            }
            (None, Kind::LLVMInlineAsmValueKind)
                if function.assembly().trim().is_empty() && self.typing.parts(source.ty())?.is_empty() =>
            {
                return Ok(());
            }
            (None, Kind::LLVMInlineAsmValueKind) => return self.assembly(source),
            (None, _) => return self.indirect_call(source),
        };
        if source.called_type() != function.value_type() {
            return refuse(format!("a call of `{}` with another signature than its own", function.name()));
        }
        if matches!(callee, Callee::GenIsa(_) | Callee::Property(_)) && self.branch_on_resource(source)? {
            return Ok(());
        }
        let result = match callee {
            Callee::Function(id) => {
                let arguments = self.call_arguments(source)?;
                let results = self.with_frame(function, |this| this.direct_call(id, &arguments, source.ty()))?;
                self.define(source, &results);
                return Ok(());
            }
            Callee::GenIsa(intrinsic) => return self.gen_isa(source, intrinsic),
            Callee::Llvm(intrinsic) => return self.llvm_intrinsic(source, intrinsic),
            Callee::Operation(op) if source.argument_count() <= 3 => {
                return self.float_arithmetic(source, op, source.argument_count());
            }
            Callee::Property(kind) if source.argument_count() == 1 => {
                self.resource_property(kind, self.chosen_resource(source.operand(0)))?
            }
            Callee::InlineSampler if source.argument_count() == 1 => {
                let sampler = self.inline_sampler(source.operand(0).as_int())?;
                self.resize(sampler, self.typing.scalar(source.ty())?, false)
            }
            _ => return refuse(format!("`{source}`")),
        };
        self.define(source, &[result]);
        Ok(())
    }

    /// An implicit argument from component `first` on, as a value of `ty`. Components that it lacks are zero.
    pub(super) fn implicit_parts(&mut self, kind: ImplicitArg, first: u32, ty: Type) -> Parts {
        let component = |component: u32| {
            if component >= kind.ty().count.into() || self.is_scratch_address(kind, component) {
                return self.constant(ty.element(), 0);
            }
            let refined = (kind == ImplicitArg::LocalId).then(|| self.local_ids[component as usize]).flatten();
            let value = refined.unwrap_or_else(|| self.function.implicit(kind, component));
            self.resize(value, ty.element(), false)
        };
        (first..first + u32::from(ty.count)).map(component).collect()
    }

    fn call_arguments(&mut self, source: Val) -> Step<Parts> {
        if source.called_type().is_variadic() {
            return refuse("a call with a variable number of arguments");
        }
        let mut arguments = Parts::new();
        for argument in source.arguments() {
            arguments.extend(self.parts(argument)?);
        }
        Ok(arguments)
    }

    fn direct_call(&mut self, id: FunctionId, arguments: &[Value], result: Ty) -> Step<Parts> {
        let call = self.emit(Op::Call, Type::VOID, arguments);
        self.function[call].immediate = id.index() as u64;
        let types = self.typing.parts(result)?;
        let fetch = |(index, ty)| {
            let result = self.emit(Op::Result, ty, &[call]);
            self.function[result].immediate = index as u64;
            result
        };
        Ok(types.into_iter().enumerate().map(fetch).collect())
    }

    /// A switch over the functions of the right type whose address is taken.
    fn indirect_call(&mut self, source: Val) -> Step {
        let fits = |function: &Val| function.value_type() == source.called_type();
        let candidates: Vec<Val> = self.context.address_taken.iter().copied().filter(fits).collect();
        if candidates.is_empty() {
            return refuse("an indirect call that no function of the program can answer");
        }
        let (address, arguments) = (self.scalar(source.callee())?, self.call_arguments(source)?);
        let arms: Vec<_> = candidates.iter().map(|_| self.function.add_block()).collect();
        let cases = candidates[..arms.len() - 1].iter().map(|&function| self.context.function_address(function));
        let exit = Exit::Switch(cases.collect::<Step<_>>()?);
        let edges = arms.iter().map(|&arm| arm.into()).collect();
        self.finish(Terminator { exit, operands: [address][..].into(), edges, ..Terminator::default() });
        let after = self.function.add_block();
        for (function, arm) in candidates.into_iter().zip(arms) {
            self.block = arm;
            let id = self.context.function_ids[&function];
            let results = self.with_frame(function, |this| this.direct_call(id, &arguments, source.ty()))?;
            self.jump(after, &results);
        }
        self.block = after;
        let results = self.add_parameters(after, &self.typing.parts(source.ty())?);
        self.define(source, &results);
        Ok(())
    }

    /// Declares the parameters and results of a function that is no kernel.
    pub(super) fn parameters(&mut self, source: Val) -> Step {
        self.function.results = self.typing.parts(source.value_type().result())?.to_vec();
        let entry = self.block;
        for (index, parameter) in (0..).zip(source.parameters()) {
            let parts = self.add_parameters(entry, &self.typing.parts(parameter.ty())?);
            self.define(parameter, &parts);
            // IGC's callers make the copy themselves.
            let copies = parameter.ty().space() == Some(space::PRIVATE) && !self.context.from_igc;
            if let Some(ty) = source.by_value_type(index).filter(|_| copies) {
                let align = source.parameter_number(index, "align").map_or(1, |align| align.min(16) as u32);
                self.private_copy(parameter, Target::memory(parts[0], space::PRIVATE, align), ty);
            }
        }
        Ok(())
    }
}
