//! How far a compilation goes.

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Goal {
    /// The optimized LLVM module, as text.
    Llvm,
    /// Our IR as it is imported, as text.
    Ir,
    Visa,
    /// vISA, but no kernel at all unless the code has checks.
    CheckedVisa,
    /// vISA, and why it is as it is.
    Explanation,
    /// vISA for the finalizer. Its text is printed only if something asks for it.
    Binary,
}
