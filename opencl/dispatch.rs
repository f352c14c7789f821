//! The platform's entry points, as the loader finds them.

use std::ffi::c_char;
use std::sync::Arc;

use opencl_sys::cl_icd::*;
use opencl_sys::*;

use crate::ffi::{FromRaw, In, Raw, creator, find, no_object, query, refusal, release, retain, set_dispatch, status};
use crate::memory::object::{self as memory, Memory};
use crate::memory::sampler::{self, Sampler};
use crate::memory::{buffer, buffer_commands, image, image_commands, mapping, shared};
use crate::platform::context::{self, Context};
use crate::platform::device::{self, Device, Platform};
use crate::platform::device_info;
use crate::platform::event::{self, Event};
use crate::platform::queue::{self, Queue};
use crate::program::kernel::{self, Kernel};
use crate::program::object::{self as program, Program};
use crate::program::{arguments, kernel_info, launch};

/// # Safety
/// `name` is null or a C string.
#[unsafe(no_mangle)]
unsafe extern "C" fn clGetExtensionFunctionAddress(name: *const c_char) -> Raw {
    set_dispatch(table);
    // SAFETY: the caller promises it.
    let (name, table) = (unsafe { In::from_raw(name) }.ok().and_then(In::text), table());
    let suggest: clGetKernelSuggestedLocalWorkSizeKHR_t = status(launch::suggest_group);
    let function = match name.as_deref().unwrap_or_default() {
        "clIcdGetPlatformIDsKHR" => table.clGetPlatformIDs.map(|it| it as Raw),
        "clGetPlatformInfo" => table.clGetPlatformInfo.map(|it| it as Raw),
        "clCreateProgramWithILKHR" => table.clCreateProgramWithIL.map(|it| it as Raw),
        "clCreateCommandQueueWithPropertiesKHR" => table.clCreateCommandQueueWithProperties.map(|it| it as Raw),
        "clGetKernelSubGroupInfoKHR" => table.clGetKernelSubGroupInfoKHR.map(|it| it as Raw),
        "clGetKernelSuggestedLocalWorkSizeKHR" => suggest.map(|it| it as Raw),
        _ => None,
    };
    function.unwrap_or(std::ptr::null_mut())
}

unsafe extern "C" fn function_of_platform(platform: Raw, name: *const c_char) -> Raw {
    if find::<Platform>(platform).is_err() {
        return std::ptr::null_mut();
    }
    // SAFETY: OpenCL has the application pass a C string.
    unsafe { clGetExtensionFunctionAddress(name) }
}

fn table() -> cl_icd_dispatch {
    // SAFETY: each entry is an optional function or a pointer.
    let mut table: cl_icd_dispatch = unsafe { std::mem::zeroed() };
    [add_platform, add_queues, add_memory, add_programs, add_refusals].into_iter().for_each(|add| add(&mut table));
    table
}

fn add_platform(table: &mut cl_icd_dispatch) {
    table.clGetExtensionFunctionAddress = Some(clGetExtensionFunctionAddress);
    table.clGetExtensionFunctionAddressForPlatform = Some(function_of_platform);
    table.clGetPlatformIDs = status(device::platform_ids);
    table.clGetDeviceIDs = status(device::device_ids);
    table.clGetHostTimer = status(device::host_timer);
    table.clGetDeviceAndHostTimer = status(device::both_timers);
    table.clGetPlatformInfo = query(device::platform_info);
    table.clGetDeviceInfo = query(device_info::device_info);
    table.clRetainDevice = status(|_: Arc<Device>| Ok(()));
    table.clReleaseDevice = status(|_: Arc<Device>| Ok(()));
    table.clUnloadPlatformCompiler = status(|_: Arc<Platform>| Ok(()));
}

