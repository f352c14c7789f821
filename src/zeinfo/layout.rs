//! Where each argument lies in a thread's payload. One layout gives both the `.input` offsets and `ze_info`'s.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde::de::IntoDeserializer;

use super::field::Field;
use super::{AccessType, AddrMode, AddrSpace, ArgType, BindingTableIndex, PayloadArgument, ShaderPayload};
use crate::ir::{self, Access, AddressSpace, ArgumentKind, ImplicitArg, Input};
use crate::options::Options;
use crate::tables::{Feature, Supplier};

/// The driver writes a bindless offset in a field of this size.
const HANDLE_BYTES: u32 = 8;
const POINTER_BYTES: u32 = 8;
/// The arguments that the driver promises room for. Beyond that, a value that is never read keeps only its first byte.
const USUAL_BYTES: u32 = 2048;

pub(crate) struct Payload {
    /// Where the local ids of each dimension start.
    pub local_id_rows: Vec<u32>,
    pub per_thread_bytes: u32,
    /// What the arguments take before unread values are cut short.
    pub declared_bytes: u64,
    pub fields: Vec<Field>,
    pub arguments: Vec<PayloadArgument>,
    pub bindings: Vec<BindingTableIndex>,
    pub shader: Option<ShaderPayload>,
}

struct Entry {
    argument: PayloadArgument,
    align: u32,
    inputs: Vec<(Input, u32)>,
}

impl Payload {
    /// The driver counts in 16 bits, and rounds up to a register.
    pub const MOST_BYTES: u64 = (1 << 16) - 64;

