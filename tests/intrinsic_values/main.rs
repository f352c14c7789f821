//! Intrinsics and Intel's builtins give, on the simulator, the values that the host computes for them.

mod bits;
mod case;
mod evidence;
mod floats;
mod images;
mod launch;
mod levels;
mod matrix;
mod memory;
mod microscaling;
mod phases;
mod sampler;
mod shaders;
mod textures;
mod thread;
mod units;
