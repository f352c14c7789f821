//! OpenCL C to LLVM IR, by running clang.

mod process;

use std::ffi::OsString;
use std::path::Path;

use process::{Clang, cannot_write};

use super::input::{Input, Loaded, diagnostic, parse};
use crate::error::{Error, ErrorKind, Result};
use crate::options::BuildOptions;
use crate::tables::{Feature, Platform};

pub(crate) const CLANG: &str = "clang-22";
/// Each header, and the words that call for it.
const HEADERS: [(&str, &[&str]); 3] = [
    (
        include_str!("../../../runtime/intel.h"),
        &[
            "intel_sub_group",
            "intel_subgroup_block",
            "intel_work_group",
            "intel_convert",
            "named_barrier",
            "NamedBarrier",
        ],
    ),
    (
        include_str!("../../../runtime/overloads.h"),
        &["call to 'native_", "call to 'read_image", "call to 'write_image", "identifier 'ctz'"],
    ),
    (include_str!("../../../runtime/assert.h"), &["undeclared identifier 'assert'"]),
];

/// `-O2` keeps functions from being marked `optnone`; the passes that it would run are ours to choose.
const FIXED_OPTIONS: &str = "-target spir64 -x cl -emit-llvm -O2 -Xclang -disable-llvm-passes -cl-kernel-arg-info \
    -gline-tables-only -fdebug-compilation-dir=. -fno-caret-diagnostics -fno-color-diagnostics -fno-ident \
    -fno-crash-diagnostics -fbracket-depth=256 -fno-math-errno -Xclang -no-emit-llvm-uselists \
    -Xclang -disable-lifetime-markers -D__OPENCL_VERSION__=300 -D__ENDIAN_LITTLE__=1";

/// The channel orders of `cl_intel_planar_yuv` and `cl_intel_packed_yuv`.
const CHANNEL_ORDERS: &str = "-DCLK_NV12_INTEL=0x410E -DCLK_YUYV_INTEL=0x4076 -DCLK_UYVY_INTEL=0x4077 \
    -DCLK_YVYU_INTEL=0x4078 -DCLK_VYUY_INTEL=0x4079";

/// Errors of this clang that are warnings to Intel's compiler.
const LENIENCE: &str = "-Wno-error=incompatible-pointer-types -Wno-error=int-conversion -Wno-error=implicit-int \
    -Wno-error=return-mismatch -Wno-error=incompatible-function-pointer-types -Wno-pragma-once-outside-header";
/// For `a < b < c`. Its group has plain warnings too, which `-Werror` must still reach.
const CHAINED_COMPARISONS: &str = "-Wno-error=parentheses";

