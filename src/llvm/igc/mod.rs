//! IGC's dialect of LLVM IR: its intrinsics, its metadata and its address spaces.

mod intrinsics;
mod metadata;

pub(super) use intrinsics::{GENISA_PREFIX, call_intrinsic, intrinsic_of, set_intrinsic_attributes};
pub(super) use metadata::{is_emitter_input, option, set_option};

/// The address spaces of bindless images and samplers.
pub(super) const SURFACE_SPACE: u32 = 393468;
pub(super) const SAMPLER_SPACE: u32 = 655612;
