//! What a check of machine code reports.

/// A rule that an instruction breaks. Instructions are counted from 0.
#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub at: usize,
    pub rule: String,
    pub message: String,
    /// The other instruction that it concerns.
    pub earlier: Option<usize>,
}
