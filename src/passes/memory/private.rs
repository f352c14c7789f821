//! Gives private memory its addresses, in the buffer that the driver allocates for all threads.
//!
//! A thread's part is the frame times the SIMD width. In it, each slot has the copies of all lanes side by side.

use xegen_macros::build;

use crate::analysis::use_counts;
use crate::ir::{Appender, Function, ImplicitArg, Op, Substitution};

/// What one work-item's slots take, in a kernel and the functions that it calls.
pub(crate) struct Frame {
    used: u64,
    /// An upper bound on `used`, which addresses depend on.
    pub bytes: u64,
}

/// Enough for any type of OpenCL C, given that there are at least 8 lanes.
const FRAME_ALIGN: u64 = 16;

impl Frame {
    pub fn of<'a>(functions: impl Iterator<Item = &'a Function>) -> Self {
        let slots = functions.flat_map(|function| &function.slots);
        let bytes = slots.fold(0u64, |sum, slot| sum.saturating_add(size(slot).next_multiple_of(FRAME_ALIGN)));
        Self { used: 0, bytes }
    }

    pub fn is_used(&self) -> bool {
        self.used > 0
    }
}

fn size(slot: &crate::ir::Slot) -> u64 {
    slot.bytes.clamp(1, 1 << 48).next_multiple_of(slot.align.max(1).into())
}

pub(in crate::passes) fn place(function: &mut Function, frame: &mut Frame) {
    if function.slots.is_empty() {
        return;
    }
    let uses = use_counts(function);
    let slots: Vec<_> =
        function.nodes.ids().filter(|&value| function[value].op == Op::Slot && uses[value] > 0).collect();
    let (base, location) = (function.implicit(ImplicitArg::PrivateBaseStateless, 0), function.location);
    let (mut prologue, mut substitution) = (Vec::new(), Substitution::default());
    let out = &mut Appender { function, body: &mut prologue, location };
    let (width, lane) = (build!(out, simd_width::<I32>()), build!(out, zext::<I32>(lane_id::<I16>())));
    let thread = build!(out, add(base, umul_wide::<I64>(thread_id::<I32>(), mul(width, { frame.bytes }))));
    for value in slots {
        let slot = out.function.slots[out.function[value].immediate as usize];
        let start = build!(out, add(thread, zext::<I64>(mul(width, { frame.used }))));
        substitution.replace(value, build!(out, add(start, zext::<I64>(mul(lane, { size(&slot) })))));
        frame.used += size(&slot).next_multiple_of(FRAME_ALIGN);
    }
    substitution.apply(function);
    let entry = function.entry();
    function[entry].body.splice(0..0, prologue);
}
