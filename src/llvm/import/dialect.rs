//! Kernels as IGC hands them to its emitter: with payload parameters, bound buffers, and memory already laid out.
//!
//! Our kernels address every buffer by its pointer, so an access to a bound buffer becomes one at that pointer.

use super::memory::Target;
use super::refusal::{Step, refuse};
use super::state::Importer;
use super::types::Parts;
use crate::ir::{ImplicitArg, Input, Intrinsic, Op, Type, Value};
use crate::llvm::api::{Opcode, Val};
use crate::llvm::igc::{self, FunctionInfo, ImplicitParameter, Resource};
use crate::llvm::names::space;
use crate::tables::IgcParameter;

/// The word of the thread header that holds the address of its scratch space.
const SCRATCH_WORD: usize = 5;

pub(super) fn descriptions(info: FunctionInfo, count: usize) -> Vec<Description> {
    let names = ["Names", "Types", "BaseTypes", "TypeQualifiers", "AccessQualifiers"];
    let columns = names.map(|name| info.list(&[&format!("m_OpenCLArg{name}")]));
    let describe = |index: usize| {
        let text = |column: &Vec<_>| igc::contents(*column.get(index)?).first()?.text().map(str::to_owned);
        let [name, type_name, base_type, qualifiers, access] =
            columns.each_ref().map(|column| text(column).unwrap_or_default());
        Description { name, type_name, base_type, qualifiers, access }
    };
    (0..count).map(describe).collect()
}

/// Whether private pointers are offsets into the thread's own area, as they are where IGC uses scratch space.
pub(super) fn uses_scratch(function: Val, info: FunctionInfo) -> bool {
    const BASE: (ImplicitArg, u32) = (ImplicitArg::PrivateBaseStateless, 0);
    let is_used_base = |it: &ImplicitParameter| it.kind == IgcParameter::Implicit(BASE.0, BASE.1) && is_read(it.value);
    let asks_for_base = |callee: Val| igc::intrinsic_of(callee).and_then(Intrinsic::implicit_argument) == Some(BASE);
    !info.implicit_parameters(function).iter().any(is_used_base)
        && !function
            .instructions()
            .any(|at| at.opcode() == Some(Opcode::LLVMAlloca) || at.called_function().is_some_and(asks_for_base))
}

/// Whether nothing with an effect depends on a value. IGC's IR skips the optimizer, which would have removed it.
pub(super) fn is_dead(value: Val) -> bool {
    const MOST_VALUES: usize = 4096;
    let is_pure = |user: Val| match (user.opcode(), user.called_function()) {
        (_, Some(callee)) if callee.name().starts_with("llvm.") && !callee.name().starts_with(igc::GENISA_PREFIX) => {
            user.ty().is_float()
        }
        (_, Some(callee)) => {
            igc::intrinsic_of(callee).is_some_and(|it| it.signature().effect == crate::tables::Effect::Pure)
        }
        (Some(Opcode::LLVMCall | Opcode::LLVMLoad | Opcode::LLVMAtomicRMW | Opcode::LLVMAtomicCmpXchg), _) => false,
        _ => user.ty().shape() != crate::llvm::api::Shape::Void,
    };
    let (mut seen, mut work) = (rustc_hash::FxHashSet::from_iter([value]), vec![value]);
    while let Some(value) = work.pop() {
        if !value.users().all(is_pure) || seen.len() > MOST_VALUES {
            return false;
        }
        work.extend(value.users().filter(|&user| seen.insert(user)));
    }
    true
}

/// Whether a parameter is used other than by being passed on.
fn is_read(parameter: Val) -> bool {
    parameter.users().any(|user| user.called_function().is_none_or(Val::is_declaration))
}

impl Importer<'_, '_> {
    pub(super) fn bind_payload(&mut self, source: Val, info: FunctionInfo, parameters: &[ImplicitParameter]) -> Step {
        for entry in info.list(&["localOffsets"]) {
            let variable = igc::child(entry, "m_Var").and_then(|node| igc::contents(node).first()?.value());
            if let Some((variable, offset)) = variable.zip(igc::number(entry, "m_Offset")) {
                self.locals.pin(self.context.layout, variable, offset & 0xff_ffff);
            }
        }
        let all: Vec<Val> = source.parameters().collect();
        // Others may refer to the pointers among these.
        let (late, early): (Vec<_>, Vec<_>) =
            parameters.iter().partition(|parameter| parameter.kind == IgcParameter::BindlessOffset);
        for parameter in early.into_iter().chain(late) {
            match self.payload_parameter(parameter, &all) {
                Ok(parts) => self.define(parameter.value, &parts),
                Err(refusal) if parameter.value.is_used() => return Err(refusal),
                Err(_) => {}
            }
        }
        for (entry, &parameter) in info.list(&["resAllocMD", "argAllocMDList"]).into_iter().zip(&all) {
            let resource = igc::number(entry, "type").zip(igc::number(entry, "indexType"));
            let resource = resource.and_then(|(kind, number)| Resource::of_allocation(kind, number as u32));
            if let (Some(resource), Ok(value)) = (resource, self.scalar(parameter)) {
                self.bindings.numbered.insert(resource, value);
            }
        }
        for entry in
            info.list(&["resAllocMD", "inlineSamplersMD"]).into_iter().filter(|_| !self.is_bindless).collect::<Vec<_>>()
        {
            if let Some((bits, number)) = igc::number(entry, "m_Value").zip(igc::number(entry, "index")) {
                let sampler = self.inline_sampler(Some(bits))?;
                self.bindings.numbered.insert(Resource::Sampler(number as u32), sampler);
            }
        }
        Ok(())
    }

