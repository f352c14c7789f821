//! The names and attributes of GenISA intrinsics in LLVM IR.

use crate::ir::{Intrinsic, Op};
use crate::llvm::api::{Builder, Module, Ty, Val};
use crate::llvm::names::{SAMPLER_INITIALIZER, by_prefix};
use crate::tables::{Effect, Mark};

pub(in crate::llvm) const GENISA_PREFIX: &str = "llvm.genx.GenISA.";

/// A symbol has dots where the intrinsic's name has underscores, and then names types.
pub(in crate::llvm) fn intrinsic_of(function: Val) -> Option<Intrinsic> {
    by_prefix(function.name().strip_prefix(GENISA_PREFIX)?, |prefix| Intrinsic::from_name(&prefix.replace('.', "_")))
}

pub(in crate::llvm) fn call_intrinsic(build: &Builder, intrinsic: Intrinsic, result: Ty, operands: &[Val]) -> Val {
    call_by_name(build, intrinsic.signature().name, result, operands)
}

pub(in crate::llvm) fn call_by_name(build: &Builder, name: &str, result: Ty, operands: &[Val]) -> Val {
    let mut types = vec![result];
    types.extend(operands.iter().map(|operand| operand.ty()));
    // The result and the first operand of each other type that can differ between calls.
    let is_overloaded = |&(position, ty): &(usize, &Ty)| {
        *ty != build.module.void()
            && !types[..position].contains(ty)
            && (position == 0 || *ty != build.module.int(32) && ty.element_bits() != 1)
    };
    let suffixes: String =
        types.iter().enumerate().filter(is_overloaded).map(|(_, ty)| format!(".{}", ty.suffix())).collect();
    build.call_named(&format!("{GENISA_PREFIX}{}{suffixes}", name.replace('_', ".")), result, operands)
}

/// Orders local memory within the work-group, or global memory within the device.
pub(in crate::llvm) fn call_fence(build: &Builder, is_global: bool, invalidates: bool, evicts: bool) {
    const DEVICE_SCOPE: u32 = 3;
    // Commit; four flushes; global; invalidate and evict the first-level cache.
    let mut operands =
        [true, false, false, false, false, is_global, invalidates, evicts].map(|flag| build.bool(flag)).to_vec();
    operands.push(build.i32(u32::from(is_global) * DEVICE_SCOPE));
    call_intrinsic(build, Intrinsic::Memoryfence, build.module.void(), &operands);
}

/// Tells LLVM what the definitions say of each intrinsic.
pub(in crate::llvm) fn set_intrinsic_attributes(module: &Module) {
    // LLVM's `memory` attribute has a bit for reading and one for writing each kind of memory.
    const READS_ALL: u64 = 0x555;
    const OWN_STATE_ONLY: u64 = 0b1100;
    for function in module.functions().into_iter().filter(|function| function.is_declaration()) {
        let (effect, is_convergent) = match intrinsic_of(function).map(Op::Intrinsic) {
            Some(op) => (op.effect(), op.is(Mark::Convergent)),
            None if function.name().starts_with("llvm.xegen.") || function.name() == SAMPLER_INITIALIZER => {
                (Effect::Pure, false)
            }
            None => continue,
        };
        function.add_attribute("nounwind", 0);
        match (effect, is_convergent) {
            (Effect::Pure, false) => {
                function.remove_attribute("convergent");
                function.calls().into_iter().for_each(|call| call.remove_call_attribute("convergent"));
                function.add_attribute("memory", 0);
                function.add_attribute("speculatable", 0);
            }
            // Which lanes take part is hidden state: two like calls under different branches differ.
            (Effect::Pure, true) => function.add_attribute("memory", OWN_STATE_ONLY),
            (Effect::Reads, false) => function.add_attribute("memory", READS_ALL),
            _ => {}
        }
        if effect != Effect::Writes {
            function.add_attribute("willreturn", 0);
        }
        if is_convergent {
            function.add_attribute("convergent", 0);
        }
    }
}
