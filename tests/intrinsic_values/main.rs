//! Intrinsics and Intel's builtins give, on the simulator, the values that the host computes for them.

mod bits;
mod case;
mod floats;
mod images;
mod launch;
mod levels;
mod matrix;
mod memory;
mod microscaling;
mod sampler;
mod shaders;
mod units;
