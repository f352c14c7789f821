//! What the driver sets up only for machine code: the scratch surfaces, the indirect data, and its own symbols.

use super::dispatch::Dispatch;
use super::layout::ImplicitArguments;
use crate::sim::machine::device::{SCRATCH_START, Surface};
use crate::sim::machine::registers::Shadowed;
use crate::zeinfo::{self, MemoryKind};

/// The places in the binding table that stand for no surface.
const GENERAL_INDICES: [u32; 2] = [253, 255];
/// The bits of `r0.5` that name the scratch surface lie so much higher than in an extended descriptor.
const SCRATCH_SHIFT: u32 = 4;
const SURFACE_STATE_BYTES: u32 = 64;
const CROSS_THREAD_ALIGN: u32 = 32;
/// A prolog loads whole registers, and may read so far past the data.
const OVER_READ_BYTES: usize = 256;

/// The cross-thread data that is not inline. The local ids follow it.
pub(super) fn indirect_bytes(kernel: &zeinfo::Kernel) -> u32 {
    let end = kernel.payload_arguments.iter().map(|entry| entry.offset + entry.size).max().unwrap_or(0);
    end.next_multiple_of(CROSS_THREAD_ALIGN).saturating_sub(kernel.execution_env.inline_data_payload_size)
}

/// The room for the implicit arguments, before the cross-thread data.
fn implicit_bytes(kernel: &zeinfo::Kernel) -> u32 {
    let env = &kernel.execution_env;
    if env.has_stack_calls || env.require_iab { size_of::<ImplicitArguments>().next_multiple_of(64) as u32 } else { 0 }
}

/// The value that the driver gives a symbol which no binary defines.
pub(crate) fn driver_symbol(name: &str, kernel: &zeinfo::Kernel) -> Option<u64> {
    match name {
        "__INTEL_PATCH_CROSS_THREAD_OFFSET_OFF_R0" => Some(implicit_bytes(kernel).into()),
        "__INTEL_PER_THREAD_OFF" => Some(indirect_bytes(kernel).into()),
        _ => None,
    }
}

impl Dispatch<'_> {
    pub(super) fn scratch_pointer(&self) -> u64 {
        self.device.handle(SCRATCH_START >> SCRATCH_SHIFT)
    }

    pub(super) fn bind_heaps(&mut self) {
        self.device.surfaces.extend(GENERAL_INDICES.map(|index| ((false, index), Surface::General)));
        self.scratch_bytes = 0;
        for slot in 0..2 {
            let buffers = self.info.per_thread_memory_buffers.iter();
            let buffers = buffers.filter(|buffer| buffer.kind == MemoryKind::Scratch && buffer.slot == slot);
            let size =
                buffers.map(|buffer| buffer.size as usize * if buffer.is_simt_thread { self.simd() } else { 1 }).sum();
            let handle = (SCRATCH_START >> SCRATCH_SHIFT) + slot * SURFACE_STATE_BYTES;
            self.device.surfaces.insert((true, handle), Surface::Scratch { start: self.scratch_bytes, size });
            self.scratch_bytes += size;
        }
    }

    /// `payload` has the cross-thread data. Without `local_ids`, their room is never written.
    pub(super) fn indirect_data(&self, payload: &[u8], local_ids: &[u8], threads: usize) -> Shadowed {
        let (start, inline) = (implicit_bytes(self.info) as usize, self.info.execution_env.inline_data_payload_size);
        let (mut data, size) = (Shadowed::default(), indirect_bytes(self.info) as usize);
        data.reset(start + size + threads * self.per_thread_bytes() + OVER_READ_BYTES, true);
        if let Some(structure) = self.device.memory.near(self.device.implicit_arguments).filter(|_| start > 0) {
            data.define(0, &structure.contents());
        }
        let cross_thread = payload.get(self.position(inline as usize)..).unwrap_or_default();
        data.define(start, &cross_thread[..size.min(cross_thread.len())]);
        data.define(start + size, local_ids);
        data
    }
}