fn add_queues(table: &mut cl_icd_dispatch) {
    table.clCreateContext = creator(context::create);
    table.clCreateContextFromType = creator(context::create_from_type);
    table.clRetainContext = status(retain::<Context>);
    table.clReleaseContext = status(release::<Context>);
    table.clGetContextInfo = query(context::info);
    table.clSetContextDestructorCallback = status(context::set_destructor);
    table.clCreateCommandQueue = creator(queue::create);
    table.clCreateCommandQueueWithProperties = creator(queue::create_with_properties);
    table.clRetainCommandQueue = status(retain::<Queue>);
    table.clReleaseCommandQueue = status(release::<Queue>);
    table.clGetCommandQueueInfo = query(queue::info);
    table.clFlush = status(|_: Arc<Queue>| Ok(()));
    table.clFinish = status(queue::finish);
    table.clEnqueueMarkerWithWaitList = status(queue::marker);
    table.clEnqueueBarrierWithWaitList = status(queue::barrier);
    table.clEnqueueMarker = status(queue::old_marker);
    table.clEnqueueBarrier = status(queue::old_barrier);
    table.clEnqueueWaitForEvents = status(queue::old_wait);
    table.clCreateUserEvent = creator(event::create_user);
    table.clRetainEvent = status(retain::<Event>);
    table.clReleaseEvent = status(release::<Event>);
    table.clSetUserEventStatus = status(event::set_user_status);
    table.clWaitForEvents = status(event::wait_for);
    table.clSetEventCallback = status(event::set_callback);
    table.clGetEventInfo = query(event::info);
    table.clGetEventProfilingInfo = query(event::profiling_info);
}

fn add_memory(table: &mut cl_icd_dispatch) {
    table.clCreateBuffer = creator(buffer::create);
    table.clCreateBufferWithProperties = creator(buffer::create_with_properties);
    table.clCreateSubBuffer = creator(buffer::create_part);
    table.clCreateImage = creator(image::create);
    table.clCreateImageWithProperties = creator(image::create_with_properties);
    table.clCreateImage2D = creator(image::create_2d);
    table.clCreateImage3D = creator(image::create_3d);
    table.clRetainMemObject = status(retain::<Memory>);
    table.clReleaseMemObject = status(release::<Memory>);
    table.clGetMemObjectInfo = query(memory::info);
    table.clGetImageInfo = query(image::info);
    table.clGetSupportedImageFormats = status(image::supported_formats);
    table.clSetMemObjectDestructorCallback = status(memory::set_destructor);
    table.clCreateSampler = creator(sampler::create);
    table.clCreateSamplerWithProperties = creator(sampler::create_with_properties);
    table.clRetainSampler = status(retain::<Sampler>);
    table.clReleaseSampler = status(release::<Sampler>);
    table.clGetSamplerInfo = query(sampler::info);
    table.clEnqueueReadBuffer = status(buffer_commands::move_run::<CL_COMMAND_READ_BUFFER>);
    table.clEnqueueReadBufferRect = status(buffer_commands::move_rectangle::<CL_COMMAND_READ_BUFFER_RECT>);
    table.clEnqueueReadImage = status(image_commands::move_texels::<CL_COMMAND_READ_IMAGE>);
    table.clEnqueueWriteBuffer = status(buffer_commands::move_run::<CL_COMMAND_WRITE_BUFFER>);
    table.clEnqueueWriteBufferRect = status(buffer_commands::move_rectangle::<CL_COMMAND_WRITE_BUFFER_RECT>);
    table.clEnqueueWriteImage = status(image_commands::move_texels::<CL_COMMAND_WRITE_IMAGE>);
    table.clEnqueueCopyBuffer = status(buffer_commands::copy);
    table.clEnqueueCopyBufferRect = status(buffer_commands::copy_rectangle);
    table.clEnqueueFillBuffer = status(buffer_commands::fill);
    table.clEnqueueMigrateMemObjects = status(buffer_commands::migrate);
    table.clEnqueueCopyImage = status(image_commands::copy);
    table.clEnqueueCopyImageToBuffer = status(image_commands::copy_to_buffer);
    table.clEnqueueCopyBufferToImage = status(image_commands::copy_from_buffer);
    table.clEnqueueFillImage = status(image_commands::fill);
    table.clEnqueueMapBuffer = creator(mapping::map_buffer);
    table.clEnqueueMapImage = creator(mapping::map_image);
    table.clEnqueueUnmapMemObject = status(mapping::unmap);
    table.clSVMAlloc = Some(shared::allocate);
    table.clSVMFree = Some(shared::free);
    table.clEnqueueSVMFree = status(shared::free_later);
    table.clEnqueueSVMMemcpy = status(shared::copy);
    table.clEnqueueSVMMemFill = status(shared::fill);
    table.clEnqueueSVMMap = status(shared::map);
    table.clEnqueueSVMUnmap = status(shared::unmap);
    table.clEnqueueSVMMigrateMem = status(shared::migrate);
}

