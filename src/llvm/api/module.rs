//! A module with its own context: reading, linking, optimizing and printing it.

use std::cell::RefCell;
use std::ffi::{CStr, c_void};
use std::ptr::null_mut;

use inkwell::llvm_sys::LLVMDiagnosticSeverity;
use inkwell::llvm_sys::analysis::{LLVMVerifierFailureAction, LLVMVerifyModule};
use inkwell::llvm_sys::bit_reader::LLVMParseBitcodeInContext2;
use inkwell::llvm_sys::bit_writer::LLVMWriteBitcodeToMemoryBuffer;
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::ir_reader::LLVMParseIRInContext2;
use inkwell::llvm_sys::linker::LLVMLinkModules2;
use inkwell::llvm_sys::prelude::*;
use inkwell::llvm_sys::target::*;
use xegen_llvm_glue::clang::{Compiled, Job};
use xegen_llvm_glue::{xegen_link_library, xegen_run_passes};

use super::crash::{Stage, during};
use super::value::optional;
use super::{Linkage, Ty, Val, borrowed, c_string, linked, owned};

pub(crate) struct Module {
    pub(super) context: LLVMContextRef,
    pub(super) raw: LLVMModuleRef,
    /// Errors that LLVM would otherwise print before ending the process.
    errors: Box<RefCell<Vec<String>>>,
}

extern "C" fn collect_error(diagnostic: LLVMDiagnosticInfoRef, errors: *mut c_void) {
    unsafe {
        if LLVMGetDiagInfoSeverity(diagnostic) == LLVMDiagnosticSeverity::LLVMDSError {
            (*errors.cast::<RefCell<Vec<String>>>()).borrow_mut().push(owned(LLVMGetDiagInfoDescription(diagnostic)));
        }
    }
}

impl Module {
    fn new(context: LLVMContextRef, raw: LLVMModuleRef) -> Self {
        let module = Self { context, raw, errors: Box::default() };
        let errors = std::ptr::from_ref::<RefCell<_>>(&module.errors).cast_mut().cast();
        unsafe { LLVMContextSetDiagnosticHandler(module.context, Some(collect_error), errors) };
        module
    }

    /// Takes over the module that clang makes, if it makes one.
    pub fn from_clang(job: &Job) -> (Option<Self>, Compiled) {
        let mut compiled = during(Stage::Reading, || job.run());
        let raw = compiled.outcome.module.take().map(|raw| raw.as_ptr().cast());
        (raw.map(|raw| Self::new(unsafe { LLVMGetModuleContext(raw) }, raw)), compiled)
    }

    /// Reads text or bitcode. The error is LLVM's, and starts with `name`.
    pub fn parse(bytes: &[u8], name: &str) -> Result<Self, String> {
        let mut module = Self::new(unsafe { LLVMContextCreate() }, null_mut());
        let mut message = null_mut();
        unsafe {
            let buffer =
                LLVMCreateMemoryBufferWithMemoryRangeCopy(bytes.as_ptr().cast(), bytes.len(), c_string(name).as_ptr());
            let failed =
                during(Stage::Reading, || LLVMParseIRInContext2(module.context, buffer, &mut module.raw, &mut message))
                    != 0;
            LLVMDisposeMemoryBuffer(buffer);
            if failed { Err(owned(message)) } else { Ok(module) }
        }
    }

    pub fn verify(&self) -> Result<(), String> {
        let mut message = null_mut();
        let failed = during(Stage::Reading, || unsafe {
            LLVMVerifyModule(self.raw, LLVMVerifierFailureAction::LLVMReturnStatusAction, &mut message)
        });
        let message = unsafe { owned(message) };
        if failed != 0 { Err(message) } else { Ok(()) }
    }

    pub fn print(&self) -> String {
        unsafe { owned(LLVMPrintModuleToString(self.raw)) }
    }

    /// Drops the names that LLVM makes up for new values, which saves time.
    pub fn discard_new_names(&self) {
        unsafe { LLVMContextSetDiscardValueNames(self.context, 1) }
    }

    /// Takes from a library the definitions that this module declares, and what those need. Reads no other.
    pub fn link(&self, bitcode: &'static [u8]) {
        unsafe { xegen_link_library(self.raw.cast(), bitcode.as_ptr(), bitcode.len()) }
    }

    pub fn bitcode(&self) -> Vec<u8> {
        unsafe {
            let buffer = LLVMWriteBitcodeToMemoryBuffer(self.raw);
            let bytes = borrowed(LLVMGetBufferStart(buffer), LLVMGetBufferSize(buffer)).to_vec();
            LLVMDisposeMemoryBuffer(buffer);
            bytes
        }
    }

    /// Adds all of another module, as a linker does.
    pub fn merge(&self, bitcode: &[u8]) -> Result<(), String> {
        let mut other = null_mut();
        let failed = unsafe {
            let buffer =
                LLVMCreateMemoryBufferWithMemoryRangeCopy(bitcode.as_ptr().cast(), bitcode.len(), c"object".as_ptr());
            let failed = during(Stage::Reading, || LLVMParseBitcodeInContext2(self.context, buffer, &mut other)) != 0;
            LLVMDisposeMemoryBuffer(buffer);
            failed || LLVMLinkModules2(self.raw, other) != 0
        };
        if failed { Err(self.errors.take().join("\n")) } else { Ok(()) }
    }