/// Extensions and optional features, by the feature that they need.
const EXTENSIONS: &[(Option<Feature>, &str)] = &[
    (
        None,
        "cl_khr_byte_addressable_store cl_khr_fp16 cl_khr_global_int32_base_atomics cl_khr_global_int32_extended_atomics \
         cl_khr_local_int32_base_atomics cl_khr_local_int32_extended_atomics cl_khr_int64_base_atomics \
         cl_khr_int64_extended_atomics cl_khr_extended_bit_ops cl_khr_integer_dot_product cl_khr_subgroups \
         cl_khr_subgroup_ballot cl_khr_subgroup_clustered_reduce cl_khr_subgroup_extended_types cl_khr_subgroup_rotate \
         cl_khr_subgroup_non_uniform_arithmetic cl_khr_subgroup_non_uniform_vote cl_khr_subgroup_shuffle \
         cl_khr_subgroup_shuffle_relative cl_khr_subgroup_named_barrier cl_ext_float_atomics cl_intel_subgroups \
         cl_intel_subgroups_char cl_intel_subgroups_short cl_intel_subgroups_long cl_intel_required_subgroup_size \
         cl_intel_subgroup_local_block_io cl_intel_subgroup_buffer_prefetch cl_intel_split_work_group_barrier \
         cl_khr_expect_assume cl_intel_spirv_subgroups cl_khr_spirv_linkonce_odr cl_khr_spirv_no_integer_wrap_decoration \
         cl_clang_storage_class_specifiers __cl_clang_function_pointers \
         __opencl_c_int64 __opencl_c_generic_address_space __opencl_c_program_scope_global_variables __opencl_c_subgroups \
         __opencl_c_work_group_collective_functions __opencl_c_atomic_order_acq_rel __opencl_c_atomic_order_seq_cst \
         __opencl_c_atomic_scope_device __opencl_c_atomic_scope_all_devices __opencl_c_integer_dot_product_input_4x8bit \
         __opencl_c_integer_dot_product_input_4x8bit_packed \
         __opencl_c_ext_fp32_global_atomic_add __opencl_c_ext_fp32_global_atomic_min_max \
         __opencl_c_ext_fp32_local_atomic_add __opencl_c_ext_fp32_local_atomic_min_max \
         __opencl_c_ext_fp16_global_atomic_load_store __opencl_c_ext_fp16_local_atomic_load_store \
         __opencl_c_ext_fp16_global_atomic_min_max __opencl_c_ext_fp16_local_atomic_min_max",
    ),
    (
        Some(Feature::Fp64),
        "cl_khr_fp64 __opencl_c_fp64 __opencl_c_ext_fp64_global_atomic_add __opencl_c_ext_fp64_global_atomic_min_max \
         __opencl_c_ext_fp64_local_atomic_add __opencl_c_ext_fp64_local_atomic_min_max",
    ),
    (
        Some(Feature::Images),
        "__opencl_c_images __opencl_c_read_write_images __opencl_c_3d_image_writes cl_khr_3d_image_writes \
         cl_khr_depth_images cl_khr_mipmap_image cl_khr_mipmap_image_writes cl_khr_image2d_from_buffer \
         cl_intel_packed_yuv cl_intel_planar_yuv",
    ),
    (Some(Feature::MediaBlock), "cl_intel_media_block_io cl_intel_spirv_media_block_io"),
    (Some(Feature::Bfloat16), "cl_intel_bfloat16_conversions"),
    (Some(Feature::Dpas), "cl_intel_subgroup_matrix_multiply_accumulate"),
    (Some(Feature::Dpasw), "cl_intel_subgroup_split_matrix_multiply_accumulate"),
    (Some(Feature::DpasTf32), "cl_intel_subgroup_matrix_multiply_accumulate_tf32"),
    (Some(Feature::Block2d), "cl_intel_subgroup_2d_block_io cl_intel_subgroup_extended_block_read"),
];

/// Extensions of the host's API. Intel's compiler defines their macros too.
const HOST_EXTENSIONS: &str = "cl_intel_accelerator cl_intel_command_queue_families cl_intel_create_buffer_with_properties \
    cl_intel_device_attribute_query cl_intel_driver_diagnostics cl_intel_kernel_allocations_info \
    cl_intel_mem_force_host_memory cl_intel_unified_shared_memory cl_khr_create_command_queue cl_khr_device_uuid \
    cl_khr_external_memory cl_khr_icd cl_khr_icd_unloadable cl_khr_il_program cl_khr_priority_hints \
    cl_khr_spirv_queries cl_khr_suggested_local_work_size cl_khr_throttle_hints";

pub(crate) fn extensions(platform: Platform, emulates_doubles: bool) -> Vec<&'static str> {
    let has = |feature| platform.has(feature) || feature == Feature::Fp64 && emulates_doubles;
    let available = EXTENSIONS.iter().filter(|(needs, _)| needs.is_none_or(has));
    available.flat_map(|(_, names)| names.split_whitespace()).collect()
}

fn platform_options(platform: Platform, options: &BuildOptions) -> Vec<String> {
    let names = extensions(platform, options.emulates_doubles(platform));
    // clang defines macros only for the extensions that it knows, and some only from OpenCL C 2.0 on.
    let macros = names
        .iter()
        .copied()
        .filter(|name| name.starts_with("cl_"))
        .chain(HOST_EXTENSIONS.split(' '))
        .map(|name| format!("-D{name}=1"));
    // Clang defines it for any SPIR target.
    let images =
        Some(if platform.has(Feature::Images) { "-D__IMAGE_SUPPORT__=1" } else { "-U__IMAGE_SUPPORT__" }.to_owned());
    ["-Xclang".to_owned(), format!("-cl-ext=-all,+{}", names.join(",+"))]
        .into_iter()
        .chain(macros)
        .chain(images)
        .collect()
}

