//! Kernels come from the driver's program of the zebins, and belong to the application's.

use std::collections::BTreeMap;
use std::ffi::c_char;
use std::sync::Mutex;

use opencl_sys::*;

use super::driver::{ask, call, check, create};
use super::shadow::{self, Shadow};
use crate::ffi::{Answer, Host, In, Out, Raw, Result, lock};

/// Each with the application's program, and its own references.
static KERNELS: Mutex<BTreeMap<usize, (Host, u32)>> = Mutex::new(BTreeMap::new());

/// Makes kernels from the program that the driver has built for one of the application's.
fn from_built(program: Raw, make: impl FnOnce(Raw) -> Result<Vec<Host>>) -> Result<Vec<Host>> {
    let Some(shadow) = shadow::of(program) else { return make(program) };
    let Shadow { built, kernels, .. } = &mut *lock(&shadow);
    let made = make(built.as_ref().ok_or(CL_INVALID_PROGRAM_EXECUTABLE)?.0.raw())?;
    for kernel in &made {
        shadow::retain(program)?;
        lock(&KERNELS).insert(kernel.address(), (Host::of(program), 1));
        *kernels += 1;
    }
    Ok(made)
}

fn program_of(kernel: Raw) -> Option<Host> {
    lock(&KERNELS).get(&kernel.addr()).map(|it| it.0)
}

pub(super) fn create_one(program: Raw, name: In<c_char>) -> Result<Host> {
    Ok(from_built(program, |built| Ok(vec![create!(clCreateKernel(built, name.raw()))?]))?[0])
}

pub(super) fn create_all(program: Raw, room: u32, kernels: Out<Raw>, count: Out<u32>) -> Result {
    let make = |built| {
        let mut made = 0;
        check(call!(clCreateKernelsInProgram(built, room, kernels.raw(), &mut made)))?;
        count.set(made);
        Ok(kernels.written(made as usize).into_iter().map(|it| Host::of(it)).collect())
    };
    from_built(program, make).map(drop)
}

pub(super) fn duplicate(kernel: Raw) -> Result<Host> {
    let make = || create!(clCloneKernel(kernel));
    program_of(kernel).map_or_else(make, |program| Ok(from_built(program.raw(), |_| Ok(vec![make()?]))?[0]))
}

pub(super) fn retain(kernel: Raw) -> Result {
    check(call!(clRetainKernel(kernel)))?;
    lock(&KERNELS).entry(kernel.addr()).and_modify(|it| it.1 += 1);
    Ok(())
}

pub(super) fn release(kernel: Raw) -> Result {
    let mut all = lock(&KERNELS);
    all.entry(kernel.addr()).and_modify(|it| it.1 -= 1);
    let gone = all.extract_if(kernel.addr()..=kernel.addr(), |_, it| it.1 == 0).next();
    drop(all);
    check(call!(clReleaseKernel(kernel)))?;
    let Some((_, (program, _))) = gone else { return Ok(()) };
    shadow::of(program.raw()).into_iter().for_each(|it| lock(&it).kernels -= 1);
    shadow::release(program.raw())
}

pub(super) fn info(kernel: Raw, name: cl_kernel_info) -> Result<Answer> {
    match program_of(kernel).filter(|_| name == CL_KERNEL_PROGRAM) {
        Some(program) => Ok(Answer::size(program.address())),
        None => ask!(clGetKernelInfo(kernel, name)).map(Answer::Bytes),
    }
}
