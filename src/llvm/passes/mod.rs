//! Passes that rewrite LLVM IR. All but `generic_pointers`, `launch_sizes`, `saturation` and `variables` are IGC's.

mod breakdown;
mod generic_pointers;
mod launch_sizes;
mod named_barriers;
mod ray_tracing;
mod saturation;
mod variables;

pub(super) use breakdown::break_down_intrinsics;
pub(super) use generic_pointers::{has_generic_pointers, root_generic_pointers};
pub(super) use launch_sizes::fold_launch_sizes;
pub(super) use named_barriers::{resolve_named_barriers, uses_named_barriers};
pub(super) use ray_tracing::pass_ray_tracing_arguments;
pub(super) use saturation::resolve_saturation;
pub(super) use variables::{hold_variables, release_variables, simplify_declarations};
