//! What a kernel says of itself.

use std::ffi::c_void;
use std::sync::Arc;

use opencl_sys::*;
use xegen::zeinfo::{MemoryUsage, UserAttributes};

use super::kernel::Kernel;
use crate::ffi::{Answer, In, Object, Out, Raw, Result, ensure, find};
use crate::platform::device::Device;

fn attributes(it: &UserAttributes) -> String {
    let sizes = |name, sizes: Option<[u32; 3]>| sizes.map(|[x, y, z]| format!("{name}({x},{y},{z})"));
    let all = [
        sizes("reqd_work_group_size", it.reqd_work_group_size),
        sizes("work_group_size_hint", it.work_group_size_hint),
        (!it.vec_type_hint.is_empty()).then(|| format!("vec_type_hint({})", it.vec_type_hint)),
        (it.intel_reqd_sub_group_size > 0)
            .then(|| format!("intel_reqd_sub_group_size({})", it.intel_reqd_sub_group_size)),
    ];
    Vec::from_iter(all.into_iter().flatten()).join(" ")
}

/// Null stands for the only one.
fn check_device(device: Raw) -> Result {
    if device.is_null() { Ok(()) } else { find::<Device>(device).map(drop) }
}

pub(crate) fn info(kernel: Arc<Kernel>, name: cl_kernel_info) -> Result<Answer> {
    Ok(match name {
        CL_KERNEL_FUNCTION_NAME => Answer::text(&kernel.info.name),
        CL_KERNEL_NUM_ARGS => Answer::uint(kernel.parameters.len() as u32),
        CL_KERNEL_REFERENCE_COUNT => Answer::uint(kernel.handle.references()),
        CL_KERNEL_CONTEXT => Answer::size(kernel.program.context.handle().address()),
        CL_KERNEL_PROGRAM => Answer::size(kernel.program.handle().address()),
        CL_KERNEL_ATTRIBUTES => Answer::text(attributes(&kernel.info.user_attributes)),
        _ => return Err(CL_INVALID_VALUE),
    })
}

pub(crate) fn argument_info(kernel: Arc<Kernel>, index: u32, name: cl_kernel_arg_info) -> Result<Answer> {
    let parameter = kernel.parameters.get(index as usize).ok_or(CL_INVALID_ARG_INDEX)?;
    // OpenCL C keeps it only if asked, and an application that forgets to fails on other platforms.
    let binary = &kernel.loaded.binary;
    ensure(
        binary.sources.is_empty() || binary.options.contains("-cl-kernel-arg-info"),
        CL_KERNEL_ARG_INFO_NOT_AVAILABLE,
    )?;
    Ok(match name {
        CL_KERNEL_ARG_ADDRESS_QUALIFIER => Answer::uint(parameter.space),
        CL_KERNEL_ARG_ACCESS_QUALIFIER => Answer::uint(parameter.access),
        CL_KERNEL_ARG_TYPE_NAME => Answer::text(&parameter.type_name),
        CL_KERNEL_ARG_TYPE_QUALIFIER => Answer::ulong(parameter.qualifiers.into()),
        CL_KERNEL_ARG_NAME => Answer::text(&parameter.name),
        _ => return Err(CL_INVALID_VALUE),
    })
}

pub(crate) fn work_group_info(kernel: Arc<Kernel>, device: Raw, name: cl_kernel_work_group_info) -> Result<Answer> {
    check_device(device)?;
    let (lanes, required) = (kernel.info.execution_env.simd_size, kernel.required_group());
    let private = kernel.info.per_thread_memory_buffers.iter().filter(|it| it.usage != MemoryUsage::SpillFillSpace);
    Ok(match name {
        CL_KERNEL_WORK_GROUP_SIZE => Answer::size(kernel.largest_group()),
        CL_KERNEL_COMPILE_WORK_GROUP_SIZE => Answer::of(&required.unwrap_or_default()),
        CL_KERNEL_LOCAL_MEM_SIZE => Answer::ulong(kernel.local_bytes() as u64),
        CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => Answer::size(lanes as usize),
        CL_KERNEL_PRIVATE_MEM_SIZE => {
            Answer::ulong(private.map(|it| u64::from(it.size / if it.is_simt_thread { 1 } else { lanes.max(1) })).sum())
        }
        CL_KERNEL_SPILL_MEM_SIZE_INTEL => Answer::ulong(kernel.info.execution_env.spill_size.into()),
        _ => return Err(CL_INVALID_VALUE),
    })
}

pub(crate) fn sub_group_info(
    kernel: Arc<Kernel>,
    device: Raw,
    name: cl_kernel_sub_group_info,
    size: usize,
    input: In<c_void>,
    room: usize,
    value: Out<c_void>,
    written: Out<usize>,
) -> Result {
    check_device(device)?;
    let (lanes, most) = (kernel.info.execution_env.simd_size.max(1) as usize, kernel.largest_group());
    let axes = |bytes: usize| {
        let count = bytes / size_of::<usize>();
        ensure(bytes.is_multiple_of(size_of::<usize>()) && (1..=3).contains(&count), CL_INVALID_VALUE).map(|()| count)
    };
    let items = || {
        Ok::<_, cl_int>(
            input.cast().list(axes(size)?).ok_or(CL_INVALID_VALUE)?.into_iter().fold(1, usize::saturating_mul),
        )
    };
    let answer = match name {
        CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE => items().map(|_| Answer::size(lanes))?,
        CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE => Answer::size(items()?.div_ceil(lanes)),
        CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT => {
            let group = Some(items()?.saturating_mul(lanes)).filter(|it| (1..=most).contains(it));
            Answer::of(&group.map_or([0; 3], |it| [it, 1, 1])[..if value.is_null() { 3 } else { axes(room)? }])
        }
        CL_KERNEL_MAX_NUM_SUB_GROUPS => Answer::size(most / lanes),
        CL_KERNEL_COMPILE_NUM_SUB_GROUPS => Answer::size(0),
        CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL => {
            Answer::size(kernel.info.user_attributes.intel_reqd_sub_group_size as usize)
        }
        _ => return Err(CL_INVALID_VALUE),
    };
    answer.deliver(room, value, written)
}
