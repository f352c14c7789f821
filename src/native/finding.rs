//! What a check of machine code reports.

use crate::tables::native::Restriction;

/// A rule that an instruction breaks. Instructions are counted from 0.
#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub at: usize,
    pub rule: String,
    pub message: String,
    /// The other instruction that it concerns.
    pub earlier: Option<usize>,
}

impl Finding {
    pub(super) fn new(at: usize, rule: &str, message: String) -> Self {
        Self { at, rule: rule.into(), message, earlier: None }
    }

    pub(super) fn of(broken: &Restriction, at: usize) -> Self {
        Self::new(at, broken.name, format!("{} ({})", broken.text, broken.source))
    }
}
