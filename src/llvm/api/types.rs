//! Types.

use std::borrow::Cow;
use std::ffi::CStr;
use std::fmt;

use inkwell::llvm_sys::LLVMTypeKind::*;
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::prelude::*;

use super::owned;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub(crate) struct Ty(pub(super) LLVMTypeRef);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shape {
    Void,
    Int(u32),
    /// An IEEE type of 16, 32 or 64 bits.
    Float(u32),
    BFloat,
    Pointer(u32),
    Vector(Ty, u32),
    Array(Ty, u64),
    Struct,
    /// An image, a sampler or an event.
    Handle,
    Other,
}

impl Ty {
    #[inline]
    pub fn shape(self) -> Shape {
        unsafe {
            match LLVMGetTypeKind(self.0) {
                LLVMVoidTypeKind => Shape::Void,
                LLVMIntegerTypeKind => Shape::Int(LLVMGetIntTypeWidth(self.0)),
                LLVMHalfTypeKind => Shape::Float(16),
                LLVMFloatTypeKind => Shape::Float(32),
                LLVMDoubleTypeKind => Shape::Float(64),
                LLVMBFloatTypeKind => Shape::BFloat,
                LLVMPointerTypeKind => Shape::Pointer(LLVMGetPointerAddressSpace(self.0)),
                LLVMVectorTypeKind => Shape::Vector(Self(LLVMGetElementType(self.0)), LLVMGetVectorSize(self.0)),
                LLVMArrayTypeKind => Shape::Array(Self(LLVMGetElementType(self.0)), LLVMGetArrayLength2(self.0)),
                LLVMStructTypeKind => Shape::Struct,
                LLVMTargetExtTypeKind => Shape::Handle,
                _ => Shape::Other,
            }
        }
    }

    /// A vector's element type, or the type itself.
    pub fn element(self) -> Self {
        if let Shape::Vector(element, _) = self.shape() { element } else { self }
    }

    /// A vector's length.
    pub fn lanes(self) -> Option<u32> {
        if let Shape::Vector(_, count) = self.shape() { Some(count) } else { None }
    }

    /// The width of a number, or of a vector's numbers; else 0.
    pub fn element_bits(self) -> u32 {
        match self.element().shape() {
            Shape::Int(bits) | Shape::Float(bits) => bits,
            Shape::BFloat => 16,
            _ => 0,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self.element().shape(), Shape::Float(_))
    }

    /// The address space of a pointer, or of a vector's pointers.
    pub fn space(self) -> Option<u32> {
        if let Shape::Pointer(space) = self.element().shape() { Some(space) } else { None }
    }

    pub fn vector(self, count: u32) -> Self {
        Self(unsafe { LLVMVectorType(self.0, count) })
    }

    pub fn array(self, count: u64) -> Self {
        Self(unsafe { LLVMArrayType2(self.0, count) })
    }

    /// `element`, as a vector if this is one.
    pub fn with_element(self, element: Self) -> Self {
        self.lanes().map_or(element, |count| element.vector(count))
    }

    /// The integer type of the same shape and size.
    pub fn as_int(self) -> Self {
        self.with_element(Self(unsafe { LLVMIntTypeInContext(LLVMGetTypeContext(self.0), self.element_bits()) }))
    }

    pub fn field_count(self) -> u32 {
        unsafe { LLVMCountStructElementTypes(self.0) }
    }

    pub fn field(self, index: u32) -> Self {
        Self(unsafe { LLVMStructGetTypeAtIndex(self.0, index) })
    }

    pub fn is_sized(self) -> bool {
        unsafe { LLVMTypeIsSized(self.0) != 0 }
    }

    /// The name of a handle type, such as `spirv.Image`.
    pub fn handle_name<'a>(self) -> Cow<'a, str> {
        unsafe { CStr::from_ptr(LLVMGetTargetExtTypeName(self.0)).to_string_lossy() }
    }

    pub fn handle_parameters(self) -> Vec<u32> {
        unsafe {
            (0..LLVMGetTargetExtTypeNumIntParams(self.0)).map(|n| LLVMGetTargetExtTypeIntParam(self.0, n)).collect()
        }
    }

    /// The type of functions that return this.
    pub fn function(self, parameters: &[Self]) -> Self {
        Self(unsafe { LLVMFunctionType(self.0, parameters.as_ptr().cast_mut().cast(), parameters.len() as u32, 0) })
    }

    pub fn result(self) -> Self {
        Self(unsafe { LLVMGetReturnType(self.0) })
    }

    pub fn is_variadic(self) -> bool {
        unsafe { LLVMIsFunctionVarArg(self.0) != 0 }
    }

    /// The type as the name of an overloaded intrinsic spells it.
    pub fn suffix(self) -> String {
        match self.shape() {
            Shape::Int(bits) => format!("i{bits}"),
            Shape::Float(bits) => format!("f{bits}"),
            Shape::Pointer(space) => format!("p{space}"),
            Shape::Vector(element, count) => format!("v{count}{}", element.suffix()),
            _ => self.to_string().replace(|c: char| !c.is_ascii_alphanumeric(), ""),
        }
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&unsafe { owned(LLVMPrintTypeToString(self.0)) })
    }
}
