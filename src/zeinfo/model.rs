//! The `.ze_info` section of a zebin. Field names are the YAML keys; keys that are not listed here are ignored.

use serde::{Deserialize, Serialize};

/// The oldest version of the format that has every key written here.
pub const VERSION: &str = "1.61";

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// What the driver knows about a module.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ZeInfo {
    pub version: String,
    pub kernels: Vec<Kernel>,
    #[serde(skip_serializing_if = "is_default")]
    pub functions: Vec<Function>,
    #[serde(skip_serializing_if = "is_default")]
    pub global_host_access_table: Vec<HostAccess>,
    #[serde(skip_serializing_if = "is_default")]
    pub kernels_misc_info: Vec<KernelMiscInfo>,
}

impl ZeInfo {
    /// Reads the YAML text of a `.ze_info` section.
    pub fn parse(text: &str) -> Result<Self, String> {
        serde_norway::from_str(text).map_err(|error| format!("invalid ze_info: {error}"))
    }

    pub fn kernel(&self, name: &str) -> Option<&Kernel> {
        self.kernels.iter().find(|kernel| kernel.name == name)
    }

    /// The source-level arguments of a kernel.
    pub fn args_info(&self, kernel: &str) -> &[ArgInfo] {
        self.kernels_misc_info.iter().find(|info| info.name == kernel).map_or(&[], |info| &info.args_info)
    }
}

/// How to launch one kernel.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Kernel {
    pub name: String,
    #[serde(skip_serializing_if = "is_default")]
    pub user_attributes: UserAttributes,
    pub execution_env: ExecutionEnv,
    #[serde(skip_serializing_if = "is_default")]
    pub payload_arguments: Vec<PayloadArgument>,
    #[serde(skip_serializing_if = "is_default")]
    pub per_thread_payload_arguments: Vec<PerThreadPayloadArgument>,
    #[serde(skip_serializing_if = "is_default")]
    pub binding_table_indices: Vec<BindingTableIndex>,
    #[serde(skip_serializing_if = "is_default")]
    pub per_thread_memory_buffers: Vec<PerThreadMemoryBuffer>,
    #[serde(skip_serializing_if = "is_default")]
    pub inline_samplers: Vec<InlineSampler>,
    /// Only a kernel of another stage than compute has it.
    #[serde(skip_serializing_if = "is_default")]
    pub shader: Option<super::Shader>,
}

/// A function that is visible outside its kernel.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Function {
    pub name: String,
    pub execution_env: ExecutionEnv,
}

/// Another name by which the host finds a program-scope variable.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct HostAccess {
    pub device_name: String,
    pub host_name: String,
}

/// Attributes of the source, which the driver reports back to the application.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct UserAttributes {
    #[serde(skip_serializing_if = "is_default")]
    pub intel_reqd_sub_group_size: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub intel_reqd_workgroup_walk_order: Option<[u32; 3]>,
    #[serde(skip_serializing_if = "is_default")]
    pub invalid_kernel: String,
    #[serde(skip_serializing_if = "is_default")]
    pub reqd_work_group_size: Option<[u32; 3]>,
    #[serde(skip_serializing_if = "is_default")]
    pub vec_type_hint: String,
    #[serde(skip_serializing_if = "is_default")]
    pub work_group_size_hint: Option<[u32; 3]>,
}

/// The hardware state that a kernel needs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ExecutionEnv {
    #[serde(skip_serializing_if = "is_default")]
    pub barrier_count: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub disable_mid_thread_preemption: bool,
    pub grf_count: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub has_4gb_buffers: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub has_dpas: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub has_fence_for_image_access: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub has_global_atomics: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub has_no_stateless_write: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub has_stack_calls: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub has_printf_calls: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub has_indirect_calls: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub require_assert_buffer: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub require_sync_buffer: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub require_disable_eufusion: bool,
    /// Bytes of the cross-thread payload that arrive in a register of their own.
    #[serde(skip_serializing_if = "is_default")]
    pub inline_data_payload_size: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub offset_to_skip_per_thread_data_load: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub required_sub_group_size: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub required_work_group_size: Option<[u32; 3]>,
    pub simd_size: u32,
    /// Bytes of local memory that the kernel declares itself. Local arguments follow them.
    #[serde(skip_serializing_if = "is_default")]
    pub slm_size: u32,
    /// With 1, the driver adds `slm_size` to the local arguments. With 0, the code does.
    #[serde(skip_serializing_if = "is_default")]
    pub slm_alloc_mode: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub private_size: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub spill_size: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub subgroup_independent_forward_progress: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub work_group_walk_order_dimensions: Option<[u32; 3]>,
    #[serde(skip_serializing_if = "is_default")]
    pub eu_thread_count: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub has_sample: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub has_rtcalls: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub generate_local_id: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub require_iab: bool,
}

