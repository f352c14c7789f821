//! Values: constants, instructions, functions and variables. And basic blocks.

use std::borrow::Cow;
use std::fmt;

use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::debuginfo::{
    LLVMDILocationGetColumn, LLVMDILocationGetLine, LLVMDILocationGetScope, LLVMInstructionGetDebugLoc,
};
use inkwell::llvm_sys::prelude::*;
use inkwell::llvm_sys::{LLVMAtomicOrdering, LLVMAttributeFunctionIndex};

use super::{AtomicOp, FloatTest, IntTest, Kind, Linkage, Opcode, Ty, borrowed, linked, owned};
use crate::error::Place;

const SPIR_FUNCTION: u32 = 75;
const SPIR_KERNEL: u32 = 76;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub(crate) struct Val(pub(super) LLVMValueRef);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub(crate) struct BasicBlock(pub(super) LLVMBasicBlockRef);

/// A function or a block of the source. All that is in one comes from one file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Scope(LLVMMetadataRef);

bitflags::bitflags! {
    #[derive(Clone, Copy, Default, PartialEq, Eq)]
    pub(crate) struct FastMath: u32 {
        const REASSOCIATE = 1;
        const NO_NANS = 1 << 1;
        const NO_INFINITIES = 1 << 2;
        const NO_SIGNED_ZEROS = 1 << 3;
        const RECIPROCAL = 1 << 4;
        const CONTRACT = 1 << 5;
        const APPROXIMATE = 1 << 6;
    }
}

