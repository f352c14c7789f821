//! Setting a kernel's arguments.

use std::ffi::c_void;
use std::sync::Arc;

use opencl_sys::*;
use xegen::simulator::Argument;

use super::kernel::{Kernel, Value};
use super::parameter::{Kind, Parameter};
use crate::ffi::{Host, In, Raw, Result, ensure, find, lock};
use crate::memory::object::Memory;
use crate::memory::sampler::Sampler;

fn handle(size: usize, value: In<c_void>) -> Result<Option<Raw>> {
    ensure(size == size_of::<Raw>(), CL_INVALID_ARG_SIZE).map(|()| value.cast().read())
}

fn memory(kernel: &Kernel, parameter: &Parameter, raw: Raw) -> Result<Value> {
    let memory = find::<Memory>(raw)?;
    let kind = memory.parts.image.map(|it| it.kind);
    let is_right = match parameter.kind {
        Kind::Image(wanted) => kind.is_some() && (wanted.is_none() || wanted == kind),
        _ => kind.is_none(),
    };
    ensure(is_right && kernel.program.context.expect(&memory.parts.context).is_ok(), CL_INVALID_MEM_OBJECT)?;
    let forbidden = match parameter.access {
        CL_KERNEL_ARG_ACCESS_READ_ONLY => CL_MEM_WRITE_ONLY,
        CL_KERNEL_ARG_ACCESS_WRITE_ONLY => CL_MEM_READ_ONLY,
        _ => 0,
    };
    ensure(memory.parts.flags & forbidden == 0, CL_INVALID_ARG_VALUE).map(|()| Value::Memory(Arc::downgrade(&memory)))
}

pub(crate) fn set(kernel: Arc<Kernel>, index: u32, size: usize, value: In<c_void>) -> Result {
    let parameter = kernel.parameters.get(index as usize).ok_or(CL_INVALID_ARG_INDEX)?;
    let value = match parameter.kind {
        Kind::Value(bytes) => {
            ensure(size == bytes, CL_INVALID_ARG_SIZE)?;
            Value::Plain(Argument::Value(value.cast().list(size).ok_or(CL_INVALID_ARG_VALUE)?))
        }
        Kind::Local => {
            ensure(value.is_null(), CL_INVALID_ARG_VALUE).and(ensure(size > 0, CL_INVALID_ARG_SIZE))?;
            Value::Plain(Argument::Null(size))
        }
        Kind::Buffer => match handle(size, value)?.filter(|it| !it.is_null()) {
            Some(raw) => memory(&kernel, parameter, raw)?,
            None => Value::Plain(Argument::Null(0)),
        },
        Kind::Image(_) => memory(&kernel, parameter, handle(size, value)?.ok_or(CL_INVALID_ARG_VALUE)?)?,
        Kind::Sampler => {
            let sampler = find::<Sampler>(handle(size, value)?.ok_or(CL_INVALID_ARG_VALUE)?)?;
            kernel.program.context.expect(&sampler.context).map_err(|_| CL_INVALID_SAMPLER)?;
            Value::Plain(Argument::Sampler(sampler.state))
        }
    };
    lock(&kernel.values)[index as usize] = Some(value);
    Ok(())
}

pub(crate) fn set_shared(kernel: Arc<Kernel>, index: u32, pointer: Host) -> Result {
    let parameter = kernel.parameters.get(index as usize).ok_or(CL_INVALID_ARG_INDEX)?;
    ensure(matches!(parameter.kind, Kind::Buffer), CL_INVALID_ARG_VALUE)?;
    lock(&kernel.values)[index as usize] = Some(Value::Plain(Argument::Address(pointer.address() as u64)));
    Ok(())
}

/// A kernel reaches all shared memory of its context, listed or not.
pub(crate) fn set_execution_info(_: Arc<Kernel>, name: cl_kernel_exec_info, size: usize, value: In<c_void>) -> Result {
    match name {
        CL_KERNEL_EXEC_INFO_SVM_PTRS => {
            ensure(size.is_multiple_of(size_of::<Raw>()) && (size == 0 || !value.is_null()), CL_INVALID_VALUE)
        }
        CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM if size == size_of::<cl_bool>() => {
            ensure(value.cast::<cl_bool>().read().ok_or(CL_INVALID_VALUE)? == CL_FALSE, CL_INVALID_OPERATION)
        }
        _ => Err(CL_INVALID_VALUE),
    }
}
