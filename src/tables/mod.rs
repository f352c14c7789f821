//! What `build.rs` generated from the definitions, and the types that it fills in. Nothing else of the crate is used.

pub(crate) mod behaviour;
mod bits;
mod builtin;
mod compaction;
pub(crate) mod descriptor;
pub(crate) mod devices;
pub(crate) mod effects;
mod fired;
pub(crate) mod lowering;
pub(crate) mod native;
mod opcode;
mod platform;
mod signature;
pub(crate) mod value;

pub(crate) use builtin::*;
pub(crate) use fired::FiredRules;
pub use opcode::*;
pub use platform::*;
pub use signature::*;
