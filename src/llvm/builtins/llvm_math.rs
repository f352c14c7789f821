//! Sends LLVM's own math to the library where the hardware's would be too rough, or has none.

use crate::llvm::api::{Builder, FastMath, Module, Opcode, Val};

const FUNCTIONS: &str = "sin cos tan asin acos atan atan2 sinh cosh tanh exp exp10 log log10 pow";
/// These stay the hardware's wherever it has them.
const DOUBLE_FUNCTIONS: &str = "exp2 log2";

/// The OpenCL function that an instruction means.
fn function_of<'a>(instruction: Val) -> Option<&'a str> {
    if instruction.opcode() == Some(Opcode::LLVMFRem) {
        return Some("fmod");
    }
    let name = instruction.called_function()?.name().strip_prefix("llvm.")?.split('.').next()?;
    let is_in = |names: &str| names.split(' ').any(|known| known == name);
    let is_double = instruction.ty().element_bits() == 64;
    let may_be_rough =
        instruction.fast_math().contains(FastMath::APPROXIMATE) && ["sin", "cos", "exp", "log"].contains(&name);
    (is_in(FUNCTIONS) && (is_double || !may_be_rough) || is_in(DOUBLE_FUNCTIONS) && is_double).then_some(name)
}

pub(in crate::llvm) fn adopt_llvm_math(module: &Module) {
    for instruction in module.definitions().into_iter().flat_map(Val::instructions) {
        let ty = instruction.ty();
        let Some(name) = function_of(instruction).filter(|_| ty.is_float()) else { continue };
        let operands: Vec<Val> = instruction.operands().filter(|operand| operand.ty() == ty).collect();
        let letters = ["Dh", "f", "d"][(ty.element_bits() / 32) as usize];
        let parameter = ty.lanes().map_or(letters.into(), |count| format!("Dv{count}_{letters}"));
        let symbol = format!("_Z{}{name}{}", name.len(), parameter.repeat(operands.len()));
        instruction.replace_uses(Builder::before(module, instruction).call_named(&symbol, ty, &operands));
        instruction.erase();
    }
}
