//! Programs, their kernels, and launches.

pub(crate) mod arguments;
pub(crate) mod kernel;
pub(crate) mod kernel_info;
pub(crate) mod launch;
pub(crate) mod object;
mod parameter;
