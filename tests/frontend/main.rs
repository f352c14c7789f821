//! The front end through the `xegen` binary. Expected values are computed here, and kernels run on the simulator.

mod assembler;
mod builtins;
mod collectives;
mod command_line;
mod extensions;
mod igc;
mod igc_suites;
#[path = "../intrinsic_values/levels.rs"]
mod levels;
mod llvm_ir;
mod math;
mod resources;
mod source;
mod spirv;
mod support;
