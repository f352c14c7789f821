//! The layer's entry points, as the loader finds them.

use std::ffi::c_void;

use opencl_sys::cl_icd::*;
use opencl_sys::cl_layer::*;
use opencl_sys::*;
use xegen::simulator::{Role, Settings};

use super::driver::{NEXT, Next, ask, platform_of};
use super::{kernels, programs, shadow};
use crate::ffi::{Answer, In, Out, Raw, Result, creator, ensure, query, status, tell};

const ENTRIES: usize = size_of::<cl_icd_dispatch>() / size_of::<usize>();

/// # Safety
/// The pointers are as the loader's interface for layers says.
#[unsafe(no_mangle)]
unsafe extern "C" fn clGetLayerInfo(name: cl_layer_info, room: usize, value: *mut c_void, size: *mut usize) -> cl_int {
    let entry: clGetLayerInfo_t = query(|name: cl_layer_info| match name {
        CL_LAYER_API_VERSION => Ok(Answer::uint(CL_LAYER_API_VERSION_100)),
        CL_LAYER_NAME => Ok(Answer::text("xegen")),
        _ => Err(CL_INVALID_VALUE),
    });
    // SAFETY: the caller promises it.
    entry.map_or(CL_INVALID_OPERATION, |entry| unsafe { entry(name, room, value, size) })
}

/// # Safety
/// The pointers are as the loader's interface for layers says.
#[unsafe(no_mangle)]
unsafe extern "C" fn clInitLayer(
    count: u32,
    next: *const cl_icd_dispatch,
    own_count: *mut u32,
    own: *mut *const cl_icd_dispatch,
) -> cl_int {
    let entry: clInitLayer_t = status(start);
    // SAFETY: the caller promises it.
    entry.map_or(CL_INVALID_OPERATION, |entry| unsafe { entry(count, next, own_count, own) })
}

fn table_of(entries: &[usize]) -> cl_icd_dispatch {
    let entries: [usize; ENTRIES] = std::array::from_fn(|index| entries.get(index).copied().unwrap_or(0));
    // SAFETY: each is null or the address of the function that belongs there.
    unsafe { std::mem::transmute(entries) }
}

/// The loader fills the entries that stay empty.
fn start(count: u32, next: In<cl_icd_dispatch>, own_count: Out<u32>, own: Out<*const cl_icd_dispatch>) -> Result {
    let (count, settings) = (ENTRIES.min(count as usize), Settings::from_environment(Role::Layer));
    let settings = settings.map_err(|why| tell(&why)).map_err(|()| CL_INVALID_VALUE)?;
    let mut settings = settings.unwrap_or_default();
    settings.gpu = true;
    let table = table_of(&next.cast().list(count).ok_or(CL_INVALID_VALUE)?);
    // Two loaders in a process cannot share it.
    ensure(NEXT.set(Next { table, settings }).is_ok(), CL_INVALID_OPERATION)?;
    let table = Box::leak(Box::new(table_of(&[])));
    table.clGetDeviceInfo = query(device_info);
    table.clCreateProgramWithSource = creator(programs::with_source);
    table.clCreateProgramWithIL = creator(programs::with_spirv);
    table.clCreateProgramWithBinary = creator(programs::with_binary);
    table.clSetProgramSpecializationConstant = status(programs::specialize);
    table.clBuildProgram = status(programs::build);
    table.clCompileProgram = status(programs::compile);
    table.clLinkProgram = creator(programs::link);
    table.clGetProgramInfo = query(programs::info);
    table.clGetProgramBuildInfo = query(programs::build_info);
    table.clRetainProgram = status(shadow::retain);
    table.clReleaseProgram = status(shadow::release);
    table.clCreateKernel = creator(kernels::create_one);
    table.clCreateKernelsInProgram = status(kernels::create_all);
    table.clCloneKernel = creator(kernels::duplicate);
    table.clRetainKernel = status(kernels::retain);
    table.clReleaseKernel = status(kernels::release);
    table.clGetKernelInfo = query(kernels::info);
    own_count.set(count as u32);
    own.set(table);
    Ok(())
}

/// Applications key their caches of binaries on the driver's version, and must not find IGC's there.
fn device_info(device: Raw, name: cl_device_info) -> Result<Answer> {
    let bytes = ask!(clGetDeviceInfo(device, name))?;
    Ok(match bytes.strip_suffix(&[0]).filter(|_| name == CL_DRIVER_VERSION && platform_of(device).is_some()) {
        Some(version) => Answer::text([version, b" xegen ", env!("CARGO_PKG_VERSION").as_bytes()].concat()),
        None => Answer::Bytes(bytes),
    })
}
