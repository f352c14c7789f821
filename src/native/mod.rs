//! Machine code: from bytes to instructions and back, their text, and their checks.

mod code;
mod compact;
mod decode;
mod encode;
mod finding;
mod flow;
mod footprint;
mod message;
mod paths;
mod print;
mod scoreboard;
mod verify;
mod waits;

pub use code::{Code, Placed};
pub(crate) use decode::encoding;
pub use encode::encode;
pub(crate) use encode::form_of;
pub use finding::Finding;
pub(crate) use flow::Branch;
pub(crate) use footprint::Footprint;
pub(crate) use message::{Message, Words};
pub(crate) use waits::Tokens;

pub use crate::tables::native::{Instruction, NativeOpcode};