    /// The first of `urgent` get the room that arrives with the thread.
    pub fn lay_out(
        kernel: &ir::Kernel,
        read: &BTreeSet<Input>,
        urgent: &[Input],
        simd: u32,
        options: &Options,
    ) -> Self {
        let platform = options.platform;
        let grf = platform.grf_bytes();
        let mut entries: Vec<_> =
            kernel.arguments.iter().zip(0..).map(|(it, index)| explicit(&it.kind, index)).collect();
        let mut implicits = BTreeMap::new();
        let is_ray_shader = matches!(kernel.stage, ir::Stage::RayGeneration | ir::Stage::Callable);
        let mut dimensions = if platform.has(Feature::PayloadProlog) { 0 } else { 3 };
        let bound_image = |(argument, arg_index): (&ir::Argument, u32)| match argument.kind {
            ArgumentKind::Image { binding: Some(bti_value), .. } => Some(BindingTableIndex { bti_value, arg_index }),
            _ => None,
        };
        let mut bindings: Vec<_> = kernel.arguments.iter().zip(0..).filter_map(bound_image).collect();
        for &input in read {
            match input {
                Input::Argument { index, offset } => entries[index as usize].inputs.push((input, offset)),
                Input::Implicit { kind: ImplicitArg::R0, .. } => {}
                Input::Implicit { kind: ImplicitArg::LocalId, component, .. } => {
                    // The driver writes all three ids of a tile, whatever room it has made for them.
                    let is_partial = platform.has(Feature::PartialLocalIds) && !kernel.may_get_tiles();
                    dimensions = dimensions.max(if is_partial { component + 1 } else { 3 })
                }
                Input::Implicit { kind, component, .. } if kind.supplier() == Supplier::Application => {
                    let own = kernel.arguments.iter().rposition(|argument| argument.name == kind.name());
                    own.into_iter()
                        .for_each(|own| entries[own].inputs.push((input, kind.ty().scalar.bytes() * component)));
                }
                Input::Implicit { kind, .. } if kind.supplier() != Supplier::Driver || is_ray_shader => {}
                Input::Implicit { kind, index, component } => {
                    if kind == ImplicitArg::BufferOffset
                        && let Some(bti_value) = kernel.buffer_binding(index, options.is_bindless())
                    {
                        bindings.push(BindingTableIndex { bti_value, arg_index: index });
                        entries.push(surface_of(&entries[index as usize].argument, AddrMode::Stateful));
                    }
                    let entry = implicits.entry((kind, index)).or_insert_with(|| match kind {
                        ImplicitArg::BufferSurface => surface_of(&entries[index as usize].argument, AddrMode::Bindless),
                        _ => implicit(kind, index),
                    });
                    let bytes = kind.ty().scalar.bytes();
                    entry.argument.size = entry.argument.size.max(bytes * (component + 1));
                    entry.inputs.push((input, bytes * component));
                }
            }
        }
        entries.extend(implicits.into_values());
        let declared_bytes = entries.iter().map(|entry| u64::from(entry.argument.size)).sum::<u64>();
        if declared_bytes > USUAL_BYTES.into() {
            let is_unread = |it: &&mut Entry| it.inputs.is_empty() && it.argument.arg_type == ArgType::ArgByvalue;
            entries.iter_mut().filter(is_unread).for_each(|entry| entry.argument.size = entry.argument.size.min(1));
        }
        let taken = POINTER_BYTES * platform.leading_pointers().count() as u32;
        let mut entries = in_order(entries, urgent, platform.inline_data_bytes().saturating_sub(taken));

        let leading = |(name, _)| {
            let argument = PayloadArgument { arg_type: spelled(name)?, size: POINTER_BYTES, ..Default::default() };
            Some(Entry { argument, align: POINTER_BYTES, inputs: Vec::new() })
        };
        entries.splice(..0, platform.leading_pointers().filter_map(leading));

        let row = (2 * simd).next_multiple_of(grf);
        let mut fields = Vec::new();
        let shader = ShaderPayload::lay_out(kernel, read, platform, simd, &mut fields);
        let dimensions = if shader.is_some() { 0 } else { dimensions };
        let first = shader.as_ref().map_or(grf + dimensions * row, |shader| shader.end);
        // Inline data has a register of its own, whatever its size.
        let inline = if shader.is_some() { 0 } else { platform.inline_data_bytes() };
        let padding = inline.next_multiple_of(grf) - inline;
        let mut payload = Self {
            local_id_rows: (0..dimensions).map(|dimension| grf + dimension * row).collect(),
            per_thread_bytes: dimensions * row,
            fields,
            shader,
            arguments: Vec::new(),
            bindings,
            declared_bytes,
        };
        let mut end = 0u32;
        for Entry { mut argument, align, inputs } in entries {
            if argument.size > 0 {
                let mut offset = end.next_multiple_of(align);
                if offset < inline && offset + argument.size > inline {
                    offset = inline;
                }
                let skipped = if offset < inline { 0 } else { padding };
                // A variable crosses the end of a register only if it starts one.
                if (offset + skipped) % grf + argument.size > grf {
                    offset = (offset + skipped).next_multiple_of(grf) - skipped;
                }
                argument.offset = offset;
                end = offset + argument.size;
                // The finalizer's prolog finds the local ids by the end of the inputs, so it must know of them all.
                if !inputs.is_empty() || payload.shader.is_none() {
                    payload.fields.push(Field { offset: first + offset + skipped, bytes: argument.size, inputs });
                }
            }
            payload.arguments.push(argument);
        }
        if let Some(shader) = &mut payload.shader {
            shader.finish(end, read, platform, &mut payload.fields);
        }
        // The driver goes by an argument's last entry to tell whether its address is used.
        payload.arguments.sort_by_key(|it| (it.arg_index, it.addrmode == Some(AddrMode::Stateless), it.offset));
        payload
    }
}

/// Those that get the `room` of the inline data, the others that are read, and the rest. No gap is left within each.
fn in_order(entries: Vec<Entry>, urgent: &[Input], mut room: u32) -> Vec<Entry> {
    let owners = entries.iter().enumerate().flat_map(|(index, it)| it.inputs.iter().map(move |input| (input.0, index)));
    let (owners, mut is_inline): (BTreeMap<_, _>, _) = (owners.collect(), vec![false; entries.len()]);
    for &index in urgent.iter().filter_map(|input| owners.get(input)) {
        let Entry { argument, align, .. } = &entries[index];
        if let Some(left) = room.checked_sub(argument.size.next_multiple_of(*align)).filter(|_| !is_inline[index]) {
            (room, is_inline[index]) = (left, true);
        }
    }
    let mut entries: Vec<_> = entries.into_iter().zip(is_inline).collect();
    entries.sort_by_key(|(entry, is_inline)| (!is_inline, entry.inputs.is_empty(), std::cmp::Reverse(entry.align)));
    entries.into_iter().map(|it| it.0).collect()
}

