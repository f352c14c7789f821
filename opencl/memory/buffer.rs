//! Buffers and sub-buffers.

use std::ffi::c_void;
use std::sync::Arc;

use opencl_sys::*;
use xegen::simulator::Storage;

use super::object::{Memory, Parts, allocate, check_flags, check_properties};
use super::shared;
use super::window::Window;
use crate::ffi::{Host, In, Result, ensure};
use crate::platform::context::Context;

pub(crate) fn create(context: Arc<Context>, flags: cl_mem_flags, size: usize, host: Host) -> Result<Arc<Memory>> {
    create_with_properties(context, In::NULL, flags, size, host)
}

pub(crate) fn create_with_properties(
    context: Arc<Context>,
    properties: In<cl_mem_properties>,
    flags: cl_mem_flags,
    size: usize,
    host: Host,
) -> Result<Arc<Memory>> {
    let (properties, is_lent) = (check_properties(properties)?, flags & CL_MEM_USE_HOST_PTR != 0);
    check_flags(flags, host)?;
    let storage = match shared::rest(&context, host).filter(|_| is_lent) {
        Some(rest) => rest.part(0..size).filter(|_| size > 0).ok_or(CL_INVALID_BUFFER_SIZE)?,
        None => allocate(size, CL_INVALID_BUFFER_SIZE)?,
    };
    if !host.is_null() && host != Host::of(storage.as_ptr()) {
        let extent = [size, 1, 1];
        Window::of_storage(&storage, 0, extent, [0; 2])?.copy_from(&Window::of_host(host, 0, extent, [0; 2])?);
    }
    let (flags, host) = (if flags == 0 { CL_MEM_READ_WRITE } else { flags }, is_lent.then_some((host, [0; 2])));
    Ok(Memory::new(Parts { context, flags, storage, host, parent: None, image: None, properties }))
}

pub(crate) fn create_part(
    buffer: Arc<Memory>,
    flags: cl_mem_flags,
    kind: cl_buffer_create_type,
    region: In<c_void>,
) -> Result<Arc<Memory>> {
    let whole = &buffer.parts;
    ensure(whole.image.is_none() && whole.parent.is_none(), CL_INVALID_MEM_OBJECT)?;
    let flags = buffer.pass_on(flags)?;
    let region = region.cast::<cl_buffer_region>().read().filter(|_| kind == CL_BUFFER_CREATE_TYPE_REGION);
    let cl_buffer_region { origin, size } = region.ok_or(CL_INVALID_VALUE)?;
    ensure(size > 0, CL_INVALID_BUFFER_SIZE)?;
    let storage = whole.storage.part(origin..origin.saturating_add(size)).ok_or(CL_INVALID_VALUE)?;
    ensure(origin.is_multiple_of(Storage::ALIGNMENT), CL_MISALIGNED_SUB_BUFFER_OFFSET)?;
    let (context, host) = (whole.context.clone(), whole.host.map(|(host, pitches)| (host.plus(origin), pitches)));
    let parent = Some((buffer, origin));
    Ok(Memory::new(Parts { context, flags, storage, host, parent, image: None, properties: Vec::new() }))
}
