//! Sends LLVM's own math to the library where the hardware's would be too rough, or has none.

use crate::llvm::api::{Builder, FastMath, Module, Opcode, Val};
use crate::llvm::signature::{Number, Parameter, Signature};
use crate::tables::LlvmMath;

/// The OpenCL function that an instruction means.
fn function_of<'a>(instruction: Val) -> Option<&'a str> {
    if instruction.opcode() == Some(Opcode::LLVMFRem) {
        return Some("fmod");
    }
    let name = instruction.called_function()?.name().strip_prefix("llvm.")?.split('.').next()?;
    let is_double = instruction.ty().element_bits() == 64;
    match LlvmMath::of(name)? {
        LlvmMath::UnlessApproximate(_) if !is_double && instruction.fast_math().contains(FastMath::APPROXIMATE) => None,
        LlvmMath::OnDoubles(_) if !is_double => None,
        LlvmMath::Always(callee) | LlvmMath::UnlessApproximate(callee) | LlvmMath::OnDoubles(callee) => Some(callee),
    }
}

pub(in crate::llvm) fn adopt_llvm_math(module: &Module) {
    for instruction in module.definitions().into_iter().flat_map(Val::instructions) {
        let ty = instruction.ty();
        let Some(name) = function_of(instruction).filter(|_| ty.is_float()) else { continue };
        let operands: Vec<Val> = instruction.operands().filter(|operand| operand.ty() == ty).collect();
        let parameter =
            Parameter::Number { kind: Number::Float, bits: ty.element_bits(), lanes: ty.lanes().unwrap_or(1) };
        let signature = Signature { name: name.into(), parameters: vec![parameter; operands.len()] };
        let Some(symbol) = signature.mangle() else { continue };
        instruction.replace_uses(Builder::before(module, instruction).call_named(&symbol, ty, &operands));
        instruction.erase();
    }
}
