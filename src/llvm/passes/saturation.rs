//! `isat` and `usat` mark the operation that made their operand. LLVM would change that operation, so they go first.

use crate::ir::Intrinsic;
use crate::llvm::api::{Builder, Module, Opcode, Shape, Val};
use crate::llvm::igc;

pub(in crate::llvm) fn resolve_saturation(module: &Module) {
    for function in module.functions() {
        let is_signed = match igc::intrinsic_of(function) {
            Some(Intrinsic::Isat) => true,
            Some(Intrinsic::Usat) => false,
            _ => continue,
        };
        for call in function.calls() {
            let marked =
                call.arguments().next().filter(|it| it.ty() == call.ty() && matches!(it.ty().shape(), Shape::Int(_)));
            let Some(marked) = marked else { continue };
            call.replace_uses(saturated(&Builder::before(module, call), marked, is_signed));
            call.erase();
        }
    }
}

fn saturated(build: &Builder, marked: Val, is_signed: bool) -> Val {
    let (sign, bits) = (if is_signed { 's' } else { 'u' }, marked.ty().element_bits());
    let of_both = |name| build.intrinsic(&format!("{sign}{name}.sat"), &[marked.operand(0), marked.operand(1)]);
    match marked.opcode() {
        Some(Opcode::LLVMAdd) => of_both("add"),
        Some(Opcode::LLVMSub) => of_both("sub"),
        Some(Opcode::LLVMTrunc) if marked.operand(0).ty().element_bits() <= 64 => {
            let (wide, largest) = (marked.operand(0), (1 << (bits - u32::from(is_signed))) - 1);
            let below = build.intrinsic(&format!("{sign}min"), &[wide, wide.ty().int(largest)]);
            let within = if is_signed { build.intrinsic("smax", &[below, wide.ty().int(!largest)]) } else { below };
            build.cast(Opcode::LLVMTrunc, within, marked.ty())
        }
        _ => marked,
    }
}
