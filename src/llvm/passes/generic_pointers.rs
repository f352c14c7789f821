//! Keeps LLVM's `infer-address-spaces` from the generic pointers that it cannot handle.
//!
//! A pointer that derives from nothing but constants such as null and poison gets no address space there. Where it then
//! meets one that has a space, LLVM 22 leaves a null operand behind.

use rustc_hash::FxHashSet;

use crate::llvm::api::{Builder, Module, Opcode, Val};
use crate::llvm::names::space;

fn is_generic(value: Val) -> bool {
    value.ty().space() == Some(space::GENERIC)
}

/// Whether LLVM takes a generic pointer's address space from its operands.
fn is_derived(value: Val) -> bool {
    use Opcode::*;
    let is_mask = || value.called_function().is_some_and(|callee| callee.name().starts_with("llvm.ptrmask."));
    is_generic(value)
        && (matches!(value.opcode(), Some(LLVMPHI | LLVMSelect | LLVMGetElementPtr | LLVMBitCast)) || is_mask())
}

/// Whether a pointer has an address space of its own, if only the generic one.
fn is_root(pointer: Val) -> bool {
    match pointer.opcode() {
        _ if !pointer.is_constant() => !is_derived(pointer),
        Some(Opcode::LLVMGetElementPtr) => is_root(pointer.operand(0)),
        opcode => opcode == Some(Opcode::LLVMAddrSpaceCast),
    }
}

pub(in crate::llvm) fn has_generic_pointers(module: &Module) -> bool {
    module.definitions().into_iter().flat_map(Val::instructions).any(is_generic)
}

/// Freezes the constants that such pointers start from, which makes them ordinary generic pointers.
pub(in crate::llvm) fn root_generic_pointers(module: &Module) {
    for function in module.definitions() {
        let derived: Vec<Val> = function.instructions().filter(|&instruction| is_derived(instruction)).collect();
        let has_root = |pointer: &Val| pointer.operands().any(|operand| is_generic(operand) && is_root(operand));
        let mut pending: Vec<Val> = derived.iter().copied().filter(has_root).collect();
        let mut rooted: FxHashSet<Val> = pending.iter().copied().collect();
        while let Some(pointer) = pending.pop() {
            pending.extend(pointer.users().filter(|&user| is_derived(user) && rooted.insert(user)));
        }
        for pointer in derived.into_iter().filter(|pointer| !rooted.contains(pointer)) {
            let Some(first) = function.instructions().next() else { continue };
            let build = Builder::before(module, first);
            for (index, operand) in (0..).zip(pointer.operands()) {
                if operand.is_constant() && is_generic(operand) {
                    pointer.set_operand(index, build.freeze(operand));
                }
            }
        }
    }
}
