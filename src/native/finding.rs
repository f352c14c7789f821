//! What a check of machine code reports.

/// A rule that an instruction breaks. Instructions are counted from 0.
#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub at: usize,
    pub rule: String,
    pub message: String,
    /// The instruction that may not have finished.
    pub earlier: Option<usize>,
}
