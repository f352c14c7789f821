//! What a thread starts with: where its payload arrives, its local ids, and its private memory.

use std::sync::Arc;

use zerocopy::IntoBytes;

use super::dispatch::{Dispatch, dwords};
use super::heaps;
use super::layout::{StateRegister, ThreadHeader};
use super::seat::Seat;
use super::walk::{self, Walk};
use crate::sim::machine::code::predefined;
use crate::sim::machine::device::{INDIRECT_START, SCRATCH_START};
use crate::sim::machine::memory::{INDIRECT_ADDRESS, PRIVATE_MIDDLE};
use crate::sim::machine::registers::Shadowed;
use crate::sim::machine::thread::Thread;
use crate::tables::Feature;
use crate::zeinfo::{ArgType, PayloadArgument};

const CROSS_THREAD_ALIGN: u32 = 32;

/// The payload of one work-group.
pub(super) struct GroupPayload {
    pub threads: usize,
    size: [u32; 3],
    pub(super) walk: Walk,
    pub(super) has_lost_ids: bool,
    group: [u32; 3],
    pub(super) bytes: Vec<u8>,
    indirect: Arc<Shadowed>,
}

impl Dispatch<'_> {
    fn walk(&self, size: [u32; 3]) -> Walk {
        Walk::of(self.info, self.platform, size, self.driver)
    }

    /// Where the driver writes the local ids to memory, the prolog must look for them there.
    pub(super) fn check_local_ids(&self) -> Result<(), String> {
        let loads = self.stage.is_none()
            && self.platform.has(Feature::PayloadProlog)
            && self.grid.sizes().any(|size| !matches!(self.walk(size), Walk::Hardware(_)));
        match (self.indirect_bytes(), self.prolog_offset()) {
            (written, read) if loads && written != read => Err(format!(
                "the kernel's inputs make its prolog load the local ids from byte {read}, and ze_info puts them at {written}"
            )),
            _ => Ok(()),
        }
    }

    /// Whether the driver writes a work-group's local ids where its threads do not find them.
    pub fn loses_local_ids(&self, group: [u32; 3]) -> bool {
        self.stage.is_none() && !self.walk(self.grid.size_of(group)).fits_payload(self.info, self.platform)
    }

    pub(super) fn indirect_bytes(&self) -> usize {
        heaps::indirect_bytes(self.info) as usize
    }

    /// The finalizer takes that to reach from the first input that is not inline to the end of the last.
    pub(super) fn prolog_offset(&self) -> usize {
        let inline_end = (self.position(0) as u32) + self.info.execution_env.inline_data_payload_size;
        let loaded = || self.device.program.inputs.iter().filter(|input| input.payload + input.size > inline_end);
        let extent = loaded().map(|it| it.payload).min().zip(loaded().map(|it| it.payload + it.size).max());
        extent.map_or(0, |(start, end)| (end - start).next_multiple_of(CROSS_THREAD_ALIGN) as usize)
    }

    pub(super) fn per_thread_bytes(&self) -> usize {
        let end = self
            .info
            .per_thread_payload_arguments
            .iter()
            .map(|entry| entry.offset as usize + entry.size as usize)
            .max();
        // Where hardware pushes the payload, a thread always gets a register of its own data.
        let least = usize::from(!self.platform.has(Feature::PayloadProlog));
        end.unwrap_or(least).next_multiple_of(self.device.program.grf_bytes as usize)
    }

    /// Where an offset of the cross-thread data arrives. Inline data has a register to itself.
    pub(super) fn position(&self, offset: usize) -> usize {
        if let Some(stage) = &self.stage {
            return stage.extent(self.platform, self.simd()).0 + offset;
        }
        let (grf, inline) =
            (self.device.program.grf_bytes as usize, self.info.execution_env.inline_data_payload_size as usize);
        let gap = if offset >= inline { inline.next_multiple_of(grf) - inline } else { 0 };
        grf + self.per_thread_bytes() + offset + gap
    }

    pub(super) fn patch(&self, payload: &mut [u8], entry: &PayloadArgument, bytes: &[u8]) {
        for (index, &byte) in bytes.iter().enumerate().take(entry.size as usize) {
            payload[self.position(entry.offset as usize + index)] = byte;
        }
    }

    /// The private memory of the launch's first thread straddles a multiple of 4 GiB.
    pub(super) fn private_origin(&self) -> u64 {
        let (first, bytes) = (Seat::of(self.platform, [0; 3], 0).number, self.private_bytes as u64);
        PRIVATE_MIDDLE - (u64::from(first) * bytes + bytes / 2).next_multiple_of(128)
    }

    pub fn group_payload(&self, group: [u32; 3]) -> GroupPayload {
        let size = self.grid.size_of(group);
        let mut bytes = self.payload.clone();
        for entry in self.patched_entries().filter(|entry| entry.arg_type == ArgType::LocalSize) {
            self.patch(&mut bytes, entry, &dwords(&size));
        }
        let threads = (size.iter().product::<u32>() as usize).div_ceil(self.simd());
        let (walk, has_lost_ids, mut indirect) = (self.walk(size), self.loses_local_ids(group), Arc::default());
        let is_reached = self.device.program.general_registers.is_some() || self.platform.indirect_pointer_byte() > 0;
        if is_reached && self.platform.has(Feature::PayloadProlog) {
            let (each, is_written) = (self.per_thread_bytes(), !has_lost_ids && !matches!(walk, Walk::Hardware(_)));
            let mut ids = vec![0; if is_written { threads * each } else { 0 }];
            ids.chunks_mut(each.max(1))
                .enumerate()
                .for_each(|(index, rows)| self.write_local_ids(walk, size, index, rows));
            indirect = Arc::new(self.indirect_data(&bytes, &ids, threads));
        }
        GroupPayload { threads, size, walk, has_lost_ids, group, bytes, indirect }
    }

    fn write_local_ids(&self, walk: Walk, size: [u32; 3], thread: usize, data: &mut [u8]) {
        for entry in &self.info.per_thread_payload_arguments {
            let rows = &mut data[entry.offset as usize..][..entry.size as usize];
            let row =
                if entry.arg_type == ArgType::PackedLocalIds { 2 } else { walk::row_bytes(self.info, self.platform) };
            walk.write(size, (thread * self.simd()) as u32, self.simd(), row, rows);
        }
    }

    /// What the hardware leaves in the general registers, which start at `first`, and where it starts the thread.
    fn push_payload(&self, thread: &mut Thread, payload: &GroupPayload, first: usize) {
        let (grf, env, program) =
            (self.device.program.grf_bytes as usize, &self.info.execution_env, self.device.program);
        let (ids, inline) =
            (grf..self.position(0), self.position(0)..self.position(0) + env.inline_data_payload_size as usize);
        let room = env.grf_count as usize * grf;
        let mut push = |at: usize, from: std::ops::Range<usize>| {
            let end = from.end.min(payload.bytes.len()).min(room);
            thread.registers.define(first + at, payload.bytes.get(from.start..end).unwrap_or_default());
        };
        push(0, 0..grf);
        let mut start = 0;
        match payload.walk {
            _ if !self.platform.has(Feature::PayloadProlog) => {
                push(ids.end, ids.end..usize::MAX);
                push(grf, if payload.has_lost_ids { 0..0 } else { ids });
            }
            Walk::Hardware(_) => {
                push(grf, ids.start..inline.end);
                start = env.offset_to_skip_per_thread_data_load;
            }
            _ => push(grf, inline),
        }
        thread.next = program.addresses.partition_point(|&address| address < program.addresses[0] + start);
        *thread.clock = Default::default();
    }

    pub fn start_thread(&self, thread: &mut Thread, payload: &mut GroupPayload, index: usize) {
        let (simd, grf) = (self.simd(), self.device.program.grf_bytes as usize);
        let first_item = (index * simd) as u32;
        let items = (payload.size.iter().product::<u32>() - first_item).min(simd as u32);
        let mask = u32::MAX >> (32 - items);
        let [group_x, group_y, group_z] = payload.group.map(Into::into);
        let (number, threads_in_group) = (index as u8, payload.threads as u8);
        let (seat, first_register) =
            (Seat::of(self.platform, payload.group, index), self.device.program.general_registers);
        let mut header =
            ThreadHeader { group_x, group_y, group_z, thread: number, threads_in_group, ..Default::default() };
        if first_register.is_some() {
            (header.indirect_data, header.binding_table) = (INDIRECT_START.into(), u32::from(number).into());
            header.scratch = (SCRATCH_START | (seat.number % 1024)).into();
        }
        payload.bytes[..size_of::<ThreadHeader>()].copy_from_slice(header.as_bytes());
        if let at @ 1.. = self.platform.indirect_pointer_byte() as usize {
            payload.bytes[at..][..size_of::<u64>()].copy_from_slice(&INDIRECT_ADDRESS.to_le_bytes());
        }
        self.write_local_ids(payload.walk, payload.size, index, &mut payload.bytes[grf..]);
        if let Some(stage) = &self.stage {
            stage.fill(&mut payload.bytes, self.platform, simd, payload.group[0], index);
        }
        let registers = &mut thread.registers;
        registers.reset(self.device.program.routines[0].frame_bytes as usize, true);
        registers.define(predefined::R0 as usize, &payload.bytes[..grf]);
        registers.define(predefined::CR0 as usize, &[0; (predefined::SP - predefined::CR0) as usize]);
        registers
            .define(predefined::TIMESTAMP as usize, &[0; (predefined::ARGUMENTS - predefined::TIMESTAMP) as usize]);
        registers.define(predefined::SCRATCH_POINTER as usize, &self.scratch_pointer().to_le_bytes());
        let state = StateRegister {
            seat: seat.sr0.into(),
            dispatch_mask: mask.into(),
            vector_mask: mask.into(),
            ..Default::default()
        };
        registers.define(predefined::SR0 as usize, state.as_bytes());
        for (offset, value) in [(predefined::MSG0, seat.msg0), (predefined::HW_ID, seat.number)] {
            registers.set(offset as usize, 4, value.into(), 0);
        }
        let lost = if payload.has_lost_ids { grf..grf + self.per_thread_bytes() } else { 0..0 };
        for input in self.device.program.inputs.iter().filter(|input| !lost.contains(&(input.payload as usize))) {
            registers.define(input.variable as usize, &payload.bytes[input.payload as usize..][..input.size as usize]);
        }
        thread.private.reset(self.private_bytes, true);
        thread.private_base = self.private_origin() + u64::from(seat.number) * self.private_bytes as u64;
        thread.scratch.reset(self.scratch_bytes, true);
        thread.indirect = payload.indirect.clone();
        thread.start(index, mask);
        if let Some(first) = first_register {
            self.push_payload(thread, payload, first as usize);
        }
    }
}
