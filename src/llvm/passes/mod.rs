//! IGC's passes that rewrite LLVM IR.

mod breakdown;

pub(super) use breakdown::break_down_intrinsics;
