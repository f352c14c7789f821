//! What the device says of itself.

use std::sync::Arc;

use opencl_sys::*;
use xegen::simulator::{Compiler, MAX_ALLOCATION, Storage};

use super::device::{Device, VERSION};
use crate::ffi::{Answer, Object, Result, versioned};

const INTEL: u32 = 0x8086;
/// The queries of `cl_ext_float_atomics`.
const SINGLE_ATOMICS: cl_device_info = 0x4231;
const DOUBLE_ATOMICS: cl_device_info = 0x4232;
const HALF_ATOMICS: cl_device_info = 0x4233;
const SPIRV_VERSIONS: [[u32; 2]; 6] = [[1, 0], [1, 1], [1, 2], [1, 3], [1, 4], [1, 5]];
/// Of images for reading, of those for writing, and of samplers. Together they fit a binding table.
const MOST_READ_IMAGES: u32 = 128;
const MOST_WRITTEN_IMAGES: u32 = 64;
const MOST_SAMPLERS: u32 = 16;
/// Of the rows of an image in a buffer, in texels.
pub(crate) const PITCH_ALIGNMENT: usize = 4;
pub(crate) const MOST_BUFFER_TEXELS: usize = MAX_ALLOCATION / 16;
const IEEE: cl_device_fp_config =
    CL_FP_DENORM | CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST | CL_FP_ROUND_TO_ZERO | CL_FP_ROUND_TO_INF | CL_FP_FMA;

pub(crate) fn device_info(device: Arc<Device>, name: cl_device_info) -> Result<Answer> {
    let parts: [fn(&Device, cl_device_info) -> Option<Answer>; 5] = [identity, language, execution, memory, images];
    parts.into_iter().find_map(|part| part(&device, name)).ok_or(CL_INVALID_VALUE)
}

fn identity(device: &Device, name: cl_device_info) -> Option<Answer> {
    let (own, settings) = (&device.description, &device.builder.settings);
    Some(match name {
        CL_DEVICE_TYPE => Answer::ulong(CL_DEVICE_TYPE_GPU),
        CL_DEVICE_NAME => Answer::text(format!("Intel(R) Graphics (xegen simulator, {})", device.builder.platform)),
        // Applications choose their kernels by these.
        CL_DEVICE_VENDOR => Answer::text("Intel(R) Corporation"),
        CL_DEVICE_VENDOR_ID => Answer::uint(INTEL),
        CL_DEVICE_IP_VERSION_INTEL => Answer::uint(own.ip_version),
        CL_DEVICE_ID_INTEL => Answer::uint(own.pci_id),
        CL_DEVICE_PROFILE => Answer::text("FULL_PROFILE"),
        CL_DEVICE_VERSION => Answer::text(VERSION),
        CL_DEVICE_NUMERIC_VERSION => Answer::uint(make_version(3, 0, 0)),
        // Applications key their caches of binaries on it.
        CL_DRIVER_VERSION => Answer::text(match settings.compiler {
            Compiler::Igc => concat!(env!("CARGO_PKG_VERSION"), " igc"),
            Compiler::Xegen if settings.no_checks => concat!(env!("CARGO_PKG_VERSION"), " unchecked"),
            Compiler::Xegen => env!("CARGO_PKG_VERSION"),
        }),
        // It stands for none.
        CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED => Answer::text("v0000-01-01-00"),
        CL_DEVICE_PLATFORM => Answer::size(device.platform.handle().address()),
        CL_DEVICE_AVAILABLE | CL_DEVICE_ENDIAN_LITTLE | CL_DEVICE_PREFERRED_INTEROP_USER_SYNC => Answer::truth(true),
        CL_DEVICE_REFERENCE_COUNT => Answer::uint(1),
        CL_DEVICE_PARENT_DEVICE | CL_DEVICE_PARTITION_PROPERTIES => Answer::size(0),
        CL_DEVICE_PARTITION_MAX_SUB_DEVICES => Answer::uint(0),
        CL_DEVICE_PARTITION_AFFINITY_DOMAIN => Answer::ulong(0),
        CL_DEVICE_PARTITION_TYPE | CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION => Answer::Bytes(Vec::new()),
        CL_DEVICE_BUILT_IN_KERNELS => Answer::text(""),
        _ => return None,
    })
}