/// One entry of the cross-thread payload.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct PayloadArgument {
    pub arg_type: ArgType,
    pub offset: u32,
    pub size: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub arg_index: Option<u32>,
    #[serde(skip_serializing_if = "is_default")]
    pub addrmode: Option<AddrMode>,
    #[serde(skip_serializing_if = "is_default")]
    pub addrspace: Option<AddrSpace>,
    #[serde(skip_serializing_if = "is_default")]
    pub access_type: Option<AccessType>,
    #[serde(skip_serializing_if = "is_default")]
    pub sampler_index: Option<u32>,
    /// Where this piece starts within a by-value argument.
    #[serde(skip_serializing_if = "is_default")]
    pub source_offset: Option<u32>,
    #[serde(skip_serializing_if = "is_default")]
    pub slm_alignment: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub image_type: Option<ImageType>,
    #[serde(skip_serializing_if = "is_default")]
    pub sampler_type: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub is_ptr: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub bti_value: Option<u32>,
}

/// One entry of the payload that differs between threads.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct PerThreadPayloadArgument {
    pub arg_type: ArgType,
    pub offset: u32,
    pub size: u32,
}

/// The binding table slot of a stateful argument.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct BindingTableIndex {
    pub bti_value: u32,
    pub arg_index: u32,
}

/// Memory that the driver allocates for every hardware thread.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct PerThreadMemoryBuffer {
    #[serde(rename = "type")]
    pub kind: MemoryKind,
    pub usage: MemoryUsage,
    pub size: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub slot: u32,
    /// Whether `size` counts one lane rather than one thread.
    #[serde(skip_serializing_if = "is_default")]
    pub is_simt_thread: bool,
}

/// A sampler that is a constant of the source.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct InlineSampler {
    pub sampler_index: u32,
    pub addrmode: SamplerAddrMode,
    pub filtermode: FilterMode,
    #[serde(skip_serializing_if = "is_default")]
    pub normalized: bool,
}

/// What `clGetKernelArgInfo` reports for a kernel.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct KernelMiscInfo {
    pub name: String,
    #[serde(skip_serializing_if = "is_default")]
    pub args_info: Vec<ArgInfo>,
}

/// One argument as the source declares it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ArgInfo {
    pub index: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub name: String,
    /// `__global`, `__local`, `__constant` or `__private`.
    pub address_qualifier: String,
    /// `NONE`, `__read_only`, `__write_only` or `__read_write`.
    pub access_qualifier: String,
    /// The type and its size in bytes, as in `int*;8`.
    pub type_name: String,
    pub type_qualifiers: String,
}

/// What the driver puts in a payload entry.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum ArgType {
    PackedLocalIds,
    LocalId,
    LocalSize,
    GroupCount,
    WorkDimensions,
    GlobalSize,
    EnqueuedLocalSize,
    GlobalIdOffset,
    PrivateBaseStateless,
    BufferAddress,
    BufferOffset,
    BufferSize,
    PrintfBuffer,
    ImplicitArgBuffer,
    SyncBuffer,
    RtGlobalBuffer,
    AssertBuffer,
    IndirectDataPointer,
    ScratchPointer,
    RegionGroupSize,
    RegionGroupDimension,
    RegionGroupWgCount,
    RegionGroupBarrierBuffer,
    #[default]
    ArgByvalue,
    ArgBypointer,
    ImageHeight,
    ImageWidth,
    ImageDepth,
    ImageNumMipLevels,
    ImageChannelDataType,
    ImageChannelOrder,
    ImageSrgbChannelOrder,
    ImageArraySize,
    ImageNumSamples,
    FlatImageBaseoffset,
    FlatImageHeight,
    FlatImageWidth,
    FlatImagePitch,
    SamplerAddress,
    SamplerNormalized,
    SamplerSnapWa,
    InlineSampler,
    ConstBase,
    GlobalBase,
}

