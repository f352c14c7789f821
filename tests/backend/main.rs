//! The backend through the `xegen` binary. Expected values are computed here, and kernels run on the simulator.

mod builds;
mod calls;
mod explain;
mod files;
mod lanes;
mod memory;
#[allow(dead_code)]
#[path = "../frontend/support.rs"]
mod support;

/// One of each way to hold lanes in registers, with and without LSC and 64-bit integers.
const TARGETS: &[&str] = &["tgllp --simd 8", "tgllp --simd 32", "dg2 --simd 16", "bmg --simd 16", "bmg --simd 32"];
