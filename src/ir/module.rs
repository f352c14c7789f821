//! A module: functions, what kernels declare about themselves, and program-scope data.

use super::id::id;
use super::{Function, IdMap, Location};
use crate::error::Place;

id! {
    /// A function of the module. A `call` holds its index as the immediate.
    FunctionId
}

#[derive(Clone, Debug, Default)]
pub struct Module {
    pub functions: IdMap<FunctionId, Function>,
    pub files: Vec<String>,
    /// Addressed from the implicit argument `const_base`.
    pub constant_data: Segment,
    /// Addressed from the implicit argument `global_base`.
    pub global_data: Segment,
    /// Where in `constant_data` the loader is to store the address of the host's copy of it, which `printf` needs.
    pub host_copy_pointer: Option<u64>,
    pub options: ModuleOptions,
}

impl Module {
    pub fn place(&self, location: Location) -> Option<Place> {
        let file = self.files.get(usize::from(location.file)).filter(|_| location.line > 0)?;
        Some(Place { file: file.clone(), line: location.line, column: location.column.into() })
    }
}

/// Decisions that hold for every kernel of a module.
#[derive(Clone, Copy, Debug, Default)]
pub struct ModuleOptions {
    pub disable_eu_fusion: bool,
    pub mad_enable: bool,
    /// Only the passes that the code needs to be legal run.
    pub unoptimized: bool,
    /// No buffer is too large for 32-bit offsets.
    pub small_buffers: bool,
    /// The kernels' own images, samplers and surfaces are named by bindless offsets, where the platform has those.
    pub bindless: bool,
    pub flushes_denormals: bool,
    /// No message's lanes lie on both sides of a multiple of 4 GiB.
    pub trusts_addresses: bool,
    /// The stack of each work-item, instead of the usual.
    pub stack_bytes: Option<u64>,
}

#[derive(Clone, Debug, Default)]
pub struct Segment {
    pub bytes: Vec<u8>,
    pub relocations: Vec<Relocation>,
    /// The variables that the host can find by name.
    pub symbols: Vec<Symbol>,
}

#[derive(Clone, Debug)]
pub struct Symbol {
    pub name: String,
    pub offset: u64,
    pub bytes: u64,
    /// What SYCL's host code calls it.
    pub host_name: Option<String>,
}

/// The loader adds the address of the `target` segment to the 64-bit number at `offset`.
#[derive(Clone, Copy, Debug)]
pub struct Relocation {
    pub offset: u64,
    pub target: AddressSpace,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AddressSpace {
    Global,
    Constant,
    Local,
}

#[derive(Clone, Debug, Default)]
pub struct Kernel {
    pub stage: Stage,
    pub outputs: PixelOutputs,
    pub arguments: Vec<Argument>,
    pub inline_samplers: Vec<InlineSampler>,
    pub required_work_group_size: Option<[u32; 3]>,
    pub required_sub_group_size: Option<u32>,
    pub work_group_size_hint: Option<[u32; 3]>,
    /// As OpenCL C spells it, or empty.
    pub vec_type_hint: String,
    /// The handles of images and samplers are bindless offsets, and not places in tables.
    pub is_bindless: bool,
    /// Local memory that the kernel's own variables take, from address 0.
    pub local_bytes: u64,
    /// The part of that which the code itself adds to its local arguments, as IGC's does.
    pub skipped_local_bytes: u64,
    /// Private memory of each work-item that the code itself addresses from `private_base_stateless`, as IGC's does.
    pub reserved_private_bytes: u64,
    /// Named barriers in use, the work-group's own included; 0 without any.
    pub named_barriers: u32,
}

impl Kernel {
    /// The entries of a binding table that are free for arguments.
    pub const MOST_BINDINGS: u32 = 240;

    /// Whether Intel's OpenCL driver may give each thread a tile of the work-group, and not a row.
    pub fn may_get_tiles(&self) -> bool {
        let kinds = || self.arguments.iter().map(|argument| &argument.kind);
        self.stage == Stage::Compute
            && kinds().any(|kind| matches!(kind, ArgumentKind::Image { .. }))
            && !kinds().any(ArgumentKind::is_buffer)
            && self.required_work_group_size.is_none_or(|[_, _, depth]| depth == 1)
    }

    /// The place of a buffer's surface in the binding table, after the images. Bindless arguments rule the table out.
    pub fn buffer_binding(&self, index: u32, options: ModuleOptions) -> Option<u32> {
        let mut binding = 0;
        for (argument, place) in self.arguments.iter().zip(0..) {
            match argument.kind {
                ArgumentKind::Image { binding: None, .. } => return None,
                ArgumentKind::Image { .. } => binding += 1,
                _ => binding += u32::from(place < index && argument.kind.is_buffer()),
            }
        }
        (!options.bindless).then_some(binding)
    }

    pub fn sampler_count(&self) -> u32 {
        let arguments = self.arguments.iter().filter(|argument| matches!(argument.kind, ArgumentKind::Sampler { .. }));
        (arguments.count() + self.inline_samplers.len()) as u32
    }
}

/// The word of the thread header whose low byte numbers the thread in its group.
pub(crate) const THREAD_WORD: u32 = 2;

/// What starts a kernel's threads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Stage {
    #[default]
    Compute,
    Pixel,
    RayGeneration,
    /// Any shader that the bindless thread dispatcher starts.
    Callable,
}

/// What a pixel shader writes.
#[derive(Clone, Copy, Debug, Default)]
pub struct PixelOutputs {
    /// A bit for each render target.
    pub targets: u32,
    /// Where the render targets start in the binding table.
    pub first_binding: u32,
    pub depth: bool,
    pub stencil: bool,
    pub sample_mask: bool,
    pub discards: bool,
}

#[derive(Clone, Debug)]
pub struct Argument {
    pub name: String,
    /// As OpenCL C spells it, such as `float4*`.
    pub type_name: String,
    pub type_qualifiers: String,
    pub kind: ArgumentKind,
}

/// An image or a sampler that is bound is named by a constant. Any other is an `i32` input: a bindless offset.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ArgumentKind {
    Value {
        bytes: u32,
        align: u32,
    },
    /// An `i32` input for local memory, else an `i64`. `align` is that of the pointee.
    Pointer {
        space: AddressSpace,
        align: u32,
        access: Access,
    },
    /// `image_type` is spelled as in `ze_info`, such as `image_2d`.
    Image {
        image_type: &'static str,
        access: Access,
        binding: Option<u32>,
    },
    /// The driver keeps its state at `index` of a table, whichever way the code names it.
    Sampler {
        index: u32,
        is_bound: bool,
    },
}

impl ArgumentKind {
    pub fn is_buffer(&self) -> bool {
        matches!(self, Self::Pointer { space: AddressSpace::Global | AddressSpace::Constant, .. })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    ReadOnly,
    WriteOnly,
    ReadWrite,
}

/// A sampler that the source gives as a constant. Where samplers are bindless, the implicit argument `inline_sampler`
/// with this `index` holds its offset; elsewhere `index` is its binding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InlineSampler {
    pub index: u32,
    /// OpenCL C's `CLK_` bits.
    pub bits: u32,
}
