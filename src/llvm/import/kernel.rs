//! A kernel's arguments and attributes, and its images and samplers.

use super::copies::Source;
use super::dialect::{self, Description};
use super::memory::Target;
use super::refusal::{Step, refuse};
use super::state::Importer;
use super::types::constant_offset;
use crate::ir::{
    Access, AddressSpace, Argument, ArgumentKind, ImplicitArg, InlineSampler, Input, Intrinsic, Kernel, Op, Slot, Type,
    Value,
};
use crate::llvm::api::{Meta, Opcode, Shape, Ty, Val};
use crate::llvm::names::{image_name, space};
use crate::llvm::signature::{Number, Parameter};
use crate::tables::{Feature, OpenclImage};

/// The driver keeps a local argument's alignment in a byte.
const MOST_LOCAL_ALIGN: u32 = 128;

fn image_type(about: &Description) -> Option<&'static str> {
    OpenclImage::of(&about.base_type).map(|OpenclImage::Image(name)| name)
}

/// The OpenCL C type of a handle that no metadata describes, and its access.
fn describe_handle(ty: Ty) -> (String, &'static str) {
    match (&*ty.handle_name(), &ty.handle_parameters()[..]) {
        ("spirv.Sampler", _) => ("sampler_t".into(), ""),
        ("spirv.Image", &[dimension, depth, arrayed, multisampled, _, _, access]) => {
            let access = ["read_only", "write_only", "read_write"][access.min(2) as usize];
            (image_name([dimension, depth, arrayed, multisampled]) + "_t", access)
        }
        _ => (String::new(), ""),
    }
}

/// The type that `vec_type_hint` names. Its node holds a value of that type, and whether integers are signed.
fn hinted_type(node: Meta) -> Option<String> {
    let items = node.items();
    opencl_name(items.first()?.value()?.ty(), items.get(1)?.int()? != 0)
}

/// What OpenCL C calls a number or a vector of numbers.
fn opencl_name(ty: Ty, is_signed: bool) -> Option<String> {
    let (Shape::Int(bits @ (8 | 16 | 32 | 64)) | Shape::Float(bits)) = ty.element().shape() else { return None };
    let kind = if ty.is_float() { Number::Float } else { Number::integer(is_signed) };
    Some(Parameter::Number { kind, bits, lanes: ty.lanes().unwrap_or(1) }.to_string())
}

impl Importer<'_, '_> {
    fn descriptions(&self, source: Val) -> Vec<Description> {
        let column =
            |name: &str| self.context.source.function_metadata(source, name).map(Meta::items).unwrap_or_default();
        let columns =
            ["name", "type", "base_type", "type_qual", "access_qual"].map(|name| column(&format!("kernel_arg_{name}")));
        let describe = |index: usize| {
            let text =
                |column: &Vec<Meta>| column.get(index).and_then(|item| item.text()).unwrap_or_default().to_owned();
            let [name, type_name, base_type, qualifiers, access] = columns.each_ref().map(text);
            Description { name, type_name, base_type, qualifiers, access }
        };
        (0..source.parameter_count() as usize).map(describe).collect()
    }

    pub(super) fn kernel_arguments(&mut self, source: Val) -> Step {
        let (module, info) =
            (self.context.source, self.context.igc_functions.get(&source).copied().unwrap_or_default());
        let mut kernel = Kernel {
            required_work_group_size: module
                .function_numbers(source, "reqd_work_group_size")
                .try_into()
                .ok()
                .or(info.work_group_size()),
            required_sub_group_size: module
                .function_numbers(source, "intel_reqd_sub_group_size")
                .first()
                .copied()
                .or(info.sub_group_size()),
            work_group_size_hint: module.function_numbers(source, "work_group_size_hint").try_into().ok(),
            vec_type_hint: module.function_metadata(source, "vec_type_hint").and_then(hinted_type).unwrap_or_default(),
            local_bytes: info.number("localSize").unwrap_or(0),
            skipped_local_bytes: info.number("localSize").unwrap_or(0),
            ..Kernel::default()
        };
        self.declare_stage(source, info, &mut kernel)?;
        let implicit = info.implicit_parameters(source);
        let explicit = source.parameter_count() as usize - implicit.len();
        let is_described = module.function_metadata(source, "kernel_arg_type").is_some();
        let descriptions = if is_described { self.descriptions(source) } else { dialect::descriptions(info, explicit) };
        let is_resource = |(parameter, about): (Val, &Description)| {
            parameter.ty().shape() == Shape::Handle || image_type(about).is_some() || about.base_type == "sampler_t"
        };
        let has_own = source.parameters().zip(&descriptions).any(is_resource);
        self.is_bindless = self.context.platform.has(Feature::AddressedStates)
            || self.context.platform.has(Feature::BindlessImages)
                && (self.context.wants_bindless || !self.context.handles.fit_tables(source, has_own));
        kernel.is_bindless = self.is_bindless;
        for (parameter, description) in source.parameters().zip(descriptions).take(explicit) {
            self.explicit_argument(source, parameter, description, &mut kernel)?;
        }
        if let Some(sizes) = kernel.required_work_group_size.filter(|_| kernel.stage == crate::ir::Stage::RayGeneration)
        {
            self.count_local_ids(sizes);
        } else if let Some(sizes) = kernel.required_work_group_size {
            let widest = self.context.platform.simd_widths().iter().copied().max();
            let lanes = kernel
                .required_sub_group_size
                .or(widest)
                .filter(|_| (self.context.from_igc || source.has_uniform_groups()) && !kernel.may_get_tiles());
            self.refine_local_ids(sizes, lanes);
        }
        self.function.kernel = Some(kernel);
        self.bind_payload(source, info, &implicit)
    }

