//! Sets a launch up, step by step.

use rustc_hash::FxHashMap;

use super::dispatch::{Dispatch, segment_address};
use super::range::Grid;
use super::request::{Argument, Kernel, Launch};
use super::stage::Stage;
use crate::sim::machine::device::{Device, Local, Surface};
use crate::sim::machine::image::BoundImage;
use crate::sim::machine::memory::{Allocation, Memory, window};
use crate::sim::machine::storage::Storage;
use crate::tables::Feature;
use crate::zeinfo::{MemoryKind, MemoryUsage, ProgramData, Segment};

/// The binding table index that hardware reserves for local memory.
const LOCAL_MEMORY_INDEX: u32 = 254;
/// Not 0, so that code which loses the upper half of an address finds no state.
const STATE_HEAP: u32 = 0x7f3a;
const MAX_BYTES_PER_THREAD: usize = 1 << 26;

/// Applies the relocations, once: a kernel may change those pointers for the next launch.
fn relocate(data: &mut ProgramData) -> Result<(), String> {
    for relocation in std::mem::take(&mut data.relocations) {
        let address = segment_address(data, relocation.target).wrapping_add(relocation.addend);
        let bytes = if relocation.segment == Segment::Constant { &mut data.constants } else { &mut data.globals };
        let pointer = bytes.get_mut(relocation.offset as usize..).and_then(|rest| rest.first_chunk_mut());
        *pointer.ok_or("a relocation lies outside the program's data")? = address.to_le_bytes();
    }
    Ok(())
}

impl<'a> Dispatch<'a> {
    pub fn new(
        kernel: &'a Kernel,
        launch: &Launch<'a>,
        arguments: &[Argument],
        data: &mut ProgramData,
    ) -> Result<Self, String> {
        let info = &kernel.info;
        let simd = info.execution_env.simd_size as usize;
        if !matches!(simd, 1 | 8 | 16 | 32) {
            return Err(format!("ze_info gives the SIMD size {simd}"));
        }
        let per_thread = |kind: MemoryKind| -> usize {
            let buffers = info.per_thread_memory_buffers.iter();
            let buffers = buffers.filter(|buffer| buffer.kind == kind && buffer.usage != MemoryUsage::SpillFillSpace);
            buffers.map(|buffer| buffer.size as usize * if buffer.is_simt_thread { simd } else { 1 }).sum()
        };
        let mut memory = Memory::sharing(launch.shared);
        let (stage, range) = Stage::of(kernel, launch.range, launch.units, &mut memory)?;
        let device = Device {
            program: &kernel.program,
            memory,
            surfaces: FxHashMap::from_iter([((false, LOCAL_MEMORY_INDEX), Surface::Local)]),
            samplers: FxHashMap::default(),
            counters: Default::default(),
            state_heap: kernel.platform.has(Feature::AddressedStates).then_some(STATE_HEAP),
            implicit_arguments: 0,
            fuses: kernel.platform.has(Feature::FusedEu) && !info.execution_env.require_disable_eufusion,
            sticks: kernel.platform.has(Feature::WaNoMask),
            simd: simd as u8,
            math_error: launch.math_error,
            units: launch.units,
            stand_in: None,
            keeps_going: launch.keeps_going,
            profiles: launch.profiles,
            races: None,
            checks: kernel.clues.checks.as_deref(),
            unset: None,
            locals: kernel
                .clues
                .locals
                .iter()
                .cloned()
                .map(|(name, bytes)| Local { name, bytes, argument: None })
                .collect(),
        };
        let mut dispatch = Self {
            device,
            stage,
            grid: Grid::new(range, info, kernel.platform)?,
            local_bytes: info.execution_env.slm_size as usize,
            step_limit: launch.step_limit,
            observer: launch.observer,
            printf_buffer: None,
            assert_buffer: None,
            platform: kernel.platform,
            driver: launch.driver,
            info,
            addresses: Vec::new(),
            payload: Vec::new(),
            private_bytes: per_thread(MemoryKind::Global)
                .max(info.execution_env.private_size as usize * usize::from(info.execution_env.has_stack_calls)),
            scratch_bytes: per_thread(MemoryKind::Scratch),
        };
        if kernel.program.general_registers.is_some() || dispatch.device.state_heap.is_some() {
            dispatch.bind_heaps();
        }
        if dispatch.private_bytes.max(dispatch.scratch_bytes) > MAX_BYTES_PER_THREAD {
            return Err(format!("a thread needs more than {MAX_BYTES_PER_THREAD} bytes of private memory"));
        }
        relocate(data)?;
        dispatch.device.memory.insert(Allocation::new(
            "the program's constants".into(),
            window::CONSTANTS,
            Storage::holding(&data.constants),
            false,
        ));
        dispatch.device.memory.insert(Allocation::new(
            "the program's variables".into(),
            window::GLOBALS,
            Storage::holding(&data.globals),
            true,
        ));
        dispatch.allocate_arguments(kernel, arguments)?;
        if let Some((argument, start)) = launch.units.and_then(|units| units.stand_in) {
            dispatch.device.stand_in = Some(BoundImage::stand_in(dispatch.addresses[argument] + start));
        }
        dispatch.allocate_implicit_arguments();
        dispatch.build_payload(kernel, arguments, data)?;
        if kernel.program.general_registers.is_none() {
            dispatch.check_local_ids()?;
        }
        Ok(dispatch)
    }
}
