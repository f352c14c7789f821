//! Machine code: from bytes to instructions and back, their text, and their checks.

mod code;
mod decode;
mod encode;
mod facts;
mod finalized;
mod finding;
mod flow;
mod footprint;
mod message;
mod paths;
mod pending;
mod plan;
mod print;
mod scoreboard;
mod stretches;
mod verify;
mod waits;

pub(crate) use code::is_dummy;
pub use code::{Code, Placed};
pub(crate) use decode::encoding;
pub use encode::encode;
pub(crate) use encode::{append, fits, form_of};
pub(crate) use finalized::{Half, Native, Relocation, Symbol};
pub use finding::Finding;
pub(crate) use flow::Branch;
pub(crate) use footprint::Footprint;
pub(crate) use message::{Message, Words};
pub(crate) use plan::Plan;
pub(crate) use verify::verify_bytes;
pub(crate) use waits::Tokens;

pub use crate::tables::native::{Instruction, NativeOpcode};
