//! Making instructions.

use std::ffi::c_char;

use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::debuginfo::LLVMInstructionGetDebugLoc;
use inkwell::llvm_sys::prelude::*;

use super::{FloatTest, IntTest, Module, Opcode, Ty, Val};

const UNNAMED: *const c_char = c"".as_ptr();

/// Inserts before one instruction, with that instruction's source location.
pub(crate) struct Builder<'m> {
    raw: LLVMBuilderRef,
    pub module: &'m Module,
}

impl<'m> Builder<'m> {
    pub fn before(module: &'m Module, instruction: Val) -> Self {
        unsafe {
            let raw = LLVMCreateBuilderInContext(module.context);
            LLVMPositionBuilderBefore(raw, instruction.0);
            LLVMSetCurrentDebugLocation2(raw, LLVMInstructionGetDebugLoc(instruction.0));
            Self { raw, module }
        }
    }

    pub fn i32(&self, value: u32) -> Val {
        self.module.int(32).int(value.into())
    }

    pub fn bool(&self, value: bool) -> Val {
        self.module.int(1).int(value.into())
    }

    pub fn binary(&self, opcode: Opcode, a: Val, b: Val) -> Val {
        Val(unsafe { LLVMBuildBinOp(self.raw, opcode, a.0, b.0, UNNAMED) })
    }

    pub fn cast(&self, opcode: Opcode, value: Val, ty: Ty) -> Val {
        Val(unsafe { LLVMBuildCast(self.raw, opcode, value.0, ty.0, UNNAMED) })
    }

    pub fn bitcast(&self, value: Val, ty: Ty) -> Val {
        self.cast(Opcode::LLVMBitCast, value, ty)
    }

    pub fn resize_int(&self, value: Val, ty: Ty, signed: bool) -> Val {
        Val(unsafe { LLVMBuildIntCast2(self.raw, value.0, ty.0, signed.into(), UNNAMED) })
    }

    pub fn resize_float(&self, value: Val, ty: Ty) -> Val {
        Val(unsafe { LLVMBuildFPCast(self.raw, value.0, ty.0, UNNAMED) })
    }

    pub fn to_space(&self, pointer: Val, space: u32) -> Val {
        self.cast(Opcode::LLVMAddrSpaceCast, pointer, self.module.pointer(space))
    }

    pub fn compare(&self, test: IntTest, a: Val, b: Val) -> Val {
        Val(unsafe { LLVMBuildICmp(self.raw, test, a.0, b.0, UNNAMED) })
    }

    pub fn compare_floats(&self, test: FloatTest, a: Val, b: Val) -> Val {
        Val(unsafe { LLVMBuildFCmp(self.raw, test, a.0, b.0, UNNAMED) })
    }

    pub fn freeze(&self, value: Val) -> Val {
        Val(unsafe { LLVMBuildFreeze(self.raw, value.0, UNNAMED) })
    }

    pub fn select(&self, condition: Val, a: Val, b: Val) -> Val {
        Val(unsafe { LLVMBuildSelect(self.raw, condition.0, a.0, b.0, UNNAMED) })
    }

    /// It gets its values from [`Val::add_incoming`].
    pub fn phi(&self, ty: Ty) -> Val {
        Val(unsafe { LLVMBuildPhi(self.raw, ty.0, UNNAMED) })
    }

    /// Sets so many bytes to one value.
    pub fn fill(&self, pointer: Val, byte: Val, count: u64) {
        unsafe { LLVMBuildMemSet(self.raw, pointer.0, byte.0, self.module.int(64).int(count).0, 1) };
    }

    pub fn extract(&self, vector: Val, index: Val) -> Val {
        Val(unsafe { LLVMBuildExtractElement(self.raw, vector.0, index.0, UNNAMED) })
    }

    /// One element of a vector. A scalar stands for each element.
    pub fn lane(&self, value: Val, index: u32) -> Val {
        if value.ty().lanes().is_some() { self.extract(value, self.i32(index)) } else { value }
    }

    /// A value of `ty`, vector or scalar, from each of its elements.
    pub fn assemble(&self, ty: Ty, mut element: impl FnMut(u32) -> Val) -> Val {
        let Some(count) = ty.lanes() else { return element(0) };
        (0..count).fold(ty.poison(), |vector, n| {
            Val(unsafe { LLVMBuildInsertElement(self.raw, vector.0, element(n).0, self.i32(n).0, UNNAMED) })
        })
    }

    /// The address of element `index` of an array of `ty`.
    pub fn offset(&self, ty: Ty, pointer: Val, mut index: Val) -> Val {
        Val(unsafe { LLVMBuildInBoundsGEP2(self.raw, ty.0, pointer.0, &mut index.0, 1, UNNAMED) })
    }

    pub fn load(&self, ty: Ty, pointer: Val, align: u32) -> Val {
        let load = Val(unsafe { LLVMBuildLoad2(self.raw, ty.0, pointer.0, UNNAMED) });
        load.set_alignment(align);
        load
    }

    pub fn store(&self, value: Val, pointer: Val, align: u32) -> Val {
        let store = Val(unsafe { LLVMBuildStore(self.raw, value.0, pointer.0) });
        store.set_alignment(align);
        store
    }

    /// A private variable of the function being built in.
    pub fn temporary(&self, ty: Ty) -> Val {
        unsafe {
            let entry = LLVMGetEntryBasicBlock(LLVMGetBasicBlockParent(LLVMGetInsertBlock(self.raw)));
            let top = Self::before(self.module, Val(LLVMGetFirstInstruction(entry)));
            Val(LLVMBuildAlloca(top.raw, ty.0, UNNAMED))
        }
    }

    pub fn call(&self, function: Val, arguments: &[Val]) -> Val {
        unsafe {
            let (start, count) = (arguments.as_ptr().cast_mut().cast(), arguments.len() as u32);
            let call = LLVMBuildCall2(self.raw, function.value_type().0, function.0, start, count, UNNAMED);
            LLVMSetInstructionCallConv(call, LLVMGetFunctionCallConv(function.0));
            Val(call)
        }
    }

    /// Calls the function of this name, declaring it as the call needs.
    pub fn call_named(&self, name: &str, result: Ty, arguments: &[Val]) -> Val {
        let ty = result.function(&arguments.iter().map(|argument| argument.ty()).collect::<Vec<_>>());
        let known = self.module.function(name).filter(|function| function.value_type() == ty);
        self.call(known.unwrap_or_else(|| self.module.add_function(name, ty)), arguments)
    }

    /// Calls one of LLVM's intrinsics that is overloaded on its result alone.
    pub fn intrinsic(&self, name: &str, arguments: &[Val]) -> Val {
        let ty = arguments[0].ty();
        self.call_named(&format!("llvm.{name}.{}", ty.suffix()), ty, arguments)
    }
}

impl Drop for Builder<'_> {
    fn drop(&mut self) {
        unsafe { LLVMDisposeBuilder(self.raw) }
    }
}