    /// `names` are those of `llvm-glue/src/passes.cpp`, with spaces between them.
    pub fn run_passes(&self, names: &str) {
        during(Stage::Optimizing, || unsafe { xegen_run_passes(self.raw.cast(), c_string(names).as_ptr()) });
    }

    pub fn triple(&self) -> String {
        unsafe { CStr::from_ptr(LLVMGetTarget(self.raw)).to_string_lossy().into_owned() }
    }

    pub fn set_target(&self, triple: &str, layout: &str) {
        unsafe {
            LLVMSetTarget(self.raw, c_string(triple).as_ptr());
            LLVMSetDataLayout(self.raw, c_string(layout).as_ptr());
        }
    }

    pub fn set_name(&self, name: &str) {
        unsafe {
            LLVMSetModuleIdentifier(self.raw, name.as_ptr().cast(), name.len());
            LLVMSetSourceFileName(self.raw, name.as_ptr().cast(), name.len());
        }
    }

    pub fn layout(&self) -> Layout {
        Layout(unsafe { LLVMGetModuleDataLayout(self.raw) })
    }

    /// A snapshot, so that functions may be added and deleted meanwhile.
    pub fn functions(&self) -> Vec<Val> {
        linked(unsafe { LLVMGetFirstFunction(self.raw) }, LLVMGetNextFunction, Val).collect()
    }

    pub fn definitions(&self) -> Vec<Val> {
        self.functions().into_iter().filter(|function| !function.is_declaration()).collect()
    }

    pub fn variables(&self) -> Vec<Val> {
        linked(unsafe { LLVMGetFirstGlobal(self.raw) }, LLVMGetNextGlobal, Val).collect()
    }

    pub fn function(&self, name: &str) -> Option<Val> {
        optional(unsafe { LLVMGetNamedFunctionWithLength(self.raw, name.as_ptr().cast(), name.len()) })
    }

    /// A new declaration. A name that is taken gets a suffix.
    pub fn add_function(&self, name: &str, ty: Ty) -> Val {
        Val(unsafe { LLVMAddFunction(self.raw, c_string(name).as_ptr(), ty.0) })
    }

    /// The variable of this name, which starts as zeros if it is new.
    pub fn variable(&self, name: &str, ty: Ty, space: u32, align: u32) -> Val {
        let name = c_string(name);
        optional(unsafe { LLVMGetNamedGlobal(self.raw, name.as_ptr()) }).unwrap_or_else(|| {
            let variable = Val(unsafe { LLVMAddGlobalInAddressSpace(self.raw, ty.0, name.as_ptr(), space) });
            unsafe { LLVMSetInitializer(variable.0, ty.zero().0) };
            variable.set_linkage(Linkage::LLVMInternalLinkage);
            variable.set_alignment(align);
            variable
        })
    }

    /// A new constant that holds a C string.
    pub fn text(&self, text: &str, space: u32) -> Val {
        unsafe {
            let bytes = LLVMConstStringInContext2(self.context, text.as_ptr().cast(), text.len(), 0);
            let variable = LLVMAddGlobalInAddressSpace(self.raw, LLVMTypeOf(bytes), c".str".as_ptr(), space);
            LLVMSetInitializer(variable, bytes);
            LLVMSetGlobalConstant(variable, 1);
            LLVMSetLinkage(variable, Linkage::LLVMPrivateLinkage);
            Val(variable)
        }
    }

    pub fn void(&self) -> Ty {
        Ty(unsafe { LLVMVoidTypeInContext(self.context) })
    }

    pub fn int(&self, bits: u32) -> Ty {
        Ty(unsafe { LLVMIntTypeInContext(self.context, bits) })
    }

    pub fn float(&self, bits: u32) -> Ty {
        Ty(match bits {
            16 => unsafe { LLVMHalfTypeInContext(self.context) },
            32 => unsafe { LLVMFloatTypeInContext(self.context) },
            _ => unsafe { LLVMDoubleTypeInContext(self.context) },
        })
    }

    pub fn pointer(&self, space: u32) -> Ty {
        Ty(unsafe { LLVMPointerTypeInContext(self.context, space) })
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        // The context owns the module.
        unsafe { LLVMContextDispose(self.context) }
    }
}

/// Sizes and offsets in memory, in bytes.
#[derive(Clone, Copy)]
pub(crate) struct Layout(LLVMTargetDataRef);

impl Layout {
    /// The distance between the elements of an array.
    pub fn stride(self, ty: Ty) -> u64 {
        if ty.is_sized() { unsafe { LLVMABISizeOfType(self.0, ty.0) } } else { 0 }
    }

    pub fn alignment(self, ty: Ty) -> u32 {
        if ty.is_sized() { unsafe { LLVMABIAlignmentOfType(self.0, ty.0) } } else { 1 }
    }

    pub fn field_offset(self, ty: Ty, field: u32) -> u64 {
        unsafe { LLVMOffsetOfElement(self.0, ty.0, field) }
    }

    pub fn pointer_bytes(self, space: u32) -> u32 {
        unsafe { LLVMPointerSizeForAS(self.0, space) }
    }

    pub fn is_little_endian(self) -> bool {
        unsafe { LLVMByteOrder(self.0) == LLVMByteOrdering::LLVMLittleEndian }
    }
}
