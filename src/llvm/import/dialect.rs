//! Kernels as IGC hands them to its emitter: with payload parameters, bound buffers, and memory already laid out.
//!
//! Our kernels address every buffer by its pointer, so an access to a bound buffer becomes one at that pointer.

use rustc_hash::FxHashMap;

use super::kernel::Description;
use super::memory::Target;
use super::values::{scalar_type, whole_type};
use super::{Importer, Parts, Step, refuse};
use crate::ir::{ImplicitArg, Input, Intrinsic, Op, Type, Value};
use crate::llvm::api::{Opcode, Val, space};
use crate::llvm::igc::{self, FunctionInfo, ImplicitParameter, Resource};

/// The word of the thread header that holds the address of its scratch space.
const SCRATCH_WORD: usize = 5;

/// What a kernel's bound resources stand for.
#[derive(Default)]
pub(super) struct Bindings {
    /// A buffer's pointer, or the handle of an image or a sampler.
    numbered: FxHashMap<Resource, Value>,
    /// The buffer of each `bindlessOffset` parameter.
    bindless: FxHashMap<Val, Value>,
}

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
    let is_used_base = |parameter: &ImplicitParameter| parameter.kind == "privateBase" && is_read(parameter.value);
    let asks_for_base = |callee: Val| {
        igc::intrinsic_of(callee).and_then(Intrinsic::implicit_argument) == Some((ImplicitArg::PrivateBaseStateless, 0))
    };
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
            parameters.iter().partition(|parameter| parameter.kind == "bindlessOffset");
        for parameter in early.into_iter().chain(late) {
            match self.payload_parameter(parameter, &all) {
                Ok(parts) => self.define(parameter.value, &parts),
                Err(refusal) if parameter.value.users().next().is_some() => return Err(refusal),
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
        use ImplicitArg::*;
        let &ImplicitParameter { value, kind, subject, offset } = parameter;
        let ty = whole_type(value.ty())?;
        let (implicit, first) = match kind {
            "r0" => (R0, 0),
            "payloadHeader" | "globalOffset" => (GlobalIdOffset, 0),
            "workDim" => (WorkDimensions, 0),
            "numWorkGroups" => (GroupCount, 0),
            "globalSize" => (GlobalSize, 0),
            "localSize" => (LocalSize, 0),
            "enqueuedLocalSize" => (EnqueuedLocalSize, 0),
            "localIdX" => (LocalId, 0),
            "localIdY" => (LocalId, 1),
            "localIdZ" => (LocalId, 2),
            "constBase" => (ConstBase, 0),
            "globalBase" => (GlobalBase, 0),
            "privateBase" => (PrivateBaseStateless, 0),
            "printfBuffer" => (PrintfBuffer, 0),
            "syncBuffer" => (SyncBuffer, 0),
            "globalPointer" => (RtGlobalBuffer, 0),
            "implicitArgBuffer" => (ImplicitArgBuffer, 0),
            "assertBufferPointer" => (AssertBuffer, 0),
            "imageHeigt" | "imageHeight" => (ImageHeight, 0),
            "imageWidth" => (ImageWidth, 0),
            "imageDepth" => (ImageDepth, 0),
            "imageNumMipLevels" => (ImageNumMipLevels, 0),
            "imageDataType" => (ImageChannelDataType, 0),
            "imageOrder" => (ImageChannelOrder, 0),
            "imageArrSize" => (ImageArraySize, 0),
            "imageNumSamples" => (ImageNumSamples, 0),
            "smpAddress" => (SamplerAddress, 0),
            "smpNormalized" => (SamplerNormalized, 0),
            "smpSnapWA" => (SamplerSnapWa, 0),
            "bufferSize" => (BufferSize, 0),
            "bufferOffset" => return self.zeros(value.ty()),
            "bindlessOffset" => {
                if let Some(buffer) = all.get(subject as usize).and_then(|&buffer| self.scalar(buffer).ok()) {
                    self.bindings.bindless.insert(value, buffer);
                }
                return self.zeros(value.ty());
            }
            "inlineSampler" => {
                let sampler = self.inline_sampler(Some(subject.into()))?;
                return Ok([self.resize(sampler, scalar_type(value.ty())?, false)][..].into());
            }
            "localPointer" => (RtLocalBuffer, 0),
            "stackID" => (StackId, 0),
            "inlinedData" => (InlinedData, 0),
            "stageInGridOrigin" => (StageInGridOrigin, 0),
            "stageInGridSize" => (StageInGridSize, 0),
            _ if kind.starts_with("const_reg_") => return self.read(Target::argument(subject, offset), value.ty()),
            _ => {
                return refuse(format!(
                    "the implicit argument `{}`",
                    if kind.is_empty() { value.name() } else { kind }
                ));
            }
        };
        if ty.scalar.is_float() || implicit.describes_argument() && (ty.is_vector() || subject as usize >= all.len()) {
            return refuse(format!("`{kind}` of type `{}`", value.ty()));
        } else if implicit.describes_argument() {
            let input =
                self.function.input(Input::Implicit { kind: implicit, index: subject, component: 0 }, implicit.ty());
            return Ok([self.resize(input, ty, false)][..].into());
        }
        let mut parts = self.implicit_parts(implicit, first, ty);
        if kind == "payloadHeader" && parts.len() >= 6 {
            let sizes = self.implicit_parts(EnqueuedLocalSize, 0, Type::vector(ty.scalar, 3));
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
        Some(self.resize(handle, Type::I32, false))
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

    /// Imports the intrinsics that name a bound buffer or a struct. Gives whether it did.
    pub(super) fn dialect_intrinsic(&mut self, source: Val, intrinsic: Intrinsic) -> Step<bool> {
        let (name, count) = (intrinsic.signature().name, source.argument_count());
        if matches!(name, "bitcastfromstruct" | "bitcasttostruct") && count == 1 {
            let pieces: Vec<_> =
                self.parts(source.operand(0))?.into_iter().map(|part| (part, self.ty(part).scalar.bits())).collect();
            let wanted = super::values::part_types(source.ty())?;
            let parts = self.repack(&pieces, wanted.into_iter().map(|ty| (ty, ty.scalar.bits())));
            self.define(source, &parts);
            return Ok(true);
        }
        if intrinsic == Intrinsic::TraceRaySync
            && count == 3
            && source.operand(2).is_constant()
            && self.parts(source.operand(2))?.iter().all(|&part| self.function.constant_bits(part) == Some(0))
        {
            // Newer versions add an operand that only later hardware uses.
            let operands = [self.scalar(source.operand(0))?, self.scalar(source.operand(1))?];
            self.checked_intrinsic(source, intrinsic, &operands)?;
            return Ok(true);
        }
        // Newer versions of IGC add a predicate. A vector's elements are reductions of their own.
        if intrinsic == Intrinsic::WaveAll
            && (count == 3 && source.ty().lanes().is_some() || count == 4 && source.operand(2).as_int() == Some(1))
            && source.ty() == source.operand(0).ty()
        {
            let [op, helpers] = [self.scalar(source.operand(1))?, self.scalar(source.operand(count - 1))?];
            let elements = self.parts(source.operand(0))?;
            let types = [elements[0], op, helpers].map(|it| (self.ty(it), self.function[it].op == Op::Constant));
            if intrinsic.signature().check(&types, types[0].0).is_ok() {
                let reduce = |element| self.emit(Op::Intrinsic(intrinsic), types[0].0, &[element, op, helpers]);
                let parts: Parts = elements.into_iter().map(reduce).collect();
                self.define(source, &parts);
                return Ok(true);
            }
        }
        if name == "vectorUniform" {
            // An undefined vector that IGC will keep in scalar registers.
            let parts = self.zeros(source.ty())?;
            self.define(source, &parts);
            return Ok(true);
        }
        let is_raw = name.contains("raw") && !name.ends_with("A64") && count >= 4;
        let Some(buffer) = is_raw.then(|| self.bound_buffer(source.operand(0))).flatten() else {
            // The rules take an atomic's offset for a local address.
            let is_foreign = is_raw && name.contains("atomic") && source.operand(0).ty().space() != Some(space::LOCAL);
            return if is_foreign {
                refuse(format!("`{name}` on a buffer that is not the kernel's argument"))
            } else {
                Ok(false)
            };
        };
        let offset = self.scalar(source.operand(1))?;
        let address = self.offset_into(buffer, offset);
        let target = |align: Val| {
            let align = align.as_int().filter(|align| align.is_power_of_two()).map_or(1, |align| align.min(64) as u32);
            Target::memory(address, space::GLOBAL, align).volatile(source.operand(count - 1).as_int() == Some(1))
        };
        let ty = whole_type(source.ty())?;
        if name.starts_with("ldraw") {
            let loaded = self.access(target(source.operand(2)), Op::Load, ty, &[]);
            self.define_whole(source, loaded);
        } else if name.starts_with("storeraw") {
            let data = self.whole(source.operand(2))?;
            self.access(target(source.operand(3)), Op::Store, Type::VOID, &[data]);
        } else {
            let Some(flat) = Intrinsic::from_name(&format!("{name}A64")) else { return Ok(false) };
            let operands = [address, address, self.scalar(source.operand(2))?, self.scalar(source.operand(3))?];
            self.checked_intrinsic(source, flat, &operands)?;
        }
        Ok(true)
    }
}
