//! Calls into the next layer or the driver.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::OnceLock;

use opencl_sys::cl_icd::*;
use opencl_sys::*;
use xegen::Platform;
use xegen::simulator::Settings;
use zerocopy::FromBytes;

use crate::ffi::{Host, Raw, Result, ensure};

pub(super) struct Next {
    pub table: cl_icd_dispatch,
    pub settings: Settings,
}

// SAFETY: the table holds only the addresses of functions.
unsafe impl Send for Next {}
unsafe impl Sync for Next {}

pub(super) static NEXT: OnceLock<Next> = OnceLock::new();

pub(super) fn next() -> &'static Next {
    NEXT.get().expect("the loader starts the layer before it calls it")
}

/// Calls a function of the table, and leaves the enclosing one if there is none.
macro_rules! call {
    ($name:ident($($argument:expr),*)) => {{
        let function = $crate::layer::driver::next().table.$name.ok_or(opencl_sys::CL_INVALID_OPERATION)?;
        // SAFETY: each argument is the application's, or points to as much as the others say.
        unsafe { function($($argument),*) }
    }};
}

/// For a function that makes an object.
macro_rules! create {
    ($name:ident($($argument:expr),*)) => {{
        let mut code = opencl_sys::CL_SUCCESS;
        let made = $crate::layer::driver::call!($name($($argument,)* &mut code));
        $crate::layer::driver::check(code).map(|()| $crate::ffi::Host::of(made))
    }};
}

/// Gives the bytes of a query's answer.
macro_rules! ask {
    ($name:ident($($argument:expr),*)) => {
        $crate::layer::driver::fetch(|room, value, size| Ok($crate::layer::driver::call!($name($($argument,)* room, value, size))))
    };
}

pub(super) use {ask, call, create};

pub(super) fn check(code: cl_int) -> Result {
    ensure(code == CL_SUCCESS, code)
}

pub(super) fn fetch(query: impl Fn(usize, *mut c_void, *mut usize) -> Result<cl_int>) -> Result<Vec<u8>> {
    let mut size = 0;
    check(query(0, null_mut(), &mut size)?)?;
    let mut bytes = vec![0; size];
    if size > 0 {
        check(query(size, bytes.as_mut_ptr().cast(), null_mut())?)?;
    }
    Ok(bytes)
}

/// Sizes or handles.
pub(super) fn words(bytes: &[u8]) -> Vec<usize> {
    bytes.as_chunks().0.iter().copied().map(usize::from_ne_bytes).collect()
}

pub(super) fn handles(bytes: &[u8]) -> Vec<Host> {
    words(bytes).into_iter().map(|it| Host::NULL.plus(it)).collect()
}

/// What xegen compiles for, if the device is one of Intel's GPUs that it knows.
pub(super) fn platform_of(device: Raw) -> Option<Platform> {
    let number = |name| u32::read_from_prefix(&ask!(clGetDeviceInfo(device, name)).ok()?).ok().map(|it| it.0);
    let version =
        number(CL_DEVICE_IP_VERSION_INTEL).filter(|_| number(CL_DEVICE_TYPE) == Some(CL_DEVICE_TYPE_GPU as u32))?;
    let by_id = || Platform::from_name(&format!("{:#x}", number(CL_DEVICE_ID_INTEL)?));
    let given = next().settings.platform.as_ref().and_then(|name| name.parse().ok());
    given.or_else(|| Platform::from_name(&version.to_string())).or_else(by_id)
}

pub(super) fn binaries(program: Raw) -> Result<Vec<Vec<u8>>> {
    let sizes = words(&ask!(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES))?);
    let mut all: Vec<_> = sizes.into_iter().map(|size| vec![0u8; size]).collect();
    let mut starts: Vec<_> = all.iter_mut().map(|it| it.as_mut_ptr()).collect();
    let (room, value) = (size_of_val(&starts[..]), starts.as_mut_ptr().cast());
    check(call!(clGetProgramInfo(program, CL_PROGRAM_BINARIES, room, value, null_mut()))).map(|()| all)
}

/// A reference to one of the driver's programs.
pub(super) struct Held(pub Host);

impl Drop for Held {
    fn drop(&mut self) {
        let release = || check(call!(clReleaseProgram(self.0.raw())));
        _ = release();
    }
}
