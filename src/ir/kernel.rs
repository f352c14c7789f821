//! What makes a function a kernel: its arguments, its stage and what it requires of a launch.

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
    /// What a message calls each of them, and where it lies.
    pub local_variables: Vec<(String, std::ops::Range<u64>)>,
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
    pub fn buffer_binding(&self, index: u32, is_bindless: bool) -> Option<u32> {
        let mut binding = 0;
        for (argument, place) in self.arguments.iter().zip(0..) {
            match argument.kind {
                ArgumentKind::Image { binding: None, .. } => return None,
                ArgumentKind::Image { .. } => binding += 1,
                _ => binding += u32::from(place < index && argument.kind.is_buffer()),
            }
        }
        (!is_bindless).then_some(binding)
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
    pub dual_source: bool,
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
