//! Intrinsics and Intel's builtins give, on the simulator, the values that the host computes for them.

mod atomics;
mod bits;
mod case;
mod evidence;
mod fences;
mod floats;
mod images;
mod launch;
mod levels;
mod listings;
mod matrix;
mod memory;
mod microscaling;
mod phases;
mod rays;
mod sampler;
mod shaders;
mod textures;
mod thread;
mod units;
