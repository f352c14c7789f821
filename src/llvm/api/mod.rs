//! LLVM's C interface behind small copyable handles. This is the only unsafe code of the front end.
//!
//! inkwell's own wrappers panic on image types and metadata operands and allocate per query, so this uses the raw
//! bindings that it exports.
//!
//! # Safety
//! Every `unsafe` block here is a call into LLVM and rests on two rules that `crate::llvm` keeps: a handle is not used
//! after its [`Module`] is dropped or it is erased, and a query is made only of the kind of value that it names.

mod builder;
mod constants;
mod crash;
mod debug;
mod metadata;
mod module;
mod types;
mod value;

use std::ffi::{CString, c_char};

pub(super) use builder::Builder;
pub(crate) use crash::survive_crashes;
pub(super) use debug::{Field, Record, Site};
pub(super) use inkwell::llvm_sys::{
    LLVMAtomicRMWBinOp as AtomicOp, LLVMIntPredicate as IntTest, LLVMLinkage as Linkage, LLVMOpcode as Opcode,
    LLVMRealPredicate as FloatTest, LLVMValueKind as Kind,
};
pub(super) use metadata::Meta;
pub(super) use module::{Layout, Module};
pub(super) use types::{Shape, Ty};
pub(super) use value::{BasicBlock, FastMath, Scope, Val};

/// LLVM reads a name up to its first zero byte, so nothing is lost by cutting there.
fn c_string(text: &str) -> CString {
    CString::new(text.split('\0').next().unwrap_or_default()).unwrap_or_default()
}

/// Bytes that LLVM owns.
unsafe fn borrowed<'a>(start: *const c_char, length: usize) -> &'a [u8] {
    if start.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(start.cast(), length) } }
}

/// Takes over a message that LLVM allocated.
unsafe fn owned(message: *mut c_char) -> String {
    if message.is_null() {
        return String::new();
    }
    unsafe {
        let text = std::ffi::CStr::from_ptr(message).to_string_lossy().into_owned();
        inkwell::llvm_sys::core::LLVMDisposeMessage(message);
        text
    }
}

/// Walks one of LLVM's linked lists. The next item is fetched first, so the current one may be erased.
fn linked<T, H>(
    first: *mut T,
    next: unsafe extern "C" fn(*mut T) -> *mut T,
    wrap: fn(*mut T) -> H,
) -> impl Iterator<Item = H> {
    let present = |item: *mut T| (!item.is_null()).then_some(item);
    std::iter::successors(present(first), move |&item| present(unsafe { next(item) })).map(wrap)
}