/// A header of ours is read only for a program that needs it: Intel's takes longer to read than a small program, and a
/// program may have an `assert` of its own. Most tell by an error that they need one.
pub(super) fn compile(input: &Input, source: &[u8], platform: Platform, options: &BuildOptions) -> Result<Loaded> {
    let mut is_read = [false; HEADERS.len()];
    let text = String::from_utf8_lossy(source);
    is_read[0] = HEADERS[0].1.iter().any(|word| text.contains(word));
    loop {
        let header: String =
            HEADERS.iter().zip(is_read).filter(|(_, is_read)| *is_read).map(|((text, _), _)| *text).collect();
        let (result, before) = (run_clang(input, source, header.as_bytes(), platform, options), is_read);
        for (is_read, (_, words)) in is_read.iter_mut().zip(HEADERS) {
            *is_read |= result.as_ref().is_err_and(|error| words.iter().any(|word| error.message.contains(word)));
        }
        if is_read == before {
            return result;
        }
    }
}

fn run_clang(
    input: &Input,
    source: &[u8],
    header: &[u8],
    platform: Platform,
    options: &BuildOptions,
) -> Result<Loaded> {
    let scratch = tempfile::tempdir().map_err(cannot_write)?;
    let fixed = [FIXED_OPTIONS, CHANNEL_ORDERS, LENIENCE].into_iter().flat_map(str::split_whitespace);
    let mut arguments: Vec<OsString> =
        fixed.chain((!options.has("-Werror")).then_some(CHAINED_COMPARISONS)).map(Into::into).collect();
    arguments.extend(platform_options(platform, options).into_iter().map(Into::into));
    arguments.extend(options.for_clang().map(Into::into));
    let copy;
    let (file, source) = match &input.contents {
        // To clang, a leading dash starts an option and a leading at-sign names a file of options.
        None if input.name().starts_with(['-', '@']) => (Path::new(".").join(&input.path), source),
        None => (input.path.clone(), source),
        Some(contents) => {
            let file = scratch.path().join("source.cl");
            let name = input.name().replace('\\', "\\\\").replace('"', "\\\"").replace('\n', " ");
            let text = contents.strip_prefix("\u{feff}".as_bytes()).unwrap_or(contents);
            copy = [format!("#line 1 \"{name}\"\n").as_bytes(), text].concat();
            std::fs::write(&file, &copy).map_err(cannot_write)?;
            let folder = Path::new(".").join(input.path.parent().unwrap_or(Path::new("")));
            let prefix = format!("-fdebug-prefix-map={}=.", scratch.path().display());
            arguments.extend(["-iquote".into(), folder.into(), prefix.into()]);
            (file, &copy[..])
        }
    };
    arguments.push(file.clone().into());

    let (output, included) = Clang { input, arguments, header, scratch: scratch.path() }.compile(&file, source)?;
    let messages = String::from_utf8_lossy(&output.stderr);
    let (errors, warnings) = sort_messages(&messages);
    if !output.status.success() {
        let crashed = || {
            Error::new(ErrorKind::Tool, format!("{CLANG} failed on {} ({})\n{messages}", input.name(), output.status))
        };
        return Err(merge(errors, platform).filter(|_| output.status.code() == Some(1)).unwrap_or_else(crashed));
    }
    let dependencies =
        [input.name()].into_iter().chain(included.into_iter().filter(|file| *file != input.name())).collect();
    Ok(Loaded { module: parse(input, &output.stdout)?, warnings, dependencies })
}

/// The errors and the warnings, each with its notes.
fn sort_messages(messages: &str) -> (Vec<Error>, Vec<Error>) {
    let mut all: Vec<(&str, Error)> = Vec::new();
    for (severity, message) in messages.lines().filter_map(diagnostic) {
        match all.last_mut().filter(|_| severity == "note") {
            Some((_, last)) => last.message += &format!("\n{message}"),
            None => all.push((severity, message)),
        }
    }
    let of =
        |wanted| all.iter().filter(|(severity, _)| *severity == wanted).map(|(_, message)| message.clone()).collect();
    (of("error"), of("warning"))
}

/// The first error, with the others as further lines.
fn merge(errors: Vec<Error>, platform: Platform) -> Option<Error> {
    let mut errors = errors.into_iter().map(|mut error| {
        if error.message.contains(" requires ") && error.message.contains(" support") {
            error.message = error.message.replacen(" support", &format!(" support, which {platform} lacks"), 1);
            if error.message.contains("fp64") {
                error.message += &format!("; `{}` emulates it", crate::options::EMULATE_DOUBLES);
            }
        }
        error
    });
    let mut first = errors.next()?;
    errors.for_each(|error| first.message += &format!("\n{error}"));
    Some(first)
}
