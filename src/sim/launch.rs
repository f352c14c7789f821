//! The driver's part: memory, binding tables and the payload, all from `ze_info`.

use rustc_hash::FxHashMap;

use super::image::{BoundImage, Sampler};
use super::memory::{Allocation, MAX_ALLOCATION, Memory, PRIVATE_MIDDLE, place, window};
use super::program::{Program, predefined};
use super::range::Grid;
use super::seat::Seat;
use super::stage::{self, Stage};
use super::thread::Thread;
use super::walk::{self, Walk};
use super::{Argument, Driver, Kernel, Launch, Units};
use crate::tables::{Feature, Platform};
use crate::zeinfo::{self, AddrMode, AddrSpace, ArgType, FilterMode, PayloadArgument, SamplerAddrMode};
use crate::zeinfo::{MemoryKind, MemoryUsage, ProgramData, Segment};

/// The binding table index that hardware reserves for local memory.
const LOCAL_MEMORY_INDEX: u32 = 254;
const CROSS_THREAD_ALIGN: u32 = 32;
const MAX_PAYLOAD_BYTES: usize = 1 << 16;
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

/// The payload of one work-group.
pub(super) struct GroupPayload {
    pub threads: usize,
    size: [u32; 3],
    walk: Walk,
    has_lost_ids: bool,
    group: [u32; 3],
    bytes: Vec<u8>,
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

    fn allocate_arguments(&mut self, kernel: &Kernel, arguments: &[Argument]) -> Result<(), String> {
        if !kernel.parameters.is_empty() && arguments.len() != kernel.parameters.len() {
            return Err(format!(
                "the kernel has {} arguments, and {} are given",
                kernel.parameters.len(),
                arguments.len()
            ));
        }
        let (limit, env) = (self.platform.max_local_bytes() as usize, &self.info.execution_env);
        // Unless the driver is asked to add the kernel's own local memory, the code must.
        let (mut end, uncounted) = if env.slm_alloc_mode == 1 { (self.local_bytes, 0) } else { (0, self.local_bytes) };
        let mut is_first = true;
        for (index, argument) in arguments.iter().enumerate() {
            let name = kernel.argument_name(index);
            let mut entries = self.info.payload_arguments.iter().filter(|entry| entry.arg_index == Some(index as u32));
            let address = match (argument, entries.find(|entry| entry.addrmode == Some(AddrMode::Slm))) {
                (Argument::Null(size), Some(entry)) => {
                    let align = if std::mem::take(&mut is_first) { 1 } else { entry.slm_alignment.max(1) };
                    let start = end.next_multiple_of(align as usize);
                    end = start.saturating_add(*size);
                    self.local_bytes = end.saturating_add(uncounted);
                    start as u64
                }
                (_, Some(_)) => return Err(format!("{name} points to local memory, so it takes only a size")),
                (Argument::Buffer(bytes) | Argument::Image(_, bytes), _) if bytes.len() > MAX_ALLOCATION => {
                    return Err(format!("{name} has more than {MAX_ALLOCATION} bytes"));
                }
                (Argument::Image(layout, bytes), _) if layout.bytes() == 0 || layout.bytes() > bytes.len() => {
                    return Err(format!(
                        "{name} needs {} bytes for its size and format, and has {}",
                        layout.bytes(),
                        bytes.len()
                    ));
                }
                (Argument::Buffer(bytes) | Argument::Image(_, bytes), _) => {
                    self.memory.allocate(name, bytes, kernel.triple_of(index))
                }
                _ => 0,
            };
            if self.local_bytes > limit {
                break;
            }
            self.addresses.push(address);
        }
        if self.local_bytes > limit {
            return Err(format!(
                "{} bytes of local memory are needed, and the platform has {}",
                self.local_bytes, limit
            ));
        }
        Ok(())
    }

    fn simd(&self) -> usize {
        self.info.execution_env.simd_size as usize
    }

    fn walk(&self, size: [u32; 3]) -> Walk {
        Walk::of(self.info, self.platform, size, self.driver)
    }

