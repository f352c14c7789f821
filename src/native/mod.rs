//! Machine code: from bytes to instructions and back, and their text.

mod code;
mod compact;
mod decode;
mod encode;
mod print;

pub use code::{Code, Placed};
pub use encode::encode;

pub use crate::tables::native::{Instruction, NativeOpcode};