fn language(device: &Device, name: cl_device_info) -> Option<Answer> {
    let (own, has_doubles) = (&device.description, device.has("cl_khr_fp64"));
    let bits = |names: &[(&str, u64)]| names.iter().filter(|it| device.has(it.0)).fold(0, |all, it| all | it.1);
    let atomics = bits(&[
        ("__opencl_c_atomic_order_acq_rel", CL_DEVICE_ATOMIC_ORDER_ACQ_REL),
        ("__opencl_c_atomic_order_seq_cst", CL_DEVICE_ATOMIC_ORDER_SEQ_CST),
        ("__opencl_c_atomic_scope_device", CL_DEVICE_ATOMIC_SCOPE_DEVICE),
        ("__opencl_c_atomic_scope_all_devices", CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES),
    ]) | CL_DEVICE_ATOMIC_ORDER_RELAXED
        | CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP;
    let float_atomics = |kind: &str| {
        let each = [("global", 0), ("local", 16)].into_iter().flat_map(|(space, shift)| {
            ["load_store", "add", "min_max"].into_iter().zip(shift..).map(move |(op, bit)| (space, op, bit))
        });
        let offered = each.filter(|(space, op, _)| device.has(&format!("__opencl_c_ext_{kind}_{space}_atomic_{op}")));
        Answer::ulong(offered.fold(0, |all, (.., bit)| all | 1 << bit))
    };
    let version = |name: &str| if name == "cl_khr_integer_dot_product" { [2, 0] } else { [1, 0] };
    Some(match name {
        CL_DEVICE_COMPILER_AVAILABLE | CL_DEVICE_LINKER_AVAILABLE => Answer::truth(true),
        CL_DEVICE_OPENCL_C_VERSION => Answer::text("OpenCL C 1.2 "),
        CL_DEVICE_OPENCL_C_ALL_VERSIONS => versioned([[1, 0], [1, 1], [1, 2], [3, 0]].map(|it| ("OpenCL C", it))),
        CL_DEVICE_OPENCL_C_FEATURES => versioned(own.features.iter().map(|&name| (name, [3, 0]))),
        CL_DEVICE_EXTENSIONS => Answer::text(own.extensions.join(" ")),
        CL_DEVICE_EXTENSIONS_WITH_VERSION => versioned(own.extensions.iter().map(|&name| (name, version(name)))),
        CL_DEVICE_IL_VERSION => Answer::text(SPIRV_VERSIONS.map(|[a, b]| format!("SPIR-V_{a}.{b}")).join(" ")),
        CL_DEVICE_ILS_WITH_VERSION => versioned(SPIRV_VERSIONS.map(|it| ("SPIR-V", it))),
        CL_DEVICE_SINGLE_FP_CONFIG => Answer::ulong(IEEE | CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT),
        CL_DEVICE_HALF_FP_CONFIG => Answer::ulong(IEEE),
        CL_DEVICE_DOUBLE_FP_CONFIG => Answer::ulong(if has_doubles { IEEE } else { 0 }),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE | CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE => Answer::truth(has_doubles),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR | CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR => Answer::uint(16),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_SHORT | CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT => Answer::uint(8),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF | CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF => Answer::uint(8),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_INT | CL_DEVICE_NATIVE_VECTOR_WIDTH_INT => Answer::uint(4),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_LONG | CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG => Answer::uint(1),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT | CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT => Answer::uint(1),
        CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES => Answer::ulong(atomics),
        CL_DEVICE_ATOMIC_FENCE_CAPABILITIES => Answer::ulong(atomics | CL_DEVICE_ATOMIC_SCOPE_WORK_ITEM),
        HALF_ATOMICS => float_atomics("fp16"),
        SINGLE_ATOMICS => float_atomics("fp32"),
        DOUBLE_ATOMICS => float_atomics("fp64"),
        CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES_KHR => Answer::ulong(bits(&[
            (
                "__opencl_c_integer_dot_product_input_4x8bit_packed",
                CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_PACKED_KHR,
            ),
            ("__opencl_c_integer_dot_product_input_4x8bit", CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_KHR),
        ])),
        // The simulator is faster at none.
        CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_8BIT_KHR
        | CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED_KHR => Answer::of(&[CL_FALSE; 6]),
        CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT => Answer::truth(device.has("__opencl_c_generic_address_space")),
        CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT => {
            Answer::truth(device.has("__opencl_c_work_group_collective_functions"))
        }
        CL_DEVICE_PRINTF_BUFFER_SIZE => Answer::size(4 << 20),
        CL_DEVICE_MAX_PARAMETER_SIZE => Answer::size(2048),
        _ => return None,
    })
}

