//! A leaf of the terms that a debugger shows.

use super::Value;
use crate::debug::Term;

/// A scalar, or one of a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Element {
    pub value: Value,
    pub index: u16,
    /// Many variables are found from it, so it must not be spilled.
    pub is_anchor: bool,
}

impl Element {
    pub fn term(value: Value, index: u16) -> Term<Self> {
        Term::Leaf(Self { value, index, is_anchor: false })
    }
}
