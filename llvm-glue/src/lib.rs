//! What xegen needs of clang and LLVM that their C interfaces lack. Linking this crate links both, statically.

pub mod clang;

use std::ffi::{c_char, c_void};

unsafe extern "C" {
    /// Runs passes on an `LLVMModuleRef`. `names` is a C string of those in `passes.cpp`, with spaces between them.
    pub fn xegen_run_passes(module: *mut c_void, names: *const c_char);
}
