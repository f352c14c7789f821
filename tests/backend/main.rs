//! The backend through the `xegen` binary. Expected values are computed here, and kernels run on the simulator.

mod addresses;
mod assembly;
mod branches;
mod builds;
mod calls;
#[allow(dead_code)]
#[path = "../intrinsic_values/case.rs"]
mod case;
mod compute;
mod doubles;
#[path = "../intrinsic_values/evidence.rs"]
mod evidence;
mod explain;
mod files;
mod finalizer_faults;
mod guarded_loads;
mod lanes;
mod launch;
#[path = "../intrinsic_values/levels.rs"]
mod levels;
mod memory;
mod orders;
mod stack;
#[allow(dead_code)]
#[path = "../frontend/support.rs"]
mod support;
mod workarounds;

/// One of each way to hold lanes in registers, with and without LSC and 64-bit integers.
const TARGETS: &[&str] = &["tgllp --simd 8", "tgllp --simd 32", "dg2 --simd 16", "bmg --simd 16", "bmg --simd 32"];

/// Each finalizer makes a binary of a file.
#[track_caller]
fn finalizes(name: &str, contents: &str, options: &str) {
    for finalizer in ["intel", "xegen"] {
        let line = format!("compile {name} {options} --finalizer {finalizer} --emit zebin -o k.bin");
        support::xegen_on(name, contents, &line).succeeded();
    }
}
