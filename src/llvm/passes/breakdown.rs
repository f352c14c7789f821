//! `breakdown-intrinsics`: splits multiply-adds that need not be fused.

use crate::llvm::api::{Builder, FastMath, Module, Opcode};
use crate::llvm::igc;
use crate::llvm::signature::readable;

/// Runs before the math library is linked, whose `fma` calls must stay.
pub(in crate::llvm) fn break_down_intrinsics(module: &Module, is_unsafe: bool, sets_mad_enable: bool) {
    let may_split = |name: &str| {
        name.starts_with("llvm.fmuladd.")
            || is_unsafe && (name.starts_with("llvm.fma.") || readable(name).starts_with("fma("))
    };
    let functions =
        module.functions().into_iter().filter(|function| function.is_declaration() && may_split(function.name()));
    let mut calls: Vec<_> = functions.flat_map(|function| function.calls()).collect();
    calls.retain(|call| call.ty().is_float() && call.arguments().map(|argument| argument.ty()).eq([call.ty(); 3]));
    if sets_mad_enable && !calls.is_empty() {
        igc::set_option(module, "MadEnable", true);
    }
    for call in calls {
        let build = Builder::before(module, call);
        let product = build.binary(Opcode::LLVMFMul, call.operand(0), call.operand(1));
        let sum = build.binary(Opcode::LLVMFAdd, product, call.operand(2));
        [product, sum].into_iter().for_each(|value| value.set_fast_math(call.fast_math() | FastMath::CONTRACT));
        call.replace_uses(sum);
        call.erase();
    }
}