fn execution(device: &Device, name: cl_device_info) -> Option<Answer> {
    let own = &device.description;
    let sizes: Vec<_> = own.sub_group_sizes.iter().map(|&it| it as usize).collect();
    Some(match name {
        CL_DEVICE_MAX_COMPUTE_UNITS => Answer::uint(own.compute_units),
        CL_DEVICE_MAX_CLOCK_FREQUENCY => Answer::uint(1),
        CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS => Answer::uint(3),
        CL_DEVICE_MAX_WORK_ITEM_SIZES => Answer::of(&[own.work_group_size as usize; 3]),
        CL_DEVICE_MAX_WORK_GROUP_SIZE => Answer::size(own.work_group_size as usize),
        CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => Answer::size(*sizes.last()?),
        CL_DEVICE_MAX_NUM_SUB_GROUPS => Answer::uint(own.work_group_size / own.sub_group_sizes.first()?),
        CL_DEVICE_SUB_GROUP_SIZES_INTEL => Answer::of(&sizes[..]),
        CL_DEVICE_MAX_NAMED_BARRIER_COUNT_KHR => Answer::uint(own.named_barriers.saturating_sub(1)),
        CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT | CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS => {
            Answer::truth(true)
        }
        CL_DEVICE_EXECUTION_CAPABILITIES => Answer::ulong(CL_EXEC_KERNEL),
        CL_DEVICE_QUEUE_ON_HOST_PROPERTIES => {
            Answer::ulong(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE)
        }
        CL_DEVICE_PROFILING_TIMER_RESOLUTION => Answer::size(1),
        CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES | CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES => Answer::ulong(0),
        CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE
        | CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE
        | CL_DEVICE_MAX_ON_DEVICE_QUEUES
        | CL_DEVICE_MAX_ON_DEVICE_EVENTS
        | CL_DEVICE_PIPE_SUPPORT
        | CL_DEVICE_MAX_PIPE_ARGS
        | CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS
        | CL_DEVICE_PIPE_MAX_PACKET_SIZE => Answer::uint(0),
        _ => return None,
    })
}

fn memory(device: &Device, name: cl_device_info) -> Option<Answer> {
    Some(match name {
        CL_DEVICE_ADDRESS_BITS => Answer::uint(64),
        CL_DEVICE_MAX_MEM_ALLOC_SIZE | CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE => Answer::ulong(MAX_ALLOCATION as u64),
        CL_DEVICE_GLOBAL_MEM_SIZE => Answer::ulong(4 * MAX_ALLOCATION as u64),
        CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE | CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE => {
            Answer::size(MAX_ALLOCATION)
        }
        CL_DEVICE_MAX_CONSTANT_ARGS => Answer::uint(8),
        CL_DEVICE_MEM_BASE_ADDR_ALIGN => Answer::uint(8 * Storage::ALIGNMENT as u32),
        CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE => Answer::uint(Storage::ALIGNMENT as u32),
        CL_DEVICE_GLOBAL_MEM_CACHE_TYPE => Answer::uint(CL_NONE),
        CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE => Answer::uint(64),
        CL_DEVICE_GLOBAL_MEM_CACHE_SIZE => Answer::ulong(0),
        CL_DEVICE_LOCAL_MEM_TYPE => Answer::uint(CL_LOCAL),
        CL_DEVICE_LOCAL_MEM_SIZE => Answer::ulong(device.description.local_bytes.into()),
        CL_DEVICE_ERROR_CORRECTION_SUPPORT | CL_DEVICE_HOST_UNIFIED_MEMORY => Answer::truth(false),
        CL_DEVICE_SVM_CAPABILITIES => Answer::ulong(CL_DEVICE_SVM_COARSE_GRAIN_BUFFER),
        CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT
        | CL_DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT
        | CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT => Answer::uint(0),
        _ => return None,
    })
}

fn images(device: &Device, name: cl_device_info) -> Option<Answer> {
    let [extent, depth] = device.description.image_extents.map(|it| it as usize);
    let count = |count: u32| Answer::uint(if device.has_images() { count } else { 0 });
    Some(match name {
        CL_DEVICE_IMAGE_SUPPORT => Answer::truth(device.has_images()),
        CL_DEVICE_MAX_READ_IMAGE_ARGS => count(MOST_READ_IMAGES),
        CL_DEVICE_MAX_WRITE_IMAGE_ARGS | CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS => count(MOST_WRITTEN_IMAGES),
        CL_DEVICE_MAX_SAMPLERS => count(MOST_SAMPLERS),
        CL_DEVICE_IMAGE_PITCH_ALIGNMENT | CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT => count(PITCH_ALIGNMENT as u32),
        CL_DEVICE_IMAGE2D_MAX_WIDTH | CL_DEVICE_IMAGE2D_MAX_HEIGHT => Answer::size(extent),
        CL_DEVICE_IMAGE3D_MAX_WIDTH
        | CL_DEVICE_IMAGE3D_MAX_HEIGHT
        | CL_DEVICE_IMAGE3D_MAX_DEPTH
        | CL_DEVICE_IMAGE_MAX_ARRAY_SIZE => Answer::size(depth),
        CL_DEVICE_IMAGE_MAX_BUFFER_SIZE => Answer::size(if device.has_images() { MOST_BUFFER_TEXELS } else { 0 }),
        _ => return None,
    })
}