/// The value of one of `ze_info`'s enums that is spelled `name`.
fn spelled<'a, T: Deserialize<'a>>(name: &'a str) -> Option<T> {
    T::deserialize(IntoDeserializer::<serde::de::value::Error>::into_deserializer(name)).ok()
}

fn explicit(kind: &ArgumentKind, index: u32) -> Entry {
    let pointer = |size, addrmode, addrspace, access| PayloadArgument {
        arg_type: ArgType::ArgBypointer,
        size,
        arg_index: Some(index),
        addrmode: Some(addrmode),
        addrspace: Some(addrspace),
        access_type: Some(match access {
            Access::ReadOnly => AccessType::Readonly,
            Access::WriteOnly => AccessType::Writeonly,
            Access::ReadWrite => AccessType::Readwrite,
        }),
        ..PayloadArgument::default()
    };
    let state = |is_bound: bool, addrspace, access| match is_bound {
        true => pointer(0, AddrMode::Stateful, addrspace, access),
        false => pointer(HANDLE_BYTES, AddrMode::Bindless, addrspace, access),
    };
    let argument = match *kind {
        ArgumentKind::Value { bytes, .. } => {
            PayloadArgument { size: bytes, arg_index: Some(index), ..PayloadArgument::default() }
        }
        ArgumentKind::Pointer { space: AddressSpace::Local, align, access } => {
            PayloadArgument { slm_alignment: align, ..pointer(8, AddrMode::Slm, AddrSpace::Local, access) }
        }
        ArgumentKind::Pointer { space: AddressSpace::Global, access, .. } => {
            pointer(8, AddrMode::Stateless, AddrSpace::Global, access)
        }
        ArgumentKind::Pointer { access, .. } => pointer(8, AddrMode::Stateless, AddrSpace::Constant, access),
        ArgumentKind::Image { image_type, access, binding } => {
            PayloadArgument { image_type: spelled(image_type), ..state(binding.is_some(), AddrSpace::Image, access) }
        }
        ArgumentKind::Sampler { index, is_bound } => PayloadArgument {
            sampler_index: Some(index),
            sampler_type: Some("texture".into()),
            ..state(is_bound, AddrSpace::Sampler, Access::ReadWrite)
        },
    };
    Entry { align: argument.size.next_power_of_two().min(8), argument, inputs: Vec::new() }
}

fn surface_of(pointer: &PayloadArgument, addrmode: AddrMode) -> Entry {
    let size = if addrmode == AddrMode::Bindless { 4 } else { 0 };
    let argument = PayloadArgument { addrmode: Some(addrmode), size, ..pointer.clone() };
    Entry { argument, align: 4, inputs: Vec::new() }
}

fn implicit(kind: ImplicitArg, index: u32) -> Entry {
    let arg_type = spelled(kind.name()).unwrap_or(ArgType::ImplicitArgBuffer);
    let mut argument =
        PayloadArgument { arg_type, arg_index: kind.describes_argument().then_some(index), ..Default::default() };
    if kind == ImplicitArg::InlineSampler {
        (argument.addrmode, argument.addrspace) = (Some(AddrMode::Bindless), Some(AddrSpace::Sampler));
        (argument.sampler_index, argument.size) = (Some(index), HANDLE_BYTES);
    }
    Entry { align: kind.ty().scalar.bytes().max(argument.size), argument, inputs: Vec::new() }
}

#[cfg(test)]
mod tests {
    use strum::VariantArray;

    use super::*;

    #[test]
    fn every_implicit_argument_is_one_that_the_driver_knows() {
        let drivers = ImplicitArg::VARIANTS.iter().filter(|kind| kind.supplier() == Supplier::Driver);
        for kind in drivers.filter(|kind| !matches!(kind, ImplicitArg::R0 | ImplicitArg::BufferSurface)) {
            assert!(spelled::<ArgType>(kind.name()).is_some(), "{}", kind.name());
        }
        for (name, _) in crate::tables::Platform::with_devices().flat_map(|it| it.leading_pointers()) {
            assert!(spelled::<ArgType>(name).is_some(), "{name}");
        }
    }
}