    /// Where the driver writes the local ids to memory, the prolog must look for them there.
    fn check_local_ids(&self) -> Result<(), String> {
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

    /// The cross-thread data that is not inline. The local ids follow it.
    fn indirect_bytes(&self) -> usize {
        let end = self.info.payload_arguments.iter().map(|entry| entry.offset + entry.size).max().unwrap_or(0);
        end.next_multiple_of(CROSS_THREAD_ALIGN).saturating_sub(self.info.execution_env.inline_data_payload_size)
            as usize
    }

    /// The finalizer takes that to reach from the first input that is not inline to the end of the last.
    fn prolog_offset(&self) -> usize {
        let inline_end = (self.position(0) as u32) + self.info.execution_env.inline_data_payload_size;
        let loaded = || self.program.inputs.iter().filter(|input| input.payload + input.size > inline_end);
        let extent = loaded().map(|it| it.payload).min().zip(loaded().map(|it| it.payload + it.size).max());
        extent.map_or(0, |(start, end)| (end - start).next_multiple_of(CROSS_THREAD_ALIGN) as usize)
    }

    /// The structure that the driver passes to kernels with stack calls, and its table of local ids.
    fn allocate_implicit_arguments(&mut self) {
        let (grid, simd) = (&self.grid, self.simd());
        let row = (2 * simd).max(32);
        // This table never has tiles.
        let walk = Walk::of(self.info, self.platform, grid.local, Driver::LevelZero);
        let mut table = vec![0; grid.local.iter().product::<u32>().div_ceil(simd as u32) as usize * 3 * row];
        for (thread, rows) in table.chunks_mut(3 * row).enumerate() {
            walk.write(grid.local, (thread * simd) as u32, simd, row, rows);
        }
        let table = self.memory.allocate("the table of local ids".into(), &table, None);
        let qwords = |values: [u32; 3]| values.map(|value| u64::from(value).to_le_bytes()).concat();
        let mut bytes = [
            vec![0, 0, grid.dimensions as u8, simd as u8],
            dwords(&grid.local),
            qwords(grid.global),
            vec![0; 8],
            qwords(grid.offset),
            table.to_le_bytes().into(),
            dwords(&grid.groups),
            vec![0; 20],
        ]
        .concat();
        bytes[0] = bytes.len() as u8;
        self.implicit_arguments = self.memory.allocate("the implicit arguments".into(), &bytes, None);
    }

    fn per_thread_bytes(&self) -> usize {
        let end = self
            .info
            .per_thread_payload_arguments
            .iter()
            .map(|entry| entry.offset as usize + entry.size as usize)
            .max();
        // Where hardware pushes the payload, a thread always gets a register of its own data.
        let least = usize::from(!self.platform.has(Feature::PayloadProlog));
        end.unwrap_or(least).next_multiple_of(self.program.grf_bytes as usize)
    }

    /// Where an offset of the cross-thread data arrives. Inline data has a register to itself.
    fn position(&self, offset: usize) -> usize {
        if let Some(stage) = &self.stage {
            return stage.extent(self.platform, self.simd()).0 + offset;
        }
        let (grf, inline) =
            (self.program.grf_bytes as usize, self.info.execution_env.inline_data_payload_size as usize);
        let gap = if offset >= inline { inline.next_multiple_of(grf) - inline } else { 0 };
        grf + self.per_thread_bytes() + offset + gap
    }

    fn patch(&self, payload: &mut [u8], entry: &PayloadArgument, bytes: &[u8]) {
        for (index, &byte) in bytes.iter().enumerate().take(entry.size as usize) {
            payload[self.position(entry.offset as usize + index)] = byte;
        }
    }

    fn build_payload(&mut self, kernel: &Kernel, arguments: &[Argument], data: &ProgramData) -> Result<(), String> {
        let info = self.info;
        let end = info.payload_arguments.iter().map(|entry| entry.offset as usize + entry.size as usize).max();
        let size = self.position(end.unwrap_or(0)).next_multiple_of(self.program.grf_bytes as usize);
        let size = self.stage.as_ref().map_or(size, |stage| size.max(stage.extent(self.platform, self.simd()).1));
        if size > MAX_PAYLOAD_BYTES
            || self.program.inputs.iter().any(|input| (input.payload + input.size) as usize > size)
        {
            return Err("the kernel's inputs and its ze_info disagree on the size of the payload".into());
        }
        let mut payload = vec![0; size];
        for inline in &info.inline_samplers {
            self.samplers.insert((false, inline.sampler_index), Sampler::from(inline));
        }
        for entry in &info.payload_arguments {
            let bytes = match entry.arg_index {
                Some(index) => {
                    let name = kernel.argument_name(index as usize);
                    let argument = arguments.get(index as usize).ok_or_else(|| format!("{name} is not given"))?;
                    self.explicit(entry, index, argument).map_err(|expected| format!("{name} must be {expected}"))?
                }
                None => self.implicit(entry, data)?,
            };
            self.patch(&mut payload, entry, &bytes);
        }
        self.payload = payload;
        Ok(())
    }

    fn bindless_handle(&self) -> u32 {
        ((self.surfaces.len() + self.samplers.len() + 1) << 12) as u32
    }

    /// Makes a surface reachable in the ways that `entry` asks for, and returns what goes in the payload.
    fn bind(&mut self, entry: &PayloadArgument, address: u64, surface: impl Fn() -> Surface) -> Vec<u8> {
        let table = &self.info.binding_table_indices;
        let slots = table.iter().filter(|slot| Some(slot.arg_index) == entry.arg_index).map(|slot| slot.bti_value);
        for index in slots.chain(entry.bti_value) {
            self.surfaces.insert((false, index), surface());
        }
        if entry.addrmode != Some(AddrMode::Bindless) {
            return address.to_le_bytes().into();
        }
        let handle = self.bindless_handle();
        self.surfaces.insert((true, handle), surface());
        dwords(&[handle, 0])
    }

    fn bind_sampler(&mut self, entry: &PayloadArgument, sampler: Sampler) -> Vec<u8> {
        let bindless = entry.addrmode == Some(AddrMode::Bindless);
        let key = if bindless { self.bindless_handle() } else { entry.sampler_index.unwrap_or(0) };
        self.samplers.insert((bindless, key), sampler);
        dwords(&[key, 0])
    }

    /// The error is the kind of argument that the entry needs.
    fn explicit(&mut self, entry: &PayloadArgument, index: u32, argument: &Argument) -> Result<Vec<u8>, String> {
        use ArgType::*;
        let address = self.addresses[index as usize];
        match (entry.arg_type, entry.addrspace, argument) {
            (ArgByvalue, _, _) => {
                let start = entry.source_offset.unwrap_or(0) as usize;
                match argument {
                    Argument::Value(bytes) if start + entry.size as usize <= bytes.len() => Ok(bytes[start..].into()),
                    _ => Err(format!("a value of at least {} bytes", start + entry.size as usize)),
                }
            }
            (ArgBypointer, Some(AddrSpace::Sampler), Argument::Sampler(sampler)) => {
                Ok(self.bind_sampler(entry, *sampler))
            }
            (SamplerAddress | SamplerNormalized | SamplerSnapWa, _, Argument::Sampler(sampler)) => {
                Ok(dwords(&[sampler.property(entry.arg_type)]))
            }
            (SamplerAddress | SamplerNormalized | SamplerSnapWa, ..) | (_, Some(AddrSpace::Sampler), _) => {
                Err("a sampler".into())
            }
            (ArgBypointer, Some(AddrSpace::Image), Argument::Image(layout, _)) => {
                Ok(self.bind(entry, address, || Surface::Image(BoundImage::new(*layout, address, entry.image_type))))
            }
            (_, Some(AddrSpace::Image), _) => Err("an image".into()),
            (ArgBypointer | BufferAddress, _, Argument::Buffer(_) | Argument::Null(_)) => {
                Ok(self.bind(entry, address, || Surface::Buffer(address)))
            }
            (BufferOffset, _, Argument::Buffer(_) | Argument::Null(_)) => Ok(Vec::new()),
            (BufferSize, ..) => Ok(argument.contents().map_or(0, |bytes| bytes.len() as u64).to_le_bytes().into()),
            (ArgBypointer | BufferAddress | BufferOffset, ..) => Err("a buffer".into()),
            (property, _, Argument::Image(layout, _)) => {
                let image_type = self
                    .info
                    .payload_arguments
                    .iter()
                    .filter(|other| other.arg_index == entry.arg_index)
                    .find_map(|other| other.image_type);
                let [width, height, depth] = layout.size;
                let value = match property {
                    ImageWidth => width,
                    ImageHeight => height,
                    ImageDepth => depth,
                    ImageArraySize if image_type == Some(zeinfo::ImageType::Image1dArray) => height,
                    ImageArraySize => depth,
                    ImageChannelOrder => layout.order as u32,
                    ImageChannelDataType => layout.channel_type as u32,
                    FlatImageBaseoffset => return Ok(address.to_le_bytes().into()),
                    FlatImageWidth | FlatImagePitch => width * layout.texel_bytes() - 1,
                    FlatImageHeight => height - 1,
                    _ => 0,
                };
                Ok(dwords(&[value]))
            }
            _ => Err("an image".into()),
        }
    }

    fn implicit(&mut self, entry: &PayloadArgument, data: &ProgramData) -> Result<Vec<u8>, String> {
        Ok(match entry.arg_type {
            ArgType::LocalSize | ArgType::EnqueuedLocalSize => dwords(&self.grid.local),
            ArgType::GlobalSize => dwords(&self.grid.global),
            ArgType::GroupCount => dwords(&self.grid.groups),
            ArgType::GlobalIdOffset => dwords(&self.grid.offset),
            ArgType::WorkDimensions => dwords(&[self.grid.dimensions]),
            ArgType::PrivateBaseStateless => self.private_origin().to_le_bytes().into(),
            ArgType::ImplicitArgBuffer => self.implicit_arguments.to_le_bytes().into(),
            ArgType::ConstBase | ArgType::GlobalBase => {
                let segment = if entry.arg_type == ArgType::ConstBase { Segment::Constant } else { Segment::Global };
                let address = segment_address(data, segment);
                self.bind(entry, address, || Surface::Buffer(address))
            }
            ArgType::InlineSampler => {
                let inline =
                    self.info.inline_samplers.iter().find(|inline| Some(inline.sampler_index) == entry.sampler_index);
                self.bind_sampler(entry, inline.ok_or("ze_info does not describe an inline sampler")?.into())
            }
            ArgType::PrintfBuffer => {
                let mut buffer = vec![0; PRINTF_BUFFER_BYTES];
                // The first dword is the offset of the next record.
                buffer[0] = 4;
                self.printf_buffer
                    .insert(self.memory.allocate("the printf buffer".into(), &buffer, None))
                    .to_le_bytes()
                    .into()
            }
            ArgType::AssertBuffer => {
                // Its size, why the kernel stopped, and the offset of the next record.
                let mut buffer = dwords(&[ASSERT_BUFFER_BYTES, 0, 12]);
                buffer.resize(ASSERT_BUFFER_BYTES as usize, 0);
                let address = self.memory.allocate("the assert buffer".into(), &buffer, None);
                self.assert_buffer.insert(address).to_le_bytes().into()
            }
            ArgType::SyncBuffer => {
                self.memory.allocate(format!("the {}", entry.arg_type), &[0; 4096], None).to_le_bytes().into()
            }
            ArgType::RtGlobalBuffer => {
                let units = self.units.ok_or("the ray tracing globals exist only under `xegen run --messages`")?;
                stage::ray_pointers(units, &mut self.memory)[0].to_le_bytes().into()
            }
            other => return Err(format!("the simulator cannot provide the implicit argument {other}")),
        })
    }

    /// The private memory of the launch's first thread straddles a multiple of 4 GiB.
    fn private_origin(&self) -> u64 {
        let (first, bytes) = (Seat::of(self.platform, [0; 3], 0).number, self.private_bytes as u64);
        PRIVATE_MIDDLE - (u64::from(first) * bytes + bytes / 2).next_multiple_of(128)
    }

    pub fn group_payload(&self, group: [u32; 3]) -> GroupPayload {
        let size = self.grid.size_of(group);
        let mut bytes = self.payload.clone();
        for entry in self.info.payload_arguments.iter().filter(|entry| entry.arg_type == ArgType::LocalSize) {
            self.patch(&mut bytes, entry, &dwords(&size));
        }
        let threads = (size.iter().product::<u32>() as usize).div_ceil(self.simd());
        bytes[..32].copy_from_slice(&dwords(&[0, group[0], (threads as u32) << 24, 0, 0, 0, group[1], group[2]]));
        GroupPayload { threads, size, walk: self.walk(size), has_lost_ids: self.loses_local_ids(group), group, bytes }
    }

    pub fn start_thread(&self, thread: &mut Thread, payload: &mut GroupPayload, index: usize) {
        let (simd, grf) = (self.simd(), self.program.grf_bytes as usize);
        let first_item = (index * simd) as u32;
        let items = (payload.size.iter().product::<u32>() - first_item).min(simd as u32);
        let mask = u32::MAX >> (32 - items);
        // The low byte of r0.2 numbers the thread within its group.
        payload.bytes[8] = index as u8;
        for entry in &self.info.per_thread_payload_arguments {
            let rows = &mut payload.bytes[grf + entry.offset as usize..][..entry.size as usize];
            let row =
                if entry.arg_type == ArgType::PackedLocalIds { 2 } else { walk::row_bytes(self.info, self.platform) };
            payload.walk.write(payload.size, first_item, simd, row, rows);
        }
        if let Some(stage) = &self.stage {
            stage.fill(&mut payload.bytes, self.platform, simd, payload.group[0], index);
        }
        let seat = Seat::of(self.platform, payload.group, index);
        let registers = &mut thread.registers;
        registers.reset(self.program.routines[0].frame_bytes as usize, true);
        registers.define(predefined::R0 as usize, &payload.bytes[..grf]);
        registers.define(predefined::CR0 as usize, &[0; (predefined::SP - predefined::CR0) as usize]);
        registers
            .define(predefined::TIMESTAMP as usize, &[0; (predefined::ARGUMENTS - predefined::TIMESTAMP) as usize]);
        let places = [(predefined::SR0, seat.sr0), (predefined::MSG0, seat.msg0), (predefined::HW_ID, seat.number)];
        for (offset, value) in places.into_iter().chain([(predefined::SR0 + 8, mask), (predefined::SR0 + 12, mask)]) {
            registers.set(offset as usize, 4, value.into(), 0);
        }
        let lost = if payload.has_lost_ids { grf..grf + self.per_thread_bytes() } else { 0..0 };
        for input in self.program.inputs.iter().filter(|input| !lost.contains(&(input.payload as usize))) {
            registers.define(input.variable as usize, &payload.bytes[input.payload as usize..][..input.size as usize]);
        }
        thread.private.reset(self.private_bytes, true);
        thread.private_base = self.private_origin() + u64::from(seat.number) * self.private_bytes as u64;
        thread.scratch.reset(self.scratch_bytes, true);
        thread.start(index, mask);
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

const PRINTF_BUFFER_BYTES: usize = 4 << 20;
const ASSERT_BUFFER_BYTES: u32 = 64 << 10;

fn render(buffer: &[u8], header: usize, data: &ProgramData) -> Vec<u8> {
    let start = segment_address(data, Segment::Strings);
    super::printf::render(buffer, header, |address| data.constants.get(address.checked_sub(start)? as usize..))
}

impl Kernel {
    /// The size of the scalar, if an argument points to vectors of three.
    fn triple_of(&self, index: usize) -> Option<usize> {
        let (scalar, _) = self.parameters.get(index)?.type_name.split_once("3*")?;
        match scalar.trim_start_matches('u') {
            "char" => Some(1),
            "short" | "half" => Some(2),
            "int" | "float" => Some(4),
            "long" | "double" => Some(8),
            _ => None,
        }
    }

    fn argument_name(&self, index: usize) -> String {
        match self.parameters.get(index).filter(|parameter| !parameter.name.is_empty()) {
            Some(parameter) => format!("argument {index} (`{}`)", parameter.name),
            None => format!("argument {index}"),
        }
    }
}

impl From<&zeinfo::InlineSampler> for Sampler {
    fn from(inline: &zeinfo::InlineSampler) -> Self {
        Self { normalized: inline.normalized, addressing: inline.addrmode, filter: inline.filtermode, comparison: None }
    }
}

impl Sampler {
    /// The driver's encoding of a sampler's state for the kernel.
    fn property(self, property: ArgType) -> u32 {
        match property {
            ArgType::SamplerNormalized => u32::from(self.normalized) * 8,
            ArgType::SamplerAddress => self.addressing as u32,
            _ if self.addressing == SamplerAddrMode::ClampBorder && self.filter == FilterMode::Nearest => u32::MAX,
            _ => 0,
        }
    }
}
