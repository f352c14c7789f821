//! Buffers, images, samplers and shared memory, and the commands on them.

pub(crate) mod buffer;
pub(crate) mod buffer_commands;
mod format;
pub(crate) mod image;
pub(crate) mod image_commands;
pub(crate) mod mapping;
pub(crate) mod object;
pub(crate) mod sampler;
pub(crate) mod shared;
mod window;