/// Defines methods that are one call with no other argument.
macro_rules! queries {
    ($($(#[$doc:meta])* $name:ident -> $result:ty = $call:ident $(then $convert:expr)?;)*) => {$(
        $(#[$doc])*
        pub fn $name(self) -> $result {
            let result = unsafe { $call(self.0) };
            $(let result = $convert(result);)?
            result
        }
    )*};
}

fn truth(value: LLVMBool) -> bool {
    value != 0
}

pub(super) fn optional(value: LLVMValueRef) -> Option<Val> {
    (!value.is_null()).then_some(Val(value))
}

pub(super) fn attribute_kind(name: &str) -> u32 {
    unsafe { LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len()) }
}

/// Any value.
impl Val {
    queries! {
        ty -> Ty = LLVMTypeOf then Ty;
        kind -> Kind = LLVMGetValueKind;
        is_constant -> bool = LLVMIsConstant then truth;
        is_used -> bool = LLVMGetFirstUse then |first: LLVMUseRef| !first.is_null();
        operand_count -> u32 = LLVMGetNumOperands then |count| count as u32;
        /// Of a load, a store, an allocation or a variable. 0 if unstated.
        alignment -> u32 = LLVMGetAlignment;
    }

    /// Empty where the name is not UTF-8.
    pub fn name<'a>(self) -> &'a str {
        let mut length = 0;
        str::from_utf8(unsafe { borrowed(LLVMGetValueName2(self.0, &mut length), length) }).unwrap_or_default()
    }

    pub fn set_name(self, name: &str) {
        unsafe { LLVMSetValueName2(self.0, name.as_ptr().cast(), name.len()) }
    }

    pub fn operand(self, index: u32) -> Self {
        Self(unsafe { LLVMGetOperand(self.0, index) })
    }

    /// Of an instruction.
    pub fn set_operand(self, index: u32, value: Self) {
        unsafe { LLVMSetOperand(self.0, index, value.0) }
    }

    pub fn operands(self) -> impl Iterator<Item = Self> {
        (0..self.operand_count()).map(move |index| self.operand(index))
    }

    /// A user for each use. Plain constants keep no such list.
    pub fn users(self) -> impl Iterator<Item = Self> {
        linked(unsafe { LLVMGetFirstUse(self.0) }, LLVMGetNextUse, |found| Self(unsafe { LLVMGetUser(found) }))
    }

    pub fn replace_uses(self, new: Self) {
        unsafe { LLVMReplaceAllUsesWith(self.0, new.0) }
    }

    pub fn set_alignment(self, bytes: u32) {
        unsafe { LLVMSetAlignment(self.0, bytes) }
    }

    /// Of an instruction or a constant expression.
    pub fn opcode(self) -> Option<Opcode> {
        match self.kind() {
            Kind::LLVMInstructionValueKind => Some(unsafe { LLVMGetInstructionOpcode(self.0) }),
            Kind::LLVMConstantExprValueKind => Some(unsafe { LLVMGetConstOpcode(self.0) }),
            _ => None,
        }
    }
}

/// Constants.
impl Val {
    /// An integer constant of at most 64 bits, zero-extended.
    pub fn as_int(self) -> Option<u64> {
        (self.kind() == Kind::LLVMConstantIntValueKind && self.ty().element_bits() <= 64)
            .then(|| unsafe { LLVMConstIntGetZExtValue(self.0) })
    }

    pub fn as_signed(self) -> Option<i64> {
        self.as_int().map(|_| unsafe { LLVMConstIntGetSExtValue(self.0) })
    }

    /// The bits of a float constant.
    pub fn float_bits(self) -> u64 {
        unsafe { LLVMConstIntGetZExtValue(LLVMConstBitCast(self.0, self.ty().as_int().0)) }
    }

    /// The 64-bit pieces of a wide integer constant, lowest first.
    pub fn limbs(self) -> impl Iterator<Item = u64> {
        let count = self.ty().element_bits().div_ceil(64);
        let pieces = unsafe {
            let context = LLVMGetTypeContext(self.ty().0);
            let builder = LLVMCreateBuilderInContext(context);
            // A builder with no position folds constants all the same.
            let padded =
                LLVMBuildZExtOrBitCast(builder, self.0, LLVMIntTypeInContext(context, count * 64), c"".as_ptr());
            let ty = Ty(LLVMTypeOf(padded));
            let piece = |n: u32| LLVMBuildLShr(builder, padded, ty.int(u64::from(n) * 64).0, c"".as_ptr());
            let low = |value| LLVMConstIntGetZExtValue(LLVMConstTrunc(value, LLVMInt64TypeInContext(context)));
            let pieces: Vec<u64> = (0..count).map(piece).map(low).collect();
            LLVMDisposeBuilder(builder);
            pieces
        };
        pieces.into_iter()
    }

    /// A member of a constant vector, array or struct.
    pub fn member(self, index: u32) -> Option<Self> {
        optional(unsafe { LLVMGetAggregateElement(self.0, index) })
    }

    /// The bytes of an array or vector of plain numbers.
    pub fn raw_data<'a>(self) -> &'a [u8] {
        let mut length = 0;
        // Unlike its name suggests, this serves elements of any width.
        unsafe { borrowed(raw_data_values(self.0, &mut length), length) }
    }
}

unsafe extern "C" {
    // llvm-sys declares the length by value.
    #[link_name = "LLVMGetRawDataValues"]
    fn raw_data_values(constant: LLVMValueRef, length: *mut usize) -> *const std::ffi::c_char;
}

/// Instructions.
impl Val {
    queries! {
        block -> BasicBlock = LLVMGetInstructionParent then BasicBlock;
        int_test -> IntTest = LLVMGetICmpPredicate;
        float_test -> FloatTest = LLVMGetFCmpPredicate;
        atomic_op -> AtomicOp = LLVMGetAtomicRMWBinOp;
        no_signed_wrap -> bool = LLVMGetNSW then truth;
        no_unsigned_wrap -> bool = LLVMGetNUW then truth;
        is_exact -> bool = LLVMGetExact then truth;
        is_disjoint -> bool = LLVMGetIsDisjoint then truth;
        is_non_negative -> bool = LLVMGetNNeg then truth;
        is_volatile -> bool = LLVMGetVolatile then truth;
        /// Of a load or a store.
        is_atomic -> bool = LLVMGetOrdering then |order| order != LLVMAtomicOrdering::LLVMAtomicOrderingNotAtomic;
        allocated_type -> Ty = LLVMGetAllocatedType then Ty;
        indexed_type -> Ty = LLVMGetGEPSourceElementType then Ty;
        /// Whether an address computation's offsets do not wrap as signed numbers, and as unsigned ones.
        offset_promises -> (bool, bool) = LLVMGEPGetNoWrapFlags then |flags| (flags & 3 != 0, flags & 4 != 0);
        callee -> Self = LLVMGetCalledValue then Self;
        called_type -> Ty = LLVMGetCalledFunctionType then Ty;
        argument_count -> u32 = LLVMGetNumArgOperands;
        successor_count -> u32 = LLVMGetNumSuccessors;
        condition -> Self = LLVMGetCondition then Self;
        /// Of an instruction, a function or a variable; 0 if unknown.
        line -> u32 = LLVMGetDebugLocLine;
        column -> u32 = LLVMGetDebugLocColumn;
        erase -> () = LLVMInstructionEraseFromParent;
    }

    /// Whether an atomic instruction orders other accesses.
    pub fn orders_memory(self) -> bool {
        let ordering = match self.opcode() {
            Some(Opcode::LLVMAtomicCmpXchg) => unsafe { LLVMGetCmpXchgSuccessOrdering(self.0) },
            _ => unsafe { LLVMGetOrdering(self.0) },
        };
        ordering as u32 > LLVMAtomicOrdering::LLVMAtomicOrderingMonotonic as u32
    }

    pub fn arguments(self) -> impl Iterator<Item = Self> {
        (0..self.argument_count()).map(move |index| self.operand(index))
    }

    /// The alignment that a call promises for a pointer argument.
    pub fn argument_alignment(self, index: u32) -> u32 {
        let attribute = unsafe { LLVMGetCallSiteEnumAttribute(self.0, index + 1, attribute_kind("align")) };
        if attribute.is_null() { 1 } else { unsafe { LLVMGetEnumAttributeValue(attribute) }.min(1 << 30) as u32 }
    }

    /// The function that this calls, if it is a direct call.
    pub fn called_function(self) -> Option<Self> {
        let callee = (self.opcode() == Some(Opcode::LLVMCall)).then(|| self.callee());
        callee.filter(|callee| callee.kind() == Kind::LLVMFunctionValueKind)
    }

    pub fn successor(self, index: u32) -> BasicBlock {
        BasicBlock(unsafe { LLVMGetSuccessor(self.0, index) })
    }

    /// The value that leads a switch to successor `index`, from 1.
    pub fn case(self, index: u32) -> Self {
        Self(unsafe { LLVMGetSwitchCaseValue(self.0, index) })
    }

    pub fn add_incoming(self, mut block: BasicBlock, mut value: Self) {
        unsafe { LLVMAddIncoming(self.0, &mut value.0, &mut block.0, 1) }
    }

    pub fn incoming(self) -> impl Iterator<Item = (BasicBlock, Self)> {
        (0..unsafe { LLVMCountIncoming(self.0) }).map(move |n| unsafe {
            (BasicBlock(LLVMGetIncomingBlock(self.0, n)), Self(LLVMGetIncomingValue(self.0, n)))
        })
    }

    /// A shuffle's choices; `None` is poison.
    pub fn mask(self) -> impl Iterator<Item = Option<usize>> {
        (0..unsafe { LLVMGetNumMaskElements(self.0) })
            .map(move |n| unsafe { LLVMGetMaskValue(self.0, n) }.try_into().ok())
    }

    /// The path of an `extractvalue` or `insertvalue`.
    pub fn indices<'a>(self) -> &'a [u32] {
        unsafe { std::slice::from_raw_parts(LLVMGetIndices(self.0), LLVMGetNumIndices(self.0) as usize) }
    }

    pub fn fast_math(self) -> FastMath {
        let flags = unsafe { if LLVMCanValueUseFastMathFlags(self.0) != 0 { LLVMGetFastMathFlags(self.0) } else { 0 } };
        FastMath::from_bits_truncate(flags)
    }

    /// Does nothing to a value that takes no such flags.
    pub fn set_fast_math(self, flags: FastMath) {
        if self.kind() == Kind::LLVMInstructionValueKind && unsafe { LLVMCanValueUseFastMathFlags(self.0) } != 0 {
            unsafe { LLVMSetFastMathFlags(self.0, flags.bits()) }
        }
    }

    /// The source file of an instruction, a function or a variable. Equal names have equal addresses.
    pub fn file<'a>(self) -> &'a [u8] {
        let mut length = 0;
        unsafe { borrowed(LLVMGetDebugLocFilename(self.0, &mut length), length as usize) }
    }

    /// An instruction's line, column and scope.
    #[inline]
    pub fn debug_location(self) -> Option<(u32, u32, Scope)> {
        unsafe {
            let at = LLVMInstructionGetDebugLoc(self.0);
            (!at.is_null())
                .then(|| (LLVMDILocationGetLine(at), LLVMDILocationGetColumn(at), Scope(LLVMDILocationGetScope(at))))
        }
    }

    pub fn place(self) -> Option<Place> {
        let instruction = self.kind() == Kind::LLVMInstructionValueKind;
        let located = instruction || self.kind() == Kind::LLVMFunctionValueKind;
        (located && self.line() > 0).then(|| Place {
            file: String::from_utf8_lossy(self.file()).into_owned(),
            line: self.line(),
            column: if instruction { self.column() } else { 0 },
        })
    }

    pub fn assembly_constraints<'a>(self) -> Cow<'a, str> {
        let mut length = 0;
        String::from_utf8_lossy(unsafe { borrowed(LLVMGetInlineAsmConstraintString(self.0, &mut length), length) })
    }

    pub fn assembly<'a>(self) -> Cow<'a, str> {
        let mut length = 0;
        String::from_utf8_lossy(unsafe { borrowed(LLVMGetInlineAsmAsmString(self.0, &mut length), length) })
    }
}

/// Functions and variables.
impl Val {
    queries! {
        is_declaration -> bool = LLVMIsDeclaration then truth;
        /// Of a variable.
        is_read_only -> bool = LLVMIsGlobalConstant then truth;
        is_kernel -> bool = LLVMGetFunctionCallConv then |convention| convention == SPIR_KERNEL;
        /// The type of a function, or of a variable's contents.
        value_type -> Ty = LLVMGlobalGetValueType then Ty;
        initializer -> Option<Self> = LLVMGetInitializer then optional;
        linkage -> Linkage = LLVMGetLinkage;
        block_count -> u32 = LLVMCountBasicBlocks;
        parameter_count -> u32 = LLVMCountParams;
        entry -> BasicBlock = LLVMGetEntryBasicBlock then BasicBlock;
        delete_function -> () = LLVMDeleteFunction;
    }

    pub fn set_linkage(self, linkage: Linkage) {
        unsafe { LLVMSetLinkage(self.0, linkage) }
    }

    pub fn parameters(self) -> impl Iterator<Item = Self> {
        linked(unsafe { LLVMGetFirstParam(self.0) }, LLVMGetNextParam, Self)
    }

    pub fn blocks(self) -> impl Iterator<Item = BasicBlock> {
        linked(unsafe { LLVMGetFirstBasicBlock(self.0) }, LLVMGetNextBasicBlock, BasicBlock)
    }

    pub fn instructions(self) -> impl Iterator<Item = Self> {
        self.blocks().flat_map(BasicBlock::instructions)
    }

    /// The direct calls of a function, each once.
    pub fn calls(self) -> Vec<Self> {
        let mut calls: Vec<Self> = self.users().filter(|user| user.called_function() == Some(self)).collect();
        let mut seen = rustc_hash::FxHashSet::default();
        calls.retain(|&call| seen.insert(call));
        calls.reverse();
        calls
    }

    /// Gives a function that is no kernel, and its calls, SPIR's convention. LLVM deletes a call that disagrees.
    pub fn use_spir_convention(self) {
        let convention = if self.is_kernel() { SPIR_KERNEL } else { SPIR_FUNCTION };
        unsafe { LLVMSetFunctionCallConv(self.0, convention) };
        for call in self.users().filter(|user| user.called_function() == Some(self)) {
            unsafe { LLVMSetInstructionCallConv(call.0, convention) };
        }
    }

    pub fn has_attribute(self, name: &str) -> bool {
        !unsafe { LLVMGetEnumAttributeAtIndex(self.0, LLVMAttributeFunctionIndex, attribute_kind(name)) }.is_null()
    }

    /// Whether a kernel's work-groups all have one size.
    pub fn has_uniform_groups(self) -> bool {
        self.text_attribute("uniform-work-group-size").is_some_and(|value| value != b"false")
    }

    pub fn text_attribute<'a>(self, name: &str) -> Option<&'a [u8]> {
        let mut length = 0;
        unsafe {
            let attribute = LLVMGetStringAttributeAtIndex(
                self.0,
                LLVMAttributeFunctionIndex,
                name.as_ptr().cast(),
                name.len() as u32,
            );
            (!attribute.is_null())
                .then(|| borrowed(LLVMGetStringAttributeValue(attribute, &mut length), length as usize))
        }
    }

    pub fn make_kernel(self) {
        unsafe { LLVMSetFunctionCallConv(self.0, SPIR_KERNEL) }
    }

    pub fn add_attribute(self, name: &str, value: u64) {
        unsafe {
            let attribute = LLVMCreateEnumAttribute(LLVMGetTypeContext(self.ty().0), attribute_kind(name), value);
            LLVMAddAttributeAtIndex(self.0, LLVMAttributeFunctionIndex, attribute);
        }
    }

    pub fn remove_attribute(self, name: &str) {
        unsafe {
            match attribute_kind(name) {
                0 => LLVMRemoveStringAttributeAtIndex(
                    self.0,
                    LLVMAttributeFunctionIndex,
                    name.as_ptr().cast(),
                    name.len() as u32,
                ),
                kind => LLVMRemoveEnumAttributeAtIndex(self.0, LLVMAttributeFunctionIndex, kind),
            }
        }
    }

    /// Removes an attribute from a call.
    pub fn remove_call_attribute(self, name: &str) {
        unsafe { LLVMRemoveCallSiteEnumAttribute(self.0, LLVMAttributeFunctionIndex, attribute_kind(name)) }
    }

    fn parameter_attribute(self, index: u32, name: &str) -> Option<LLVMAttributeRef> {
        let attribute = unsafe { LLVMGetEnumAttributeAtIndex(self.0, index + 1, attribute_kind(name)) };
        (!attribute.is_null()).then_some(attribute)
    }

    /// The value of a parameter's attribute, such as `align`; 0 for one that has no value.
    pub fn parameter_number(self, index: u32, name: &str) -> Option<u64> {
        self.parameter_attribute(index, name).map(|attribute| unsafe { LLVMGetEnumAttributeValue(attribute) })
    }

    /// The type of a parameter that is passed as a pointer to its own copy.
    pub fn by_value_type(self, index: u32) -> Option<Ty> {
        self.parameter_attribute(index, "byval").map(|attribute| Ty(unsafe { LLVMGetTypeAttributeValue(attribute) }))
    }

    /// Moves the body and the attributes of a function to a declaration whose parameters start with the same ones.
    pub fn move_body_to(self, other: Self) {
        unsafe {
            for block in self.blocks().collect::<Vec<_>>() {
                LLVMRemoveBasicBlockFromParent(block.0);
                LLVMAppendExistingBasicBlock(other.0, block.0);
            }
            for index in (0..=self.parameter_count()).chain([LLVMAttributeFunctionIndex]) {
                let mut attributes = vec![std::ptr::null_mut(); LLVMGetAttributeCountAtIndex(self.0, index) as usize];
                LLVMGetAttributesAtIndex(self.0, index, attributes.as_mut_ptr());
                attributes.into_iter().for_each(|attribute| LLVMAddAttributeAtIndex(other.0, index, attribute));
            }
            LLVMSetFunctionCallConv(other.0, LLVMGetFunctionCallConv(self.0));
        }
        other.set_linkage(self.linkage());
        self.move_metadata_to(other);
        for (old, new) in self.parameters().zip(other.parameters()) {
            new.set_name(old.name());
            old.replace_uses(new);
        }
    }
}

impl fmt::Display for Val {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(unsafe { owned(LLVMPrintValueToString(self.0)) }.trim())
    }
}

impl BasicBlock {
    queries! {
        terminator -> Val = LLVMGetBasicBlockTerminator then Val;
        function -> Val = LLVMGetBasicBlockParent then Val;
        as_value -> Val = LLVMBasicBlockAsValue then Val;
    }

    pub fn instructions(self) -> impl Iterator<Item = Val> {
        linked(unsafe { LLVMGetFirstInstruction(self.0) }, LLVMGetNextInstruction, Val)
    }
}
