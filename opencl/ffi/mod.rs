//! The border to C: the application's pointers, the handles of objects, and the entry points.

mod answer;
mod entry;
mod handle;
mod pointer;

use std::io::Write;

pub(crate) use answer::{Answer, versioned};
pub(crate) use entry::{IntoRaw, creator, no_object, query, refusal, status};
pub(crate) use handle::{Callback, Destructors, Handle, Object, find, register, release, retain, set_dispatch};
pub(crate) use pointer::{FromRaw, Host, In, Out};

/// What a handle is to the application.
pub(crate) type Raw = *mut std::ffi::c_void;
/// The error is one of OpenCL's codes.
pub(crate) type Result<T = ()> = std::result::Result<T, opencl_sys::cl_int>;

pub(crate) fn ensure(holds: bool, error: opencl_sys::cl_int) -> Result {
    if holds { Ok(()) } else { Err(error) }
}

/// Writes to standard error, which may be closed.
pub(crate) fn tell(message: &str) {
    _ = std::io::stderr().write_all(format!("xegen: {message}\n").as_bytes());
}

/// A panic ends only the call that it happens in, so it leaves a lock usable.
pub(crate) fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
