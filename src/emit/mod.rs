//! From legal IR to vISA: the driver of the generated selector, and the emitters that rules call.

mod assembly;
mod builder;
mod calls;
mod context;
mod control;
mod emitter;
mod fault;
mod indirect;
mod interface;
mod kernel;
mod lanes;
mod memory;
mod plan;
mod raw;
mod reduce;
mod resources;
mod shader;
mod storage;
mod targets;
mod thread;
mod video;
mod watches;
mod workarounds;

pub(crate) use fault::Fault;
pub(crate) use kernel::{Routine, emit, inputs_by_need, inputs_read};
pub(crate) use plan::{Choice, Plan};
