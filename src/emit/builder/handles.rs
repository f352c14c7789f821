//! What a kernel's handles of images and samplers are, and which of them the state variables hold.

use super::Arg;
use crate::ir::Kernel;
use crate::visa::VarId;

/// A message's descriptor can number this many samplers.
pub(super) const NEAR_SAMPLERS: u32 = 16;

#[derive(Clone, Copy, Default)]
pub(in crate::emit) struct Handles {
    /// Offsets of states, and not places in tables.
    pub are_bindless: bool,
    pub(super) has_far_samplers: bool,
}

impl Handles {
    pub fn of(kernel: &Kernel) -> Self {
        let has_far_samplers = !kernel.is_bindless && kernel.sampler_count() > NEAR_SAMPLERS;
        Self { are_bindless: kernel.is_bindless, has_far_samplers }
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Binding {
    pub var: Option<VarId>,
    /// The handle that it was given last, and how many instructions there were when it was known to hold it.
    pub held: Option<(Arg, usize)>,
}
