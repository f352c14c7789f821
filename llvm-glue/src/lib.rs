//! What xegen needs of clang and LLVM that their C interfaces lack. Linking this crate links both, statically.

pub mod clang;

use std::ffi::{c_char, c_void};

unsafe extern "C" {
    /// Runs passes on an `LLVMModuleRef`. `names` is a C string of those in `passes.cpp`, with spaces between them.
    pub fn xegen_run_passes(module: *mut c_void, names: *const c_char);
    /// Gives an `LLVMModuleRef` the definitions that it declares of a library, and what those need. The bitcode must
    /// be valid, and its variables private to it.
    pub fn xegen_link_library(module: *mut c_void, bitcode: *const u8, length: usize);
}