fn add_programs(table: &mut cl_icd_dispatch) {
    table.clCreateProgramWithSource = creator(program::with_source);
    table.clCreateProgramWithIL = creator(program::with_spirv);
    table.clCreateProgramWithBinary = creator(program::with_binary);
    table.clCreateProgramWithBuiltInKernels = creator(program::with_built_in_kernels);
    table.clLinkProgram = creator(program::link);
    table.clRetainProgram = status(retain::<Program>);
    table.clReleaseProgram = status(release::<Program>);
    table.clBuildProgram = status(program::build);
    table.clCompileProgram = status(program::compile);
    table.clSetProgramSpecializationConstant = status(program::specialize);
    table.clGetProgramInfo = query(program::info);
    table.clGetProgramBuildInfo = query(program::build_info);
    table.clCreateKernel = creator(kernel::create);
    table.clCloneKernel = creator(kernel::duplicate);
    table.clRetainKernel = status(retain::<Kernel>);
    table.clReleaseKernel = status(release::<Kernel>);
    table.clCreateKernelsInProgram = status(kernel::create_all);
    table.clSetKernelArg = status(arguments::set);
    table.clSetKernelArgSVMPointer = status(arguments::set_shared);
    table.clSetKernelExecInfo = status(arguments::set_execution_info);
    table.clGetKernelInfo = query(kernel_info::info);
    table.clGetKernelArgInfo = query(kernel_info::argument_info);
    table.clGetKernelWorkGroupInfo = query(kernel_info::work_group_info);
    table.clGetKernelSubGroupInfo = status(kernel_info::sub_group_info);
    table.clGetKernelSubGroupInfoKHR = status(kernel_info::sub_group_info);
    table.clEnqueueNDRangeKernel = status(launch::over_range);
    table.clEnqueueTask = status(launch::task);
}

/// What the device lacks. The loader calls through an empty entry too.
fn add_refusals(table: &mut cl_icd_dispatch) {
    table.clSetCommandQueueProperty = refusal::<CL_INVALID_OPERATION, _>();
    table.clEnqueueNativeKernel = refusal::<CL_INVALID_OPERATION, _>();
    table.clCreateFromGLBuffer = no_object();
    table.clCreateFromGLTexture = no_object();
    table.clCreateFromGLTexture2D = no_object();
    table.clCreateFromGLTexture3D = no_object();
    table.clCreateFromGLRenderbuffer = no_object();
    table.clGetGLObjectInfo = refusal::<CL_INVALID_OPERATION, _>();
    table.clGetGLTextureInfo = refusal::<CL_INVALID_OPERATION, _>();
    table.clEnqueueAcquireGLObjects = refusal::<CL_INVALID_OPERATION, _>();
    table.clEnqueueReleaseGLObjects = refusal::<CL_INVALID_OPERATION, _>();
    table.clGetGLContextInfoKHR = refusal::<CL_INVALID_OPERATION, _>();
    table.clCreateEventFromGLsyncKHR = no_object();
    table.clCreateFromEGLImageKHR = no_object();
    table.clEnqueueAcquireEGLObjectsKHR = refusal::<CL_INVALID_OPERATION, _>();
    table.clEnqueueReleaseEGLObjectsKHR = refusal::<CL_INVALID_OPERATION, _>();
    table.clCreateEventFromEGLSyncKHR = no_object();
    table.clCreatePipe = no_object();
    table.clGetPipeInfo = refusal::<CL_INVALID_MEM_OBJECT, _>();
    table.clSetDefaultDeviceCommandQueue = refusal::<CL_INVALID_OPERATION, _>();
    table.clSetProgramReleaseCallback = refusal::<CL_INVALID_OPERATION, _>();
    table.clCreateSubDevices = refusal::<CL_INVALID_VALUE, _>();
    table.clCreateSubDevicesEXT = refusal::<CL_INVALID_OPERATION, _>();
    table.clRetainDeviceEXT = refusal::<CL_INVALID_OPERATION, _>();
    table.clReleaseDeviceEXT = refusal::<CL_INVALID_OPERATION, _>();
}