/// How a pointer argument reaches the kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum AddrMode {
    Stateless,
    Stateful,
    Bindless,
    Slm,
}

/// What a pointer argument points to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum AddrSpace {
    Global,
    Local,
    Constant,
    Image,
    Sampler,
}

/// What the kernel does through a pointer argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum AccessType {
    Readonly,
    Writeonly,
    Readwrite,
}

/// The shape of an image argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum ImageType {
    ImageBuffer,
    #[serde(rename = "image_1d")]
    #[strum(serialize = "image_1d")]
    Image1d,
    #[serde(rename = "image_1d_array")]
    #[strum(serialize = "image_1d_array")]
    Image1dArray,
    #[serde(rename = "image_2d")]
    #[strum(serialize = "image_2d")]
    Image2d,
    #[serde(rename = "image_2d_array")]
    #[strum(serialize = "image_2d_array")]
    Image2dArray,
    #[serde(rename = "image_3d")]
    #[strum(serialize = "image_3d")]
    Image3d,
    ImageCube,
    ImageCubeArray,
    #[serde(rename = "image_2d_depth")]
    #[strum(serialize = "image_2d_depth")]
    Image2dDepth,
    #[serde(rename = "image_2d_array_depth")]
    #[strum(serialize = "image_2d_array_depth")]
    Image2dArrayDepth,
    #[serde(rename = "image_2d_msaa")]
    #[strum(serialize = "image_2d_msaa")]
    Image2dMsaa,
    #[serde(rename = "image_2d_msaa_depth")]
    #[strum(serialize = "image_2d_msaa_depth")]
    Image2dMsaaDepth,
    #[serde(rename = "image_2d_array_msaa")]
    #[strum(serialize = "image_2d_array_msaa")]
    Image2dArrayMsaa,
    #[serde(rename = "image_2d_array_msaa_depth")]
    #[strum(serialize = "image_2d_array_msaa_depth")]
    Image2dArrayMsaaDepth,
    #[serde(rename = "image_2d_media")]
    #[strum(serialize = "image_2d_media")]
    Image2dMedia,
    #[serde(rename = "image_2d_media_block")]
    #[strum(serialize = "image_2d_media_block")]
    Image2dMediaBlock,
}

/// Where a per-thread buffer lives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum MemoryKind {
    #[default]
    Global,
    Scratch,
    Slm,
}

/// What a per-thread buffer holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum MemoryUsage {
    #[default]
    PrivateSpace,
    SpillFillSpace,
    SingleSpace,
}

/// What a sampler does with coordinates outside the image.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum SamplerAddrMode {
    #[default]
    None,
    ClampBorder,
    ClampEdge,
    Repeat,
    Mirror,
}

/// How a sampler combines texels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum FilterMode {
    #[default]
    Nearest,
    Linear,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_survives_a_round_trip() {
        let text = "---\nversion: '1.73'\nkernels:\n  - name: k\n    execution_env: {simd_size: 16, future_key: 1}\n    \
                    payload_arguments:\n      - {arg_type: arg_bypointer, arg_index: 0, image_type: image_2d}\n...\n";
        let info = ZeInfo::parse(text).unwrap();
        let kernel = info.kernel("k").unwrap();
        assert_eq!(kernel.execution_env.simd_size, 16);
        assert_eq!(kernel.payload_arguments[0].image_type, Some(ImageType::Image2d));
        assert!(info.to_yaml().contains("arg_index: 0"));
        assert_eq!(ZeInfo::parse(&info.to_yaml()).unwrap(), info);
    }
}