    fn payload_parameter(&mut self, parameter: &ImplicitParameter, all: &[Val]) -> Step<Parts> {
        let &ImplicitParameter { value, name, kind, subject, offset } = parameter;
        let ty = self.typing.whole(value.ty())?;
        let (implicit, first) = match kind {
            IgcParameter::Implicit(implicit, first) => (implicit, first),
            IgcParameter::Ray(implicit, _) => (implicit, 0),
            IgcParameter::PayloadHeader => (ImplicitArg::GlobalIdOffset, 0),
            IgcParameter::Zero => return self.zeros(value.ty()),
            IgcParameter::BindlessOffset => {
                if let Some(buffer) = all.get(subject as usize).and_then(|&buffer| self.scalar(buffer).ok()) {
                    self.bindings.bindless.insert(value, buffer);
                }
                return self.zeros(value.ty());
            }
            IgcParameter::InlineSampler => {
                let sampler = self.inline_sampler(Some(subject.into()))?;
                return Ok([self.resize(sampler, self.typing.scalar(value.ty())?, false)][..].into());
            }
            IgcParameter::Field => return self.read(Target::argument(subject, offset), value.ty()),
            IgcParameter::Refused => return refuse(format!("the implicit argument `{name}`")),
        };
        if ty.scalar.is_float() || implicit.describes_argument() && (ty.is_vector() || subject as usize >= all.len()) {
            return refuse(format!("`{name}` of type `{}`", value.ty()));
        } else if implicit.describes_argument() {
            let input =
                self.function.input(Input::Implicit { kind: implicit, index: subject, component: 0 }, implicit.ty());
            return Ok([self.resize(input, ty, false)][..].into());
        }
        let mut parts = self.implicit_parts(implicit, first, ty);
        if kind == IgcParameter::PayloadHeader && parts.len() >= 6 {
            let sizes = self.implicit_parts(ImplicitArg::EnqueuedLocalSize, 0, Type::vector(ty.scalar, 3));
            parts[3..6].copy_from_slice(&sizes);
        }
        Ok(parts)
    }

    /// With scratch space, our own area takes its place, so its address in the header reads as zero.
    pub(super) fn is_scratch_address(&self, kind: ImplicitArg, component: u32) -> bool {
        self.context.scratch_bytes > 0 && kind == ImplicitArg::R0 && component as usize == SCRATCH_WORD
    }

    /// The address of an offset into the thread's private area.
    pub(super) fn in_scratch(&mut self, offset: Value) -> Value {
        let (thread, width) = (self.emit(Op::ThreadId, Type::I32, &[]), self.emit(Op::SimdWidth, Type::I32, &[]));
        let item = self.apply(Op::Mul, thread, width);
        let item = self.resize(item, Type::I64, false);
        let (start, base) = (
            self.apply_constant(Op::Mul, item, self.context.scratch_bytes),
            self.function.implicit(ImplicitArg::PrivateBaseStateless, 0),
        );
        let area = self.apply(Op::Add, base, start);
        self.offset_into(area, offset)
    }

    fn offset_into(&mut self, base: Value, offset: Value) -> Value {
        let low = self.resize(offset, Type::I32, false);
        let wide = self.resize(low, Type::I64, false);
        self.apply(Op::Add, base, wide)
    }

    /// The handle of the image or the sampler that a null pointer into a resource's address space names.
    pub(super) fn bound_handle(&mut self, address_space: u32) -> Option<Value> {
        let resource = Resource::of_space(address_space)?;
        let bound = self.bindings.numbered.get(&resource).copied();
        let handle = bound.unwrap_or_else(|| self.constant(Type::I32, resource.number().into()));
        Some(self.resize(handle, self.typing.handle, false))
    }

    /// The pointer of the kernel's buffer that a resource pointer stands for.
    fn bound_buffer(&self, mut resource: Val) -> Option<Value> {
        let numbered =
            Resource::of_space(resource.ty().space()?).and_then(|resource| self.bindings.numbered.get(&resource));
        while matches!(resource.opcode(), Some(Opcode::LLVMIntToPtr | Opcode::LLVMBitCast | Opcode::LLVMAddrSpaceCast))
        {
            resource = resource.operand(0);
        }
        numbered
            .or_else(|| self.bindings.bindless.get(&resource))
            .copied()
            .filter(|&buffer| self.ty(buffer) == Type::I64)
    }

    /// The address of an offset into a resource, if that is one of the kernel's buffers.
    pub(super) fn bound_address(&mut self, resource: Val, offset: Val) -> Step<Option<Value>> {
        let Some(buffer) = self.bound_buffer(resource) else { return Ok(None) };
        self.scalar(offset).map(|offset| Some(self.offset_into(buffer, offset)))
    }

    /// A pointer into a bound buffer is an offset.
    pub(super) fn bound_target(&mut self, pointer: Val, align: u32) -> Step<Target> {
        let Some(buffer) = self.bound_buffer(pointer) else {
            return refuse(format!("an access through `{}`", pointer.ty()));
        };
        let offset = if pointer.is_constant() && pointer.opcode().is_none() {
            self.constant(Type::I32, 0)
        } else {
            self.scalar(pointer)?
        };
        Ok(Target::memory(self.offset_into(buffer, offset), space::GLOBAL, align))
    }
}

/// What the source says of one argument.
#[derive(Clone, Default)]
pub(super) struct Description {
    pub name: String,
    pub type_name: String,
    pub base_type: String,
    pub qualifiers: String,
    pub access: String,
}
