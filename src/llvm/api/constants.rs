//! The constants of a type.

use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::prelude::LLVMValueRef;

use super::{Ty, Val};

impl Ty {
    pub fn zero(self) -> Val {
        Val(unsafe { LLVMConstNull(self.0) })
    }

    pub fn poison(self) -> Val {
        Val(unsafe { LLVMGetPoison(self.0) })
    }

    /// An integer with the low bits of `value`, in every element.
    pub fn int(self, value: u64) -> Val {
        let unused = 64u32.saturating_sub(self.element_bits());
        self.splat(unsafe { LLVMConstInt(self.element().0, value << unused >> unused, 0) })
    }

    /// The nearest float to `value`, in every element.
    pub fn float(self, value: f64) -> Val {
        self.splat(unsafe { LLVMConstReal(self.element().0, value) })
    }

    fn splat(self, element: LLVMValueRef) -> Val {
        Val(self.lanes().map_or(element, |n| unsafe { LLVMConstVector(vec![element; n as usize].as_mut_ptr(), n) }))
    }
}
