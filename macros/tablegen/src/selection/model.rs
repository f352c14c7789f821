//! The checked selection half.

use super::meaning::Meanings;
use super::rule::Lowering;
use super::signature::Declarations;

#[derive(Default)]
pub(crate) struct Selection {
    pub declarations: Declarations,
    /// Among those of one phase and one operation, the first that matches applies.
    pub(super) rules: Vec<Lowering>,
    pub(super) meanings: Meanings,
}

impl Selection {
    /// The meanings that only machine code has.
    pub fn free_meanings(&self) -> &[(String, Vec<bool>)] {
        &self.meanings.free
    }
}
