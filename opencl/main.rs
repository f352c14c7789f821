//! An OpenCL platform on xegen's simulator, and a layer that has xegen compile for any driver.
//!
//! Cargo builds this as a program, and links it as a shared library. So it must define no thread-local variable.

#![no_main]
#![allow(clippy::too_many_arguments, reason = "the functions have OpenCL's parameters")]
#![allow(non_upper_case_globals, reason = "some constants of Khronos's have an x")]

mod building;
mod dispatch;
mod ffi;
mod layer;
mod memory;
mod platform;
mod program;
