//! A place in a thread's payload.

use crate::ir::Input;

/// An argument that the thread loads.
pub(crate) struct Field {
    /// In bytes from the start of `r0`.
    pub offset: u32,
    pub bytes: u32,
    /// Each input that it holds, with its first byte.
    pub inputs: Vec<(Input, u32)>,
}
