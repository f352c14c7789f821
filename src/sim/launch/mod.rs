//! The driver's part: memory, binding tables and the payload, all from `ze_info`.

mod arguments;
#[cfg(test)]
pub(super) mod setup;
mod threads;

use rustc_hash::FxHashMap;

use super::image::{BoundImage, Sampler};
use super::memory::{Allocation, Memory, place, window};
use super::program::Program;
use super::range::Grid;
use super::stage::Stage;
use super::{Argument, Driver, Kernel, Launch, Units};
use crate::tables::Platform;
use crate::zeinfo::{self, MemoryKind, MemoryUsage, ProgramData, Segment};

/// The binding table index that hardware reserves for local memory.
const LOCAL_MEMORY_INDEX: u32 = 254;
const MAX_BYTES_PER_THREAD: usize = 1 << 26;

pub(super) enum Surface {
    Buffer(u64),
    Image(BoundImage),
    Local,
}

/// All that the work-groups of one launch share.
pub(super) struct Dispatch<'a> {
    pub program: &'a Program,
    pub grid: Grid,
    pub memory: Memory,
    /// By whether the key is a bindless handle or a table index, and its value.
    pub surfaces: FxHashMap<(bool, u32), Surface>,
    pub samplers: FxHashMap<(bool, u32), Sampler>,
    pub local_bytes: usize,
    pub step_limit: u64,
    pub math_error: crate::sim::MathError,
    pub units: Option<&'a Units>,
    stage: Option<Stage<'a>>,
    /// The address of the structure from which functions read the launch's sizes.
    pub implicit_arguments: u64,
    printf_buffer: Option<u64>,
    assert_buffer: Option<u64>,
    platform: Platform,
    driver: Driver,
    info: &'a zeinfo::Kernel,
    /// The address of each argument in its own kind of memory.
    addresses: Vec<u64>,
    /// A thread's first registers: `r0`, the local ids and the arguments.
    payload: Vec<u8>,
    private_bytes: usize,
    scratch_bytes: usize,
}

fn dwords(values: &[u32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

fn segment_address(data: &ProgramData, segment: Segment) -> u64 {
    match segment {
        Segment::Constant | Segment::Strings => place(window::CONSTANTS, data.constants.len()),
        Segment::Global => place(window::GLOBALS, data.globals.len()),
    }
}

pub(super) fn symbol_address(data: &ProgramData, symbol: &zeinfo::DataSymbol) -> u64 {
    segment_address(data, symbol.segment) + symbol.offset
}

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
        let mut memory = Memory::default();
        let (stage, range) = Stage::of(kernel, launch.range, launch.units, &mut memory)?;
        let mut dispatch = Self {
            units: launch.units,
            stage,
            program: &kernel.program,
            grid: Grid::new(range, info, kernel.platform)?,
            memory,
            surfaces: FxHashMap::from_iter([((false, LOCAL_MEMORY_INDEX), Surface::Local)]),
            samplers: FxHashMap::default(),
            local_bytes: info.execution_env.slm_size as usize,
            step_limit: launch.step_limit,
            math_error: launch.math_error,
            implicit_arguments: 0,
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
        if dispatch.private_bytes.max(dispatch.scratch_bytes) > MAX_BYTES_PER_THREAD {
            return Err(format!("a thread needs more than {MAX_BYTES_PER_THREAD} bytes of private memory"));
        }
        relocate(data)?;
        dispatch.memory.insert(Allocation::new(
            "the program's constants".into(),
            window::CONSTANTS,
            &data.constants,
            false,
        ));
        dispatch.memory.insert(Allocation::new("the program's variables".into(), window::GLOBALS, &data.globals, true));
        dispatch.allocate_arguments(kernel, arguments)?;
        dispatch.allocate_implicit_arguments();
        dispatch.build_payload(kernel, arguments, data)?;
        dispatch.check_local_ids()?;
        Ok(dispatch)
    }

    fn simd(&self) -> usize {
        self.info.execution_env.simd_size as usize
    }

    pub fn printed(&self, data: &ProgramData) -> Vec<u8> {
        let buffer = self.printf_buffer.and_then(|address| self.memory.near(address)).map(Allocation::contents);
        render(&buffer.unwrap_or_default(), 0, data)
    }

    /// Why the kernel raised an exception, if the assert buffer says, and the messages there.
    pub fn complaint(&self, data: &ProgramData) -> Option<(&'static str, String)> {
        let buffer = self.memory.near(self.assert_buffer?)?.contents();
        let reason = match buffer[4] {
            1 => "an assertion failed",
            2 => "a work-item's stack overflowed; `-cl-xegen-stack-size=BYTES` sets its size",
            _ => return None,
        };
        Some((reason, String::from_utf8_lossy(&render(&buffer, 8, data)).into_owned()))
    }

    pub fn copy_back(&self, arguments: &mut [Argument], data: &mut ProgramData) {
        let contents = |address| self.memory.near(address).map(Allocation::contents).unwrap_or_default();
        for (argument, &address) in arguments.iter_mut().zip(&self.addresses) {
            if let Argument::Buffer(bytes) | Argument::Image(_, bytes) = argument {
                *bytes = contents(address);
            }
        }
        data.globals = contents(segment_address(data, Segment::Global));
    }
}

fn render(buffer: &[u8], header: usize, data: &ProgramData) -> Vec<u8> {
    let start = segment_address(data, Segment::Strings);
    super::printf::render(buffer, header, |address| data.constants.get(address.checked_sub(start)? as usize..))
}