    /// An id is zero along an axis of size 1, and uniform along one whose lower axes fill whole threads of `lanes`.
    fn refine_local_ids(&mut self, sizes: [u32; 3], lanes: Option<u32>) {
        for axis in 0..3 {
            let below: u64 = sizes[..axis].iter().map(|&size| u64::from(size)).product();
            if sizes[axis] == 1 {
                self.local_ids[axis] = Some(self.constant(Type::I16, 0));
            } else if axis > 0 && lanes.is_some_and(|lanes| below.is_multiple_of(lanes.into())) {
                let (id, zero) =
                    (self.function.implicit(ImplicitArg::LocalId, axis as u32), self.constant(Type::I32, 0));
                self.local_ids[axis] =
                    Some(self.emit(Op::Intrinsic(Intrinsic::WaveBroadcast), Type::I16, &[id, zero, zero]));
            }
        }
    }

    fn explicit_argument(&mut self, source: Val, parameter: Val, mut about: Description, kernel: &mut Kernel) -> Step {
        let (index, ty) = (kernel.arguments.len() as u32, parameter.ty());
        if ty.shape() == Shape::Handle && about.base_type.is_empty() {
            let (name, access) = describe_handle(ty);
            (about.base_type, about.access) = (name, access.into());
        }
        let image_type = image_type(&about);
        let kind = if image_type.is_some() || about.base_type == "sampler_t" {
            self.resource_argument(parameter, image_type, &about.access, kernel)?
        } else if let Some(pointee) = source.by_value_type(index) {
            self.struct_argument(parameter, index, pointee)?
        } else if let Shape::Pointer(address_space) = ty.shape() {
            let value = self.function.input(Input::Argument { index, offset: 0 }, self.typing.scalar(ty)?);
            self.define(parameter, &[value]);
            let space = match address_space {
                space::LOCAL => AddressSpace::Local,
                space::CONSTANT => AddressSpace::Constant,
                ..=space::GENERIC => AddressSpace::Global,
                _ => return refuse(format!("an argument of type `{ty}`")),
            };
            let read_only = space == AddressSpace::Constant || source.parameter_number(index, "readonly").is_some();
            // Without a promise, the pointee may be the widest vector.
            let unstated = if space == AddressSpace::Local { MOST_LOCAL_ALIGN } else { 1 };
            let align = source.parameter_number(index, "align").map_or(unstated, |align| align.min(1 << 16) as u32);
            if space == AddressSpace::Local && align > MOST_LOCAL_ALIGN {
                return refuse(format!("a local argument that is aligned to more than {MOST_LOCAL_ALIGN} bytes"));
            }
            ArgumentKind::Pointer { space, align, access: if read_only { Access::ReadOnly } else { Access::ReadWrite } }
        } else if ty.shape() == Shape::Handle {
            return refuse(format!("an argument of type `{}`", about.type_name));
        } else {
            let parts = self.read(Target::argument(index, 0), ty)?;
            self.define(parameter, &parts);
            if about.type_name.is_empty() {
                about.type_name = opencl_name(ty, true).unwrap_or_default();
            }
            self.value_kind(ty)?
        };
        let name = [&about.name, parameter.name()].into_iter().find(|name| !name.is_empty()).map(str::to_owned);
        let name = name.unwrap_or_else(|| format!("arg{index}"));
        kernel.arguments.push(Argument { name, type_name: about.type_name, type_qualifiers: about.qualifiers, kind });
        Ok(())
    }

    fn value_kind(&self, ty: Ty) -> Step<ArgumentKind> {
        const LARGEST: u64 = 1 << 16;
        match self.context.layout.stride(ty) {
            bytes @ ..=LARGEST => {
                Ok(ArgumentKind::Value { bytes: bytes as u32, align: self.context.layout.alignment(ty) })
            }
            bytes => refuse(format!("an argument of {bytes} bytes")),
        }
    }

