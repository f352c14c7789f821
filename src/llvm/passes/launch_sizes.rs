//! Puts the sizes that a kernel requires in place of the questions for them, so that loops over them unroll.

use crate::ir::{ImplicitArg, Intrinsic};
use crate::llvm::api::{Builder, Module};
use crate::llvm::igc;

pub(in crate::llvm) fn fold_launch_sizes(module: &Module) {
    for (function, intrinsic) in
        module.functions().into_iter().filter_map(|function| Some((function, igc::intrinsic_of(function)?)))
    {
        let implicit = intrinsic.implicit_argument().map(|(kind, _)| kind);
        let attribute = match implicit {
            Some(ImplicitArg::EnqueuedLocalSize | ImplicitArg::LocalSize) => "reqd_work_group_size",
            _ if intrinsic == Intrinsic::SimdSize => "intel_reqd_sub_group_size",
            _ => continue,
        };
        for call in function.calls() {
            let kernel = call.block().function();
            let sizes = module.function_numbers(kernel, attribute);
            // The last groups of a launch may be smaller.
            let is_known = implicit != Some(ImplicitArg::LocalSize) || kernel.has_uniform_groups();
            if is_known
                && sizes.len() == call.ty().lanes().unwrap_or(1) as usize
                && !call.ty().is_float()
                && call.ty().element_bits() > 0
            {
                let size = |axis: u32| call.ty().element().int(sizes[axis as usize].into());
                call.replace_uses(Builder::before(module, call).assemble(call.ty(), size));
                call.erase();
            }
        }
    }
}
