//! Calls: of functions, of GenISA intrinsics, and of the front end's own markers.

use strum::VariantArray;

use super::intrinsics::LlvmIntrinsic;
use super::memory::Target;
use super::values::{part_types, scalar_type, whole_type};
use super::{Importer, Parts, Step, refuse};
use crate::ir::{Exit, FunctionId, Id, ImplicitArg, Intrinsic, Op, Terminator, Type, Value};
use crate::llvm::api::{Kind, Ty, Val, space};
use crate::llvm::{SAMPLER_INITIALIZER, igc};
use crate::tables::Platform;

/// What a called function is, worked out once from its name.
#[derive(Clone, Copy)]
pub(super) enum Callee {
    Function(FunctionId),
    GenIsa(Intrinsic),
    Llvm(LlvmIntrinsic),
    /// `llvm.xegen.op.NAME`: an operation of our IR that LLVM lacks.
    Operation(Op),
    /// `llvm.xegen.property.NAME`: an implicit argument that describes an image or a sampler.
    Property(ImplicitArg),
    InlineSampler,
}

/// Finds what the longest known run of words at the start of a dotted name stands for. The rest names types.
pub(super) fn by_prefix<T>(name: &str, find: impl Fn(&str) -> Option<T>) -> Option<T> {
    std::iter::successors(Some(name), |name| Some(name.rsplit_once('.')?.0)).find_map(find)
}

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
            by_prefix(name, LlvmIntrinsic::from_name).map(Callee::Llvm)
        } else if name == SAMPLER_INITIALIZER {
            Some(Callee::InlineSampler)
        } else {
            return refuse(format!("a call of the undefined function `{}`", crate::llvm::builtins::readable(name)));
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
                if function.assembly().trim().is_empty() && part_types(source.ty())?.is_empty() =>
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
                self.resize(sampler, scalar_type(source.ty())?, false)
            }
            _ => return refuse(format!("`{source}`")),
        };
        self.define(source, &[result]);
        Ok(())
    }

    fn gen_isa(&mut self, source: Val, intrinsic: Intrinsic) -> Step {
        if intrinsic == Intrinsic::StaticConstantPatchValue {
            return self.patched_constant(source);
        }
        if self.dialect_intrinsic(source, intrinsic)? || self.guarded_access(source, intrinsic)? {
            return Ok(());
        }
        if self.shader_intrinsic(source, intrinsic)? {
            return Ok(());
        }
        if let Some((kind, first)) = intrinsic.implicit_argument() {
            if Op::Intrinsic(intrinsic).is(crate::tables::Mark::Indexed) {
                return self.indexed_input(source, intrinsic, kind);
            }
            let ty = whole_type(source.ty())?;
            if ty.scalar.is_float() || ty == Type::VOID {
                return refuse(format!(
                    "a malformed call of `{}` (its result cannot be {ty})",
                    intrinsic.signature().name
                ));
            }
            let parts = self.implicit_parts(kind, first, ty);
            self.define(source, &parts);
            return Ok(());
        }
        let operands: Parts = source.arguments().map(|argument| self.whole(argument)).collect::<Step<_>>()?;
        self.checked_intrinsic(source, intrinsic, &operands)
    }

    pub(super) fn checked_intrinsic(&mut self, source: Val, intrinsic: Intrinsic, operands: &[Value]) -> Step {
        let (signature, ty) = (intrinsic.signature(), whole_type(source.ty())?);
        if let Some(feature) = signature.missing_feature(self.context.platform).filter(|_| !self.context.is_survey) {
            if signature.effect == crate::tables::Effect::Pure && super::dialect::is_dead(source) {
                let zeros = self.zeros(source.ty())?;
                self.define(source, &zeros);
                return Ok(());
            }
            let able: Vec<_> = Platform::all().filter(|platform| platform.has(feature)).map(Platform::name).collect();
            return refuse(format!(
                "`{}`, which needs the feature `{feature}` of {},",
                signature.name,
                able.join(", ")
            ));
        }
        let describe = |&operand: &Value| (self.ty(operand), self.function[operand].op == Op::Constant);
        if let Err(why) = signature.check(&operands.iter().map(describe).collect::<smallvec::SmallVec<[_; 16]>>(), ty) {
            return refuse(format!("a malformed call of `{}` ({why})", signature.name));
        }
        if intrinsic == Intrinsic::ThreadgroupnamedbarriersSignal {
            let last = self.context.platform.named_barrier_counts().last().map_or(0, |count| count - 1);
            let id = self.function.constant_bits(operands[0]).map_or(last, |id| id as u32);
            if id > last {
                return refuse(format!("named barrier {id}"));
            }
            self.highest_barrier = self.highest_barrier.max(id);
        }
        self.function.has_unmasked_region |= intrinsic == Intrinsic::UnmaskedRegionBegin;
        let result = self.emit(Op::Intrinsic(intrinsic), ty, operands);
        if ty != Type::VOID {
            self.define_whole(source, result);
        }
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
        let fetch = |(index, ty)| {
            let result = self.emit(Op::Result, ty, &[call]);
            self.function[result].immediate = index as u64;
            result
        };
        Ok(part_types(result)?.into_iter().enumerate().map(fetch).collect())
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
        let results = self.add_parameters(after, &part_types(source.ty())?);
        self.define(source, &results);
        Ok(())
    }

    /// Declares the parameters and results of a function that is no kernel.
    pub(super) fn parameters(&mut self, source: Val) -> Step {
        self.function.results = part_types(source.value_type().result())?.to_vec();
        let entry = self.block;
        for (index, parameter) in (0..).zip(source.parameters()) {
            let parts = self.add_parameters(entry, &part_types(parameter.ty())?);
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