    fn resource_argument(
        &mut self,
        parameter: Val,
        image_type: Option<&'static str>,
        access: &str,
        kernel: &Kernel,
    ) -> Step<ArgumentKind> {
        let index = kernel.arguments.len() as u32;
        let is_like = |argument: &&Argument| match argument.kind {
            ArgumentKind::Image { .. } => image_type.is_some(),
            ArgumentKind::Sampler { .. } => image_type.is_none(),
            _ => false,
        };
        let place = kernel.arguments.iter().filter(is_like).count() as u32;
        if place >= Kernel::MOST_BINDINGS {
            return refuse(format!("more than {} images or samplers", Kernel::MOST_BINDINGS));
        }
        let binding = (!self.is_bindless).then_some(place);
        let handle = match binding {
            Some(binding) => self.constant(Type::I32, binding.into()),
            None => self.function.input(Input::Argument { index, offset: 0 }, self.typing.handle),
        };
        let handle = self.resize(handle, self.typing.scalar(parameter.ty())?, false);
        self.define(parameter, &[handle]);
        self.resources.insert(parameter, index);
        let access = match access {
            "write_only" => Access::WriteOnly,
            "read_write" => Access::ReadWrite,
            _ => Access::ReadOnly,
        };
        Ok(image_type.map_or(ArgumentKind::Sampler { index: place, is_bound: !self.is_bindless }, |image_type| {
            ArgumentKind::Image { image_type, access, binding }
        }))
    }

    fn struct_argument(&mut self, parameter: Val, index: u32, pointee: Ty) -> Step<ArgumentKind> {
        let kind = self.value_kind(pointee)?;
        match self.in_place_pointers(parameter, self.context.layout.stride(pointee)) {
            Some(pointers) => {
                self.in_place.extend(pointers.into_iter().map(|(pointer, at)| (pointer, (index, at as u32))))
            }
            None => self.private_copy(parameter, Target::argument(index, 0), pointee),
        }
        Ok(kind)
    }

    /// Makes `parameter` the address of a copy of what `original` holds.
    pub(super) fn private_copy(&mut self, parameter: Val, original: Target, ty: Ty) {
        let (bytes, align) = (self.context.layout.stride(ty), self.context.layout.alignment(ty).max(16));
        let (address, length) =
            (self.function.add_slot(Slot::new(bytes.max(1), align)), self.constant(Type::I64, bytes));
        self.transfer(Target::memory(address, space::PRIVATE, align), Source::Copy(original), length);
        self.define(parameter, &[address]);
    }

    /// Every pointer derived from a by-value argument, with its offset, if they are only read at constant offsets.
    fn in_place_pointers(&self, parameter: Val, size: u64) -> Option<Vec<(Val, u64)>> {
        let layout = self.context.layout;
        let mut pointers = vec![(parameter, 0u64)];
        let mut next = 0;
        while let Some(&(pointer, offset)) = pointers.get(next) {
            next += 1;
            for user in pointer.users() {
                let read = match user.opcode()? {
                    Opcode::LLVMLoad if !user.is_atomic() => layout.stride(user.ty()),
                    Opcode::LLVMGetElementPtr if user.operands().skip(1).all(|index| index.as_int().is_some()) => {
                        pointers.push((user, offset.wrapping_add(constant_offset(layout, user, |_, _| ()))));
                        0
                    }
                    Opcode::LLVMCall
                        if user.called_function()?.name().starts_with("llvm.memcpy.") && user.operand(0) != pointer =>
                    {
                        user.operand(2).as_int()?
                    }
                    _ => return None,
                };
                offset.checked_add(read).filter(|&end| end <= size)?;
            }
        }
        Some(pointers)
    }

    pub(super) fn inline_sampler(&mut self, bits: Option<u64>) -> Step<Value> {
        let (Some(bits), Some(kernel)) = (bits, &mut self.function.kernel) else {
            return refuse("a sampler that is neither a kernel's argument nor its constant");
        };
        let bits = bits as u32;
        let index = kernel.inline_samplers.iter().find(|sampler| sampler.bits == bits).map(|sampler| sampler.index);
        let index = index.unwrap_or_else(|| {
            let index = kernel.sampler_count();
            kernel.inline_samplers.push(InlineSampler { index, bits });
            index
        });
        Ok(match self.is_bindless {
            true => self
                .function
                .input(Input::Implicit { kind: ImplicitArg::InlineSampler, index, component: 0 }, self.typing.handle),
            false => self.constant(Type::I32, index.into()),
        })
    }

    /// What the driver says of an image or a sampler.
    pub(super) fn resource_property(&mut self, kind: ImplicitArg, mut resource: Val) -> Step<Value> {
        const ADDRESS_AND_FILTER: u64 = 0x3f;
        const UNNORMALIZED_CLAMP_NEAREST: u64 = 0x14;
        while let Some(callee) = resource.called_function().filter(|_| resource.argument_count() == 1) {
            resource = resource.operand(0);
            if let Some(bits) = resource.as_int().filter(|_| kind == ImplicitArg::SamplerSnapWa) {
                return Ok(self.constant(Type::I32, (bits & ADDRESS_AND_FILTER == UNNORMALIZED_CLAMP_NEAREST).into()));
            }
            if !callee.is_declaration() {
                return refuse("an image or a sampler that a function returns");
            }
        }
        match self.resources.get(&resource) {
            Some(&index) => Ok(self.function.input(Input::Implicit { kind, index, component: 0 }, kind.ty())),
            None => refuse("an image or a sampler that is chosen at run time"),
        }
    }
}
