//! IGC's dialect of LLVM IR: its intrinsics, its metadata and its address spaces.

mod function;
mod intrinsics;
mod metadata;
mod resource;

pub(super) use function::{FunctionInfo, ImplicitParameter, function_infos, list_implicit, named_row, private_bytes};
pub(super) use intrinsics::{
    GENISA_PREFIX, call_by_name, call_fence, call_intrinsic, intrinsic_of, set_intrinsic_attributes,
};
pub(super) use metadata::{child, contents, is_from_igc, module_map, number, option, set, set_option};
pub(super) use resource::{Resource, SAMPLER_SPACE, SURFACE_SPACE};
