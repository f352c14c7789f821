//! What each entry of `ze_info` gets: the application's arguments, and the driver's own.

use zerocopy::IntoBytes;

use super::dispatch::{Dispatch, dwords, segment_address};
use super::layout::{AssertHeader, ImplicitArguments, PrintfHeader};
use super::request::{Argument, Kernel};
use super::stage;
use super::walk::{Driver, Walk};
use crate::sim::machine::device::{Local, Surface};
use crate::sim::machine::image::{BoundImage, Sampler};
use crate::sim::machine::memory::{INDIRECT_ADDRESS, MAX_ALLOCATION};
use crate::tables::Feature;
use crate::zeinfo::{
    self, AddrMode, AddrSpace, ArgType, FilterMode, PayloadArgument, ProgramData, SamplerAddrMode, Segment,
};

const MAX_PAYLOAD_BYTES: usize = 1 << 16;
const PRINTF_BUFFER_BYTES: usize = 4 << 20;
const ASSERT_BUFFER_BYTES: usize = 64 << 10;

impl Dispatch<'_> {
    pub(super) fn allocate_arguments(&mut self, kernel: &Kernel, arguments: &[Argument]) -> Result<(), String> {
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
            let image_type = entries.clone().find_map(|entry| entry.image_type);
            let image = argument.image().map(|(layout, row_bytes)| BoundImage::new(layout, 0, row_bytes, image_type));
            let address = match (argument, entries.find(|entry| entry.addrmode == Some(AddrMode::Slm))) {
                (Argument::Null(size), Some(entry)) => {
                    let align = if std::mem::take(&mut is_first) { 1 } else { entry.slm_alignment.max(1) };
                    let start = end.next_multiple_of(align as usize);
                    end = start.saturating_add(*size);
                    self.local_bytes = end.saturating_add(uncounted);
                    let bytes = (start + uncounted) as u64..self.local_bytes as u64;
                    self.device.locals.push(Local { name, bytes, argument: Some(index) });
                    start as u64
                }
                (_, Some(_)) => return Err(format!("{name} points to local memory, so it takes only a size")),
                _ if argument.size() > MAX_ALLOCATION => {
                    return Err(format!("{name} has more than {MAX_ALLOCATION} bytes"));
                }
                _ if let Some(needed) =
                    image.map(|it| it.reach().unwrap_or(0)).filter(|&it| it == 0 || it > argument.size()) =>
                {
                    let size = argument.size();
                    return Err(format!("{name} needs {needed} bytes for its size and format, and has {size}"));
                }
                (Argument::Stored(storage) | Argument::StoredImage(.., storage), _) => {
                    self.device.memory.map(name, storage.clone(), kernel.triple_of(index))
                }
                (&Argument::Address(address), _) => address,
                (Argument::Buffer(bytes) | Argument::Image(_, bytes), _) => {
                    self.device.memory.allocate(name, bytes, kernel.triple_of(index))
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

    /// The structure that the driver passes to kernels with stack calls, and its table of local ids.
    pub(super) fn allocate_implicit_arguments(&mut self) {
        let (grid, simd) = (&self.grid, self.simd());
        let row = (2 * simd).max(32);
        // This table never has tiles.
        let walk = Walk::of(self.info, self.platform, grid.local, Driver::LevelZero);
        let mut table = vec![0; grid.local.iter().product::<u32>().div_ceil(simd as u32) as usize * 3 * row];
        for (thread, rows) in table.chunks_mut(3 * row).enumerate() {
            walk.write(grid.local, (thread * simd) as u32, simd, row, rows);
        }
        let table = self.device.memory.allocate("the table of local ids".into(), &table, None);
        let wide = |values: [u32; 3]| values.map(|value| u64::from(value).into());
        let structure = ImplicitArguments {
            size: size_of::<ImplicitArguments>() as u8,
            dimensions: grid.dimensions as u8,
            simd_width: simd as u8,
            local_size: grid.local.map(Into::into),
            global_size: wide(grid.global),
            global_offset: wide(grid.offset),
            local_id_table: table.into(),
            group_count: grid.groups.map(Into::into),
            ..Default::default()
        };
        self.device.implicit_arguments =
            self.device.memory.allocate("the implicit arguments".into(), structure.as_bytes(), None);
    }

    /// A buffer of zeros that starts with `header`.
    fn allocate_records(&mut self, name: &str, header: &[u8], size: usize) -> u64 {
        let mut buffer = header.to_vec();
        buffer.resize(size, 0);
        self.device.memory.allocate(name.into(), &buffer, None)
    }

    pub(super) fn build_payload(
        &mut self,
        kernel: &Kernel,
        arguments: &[Argument],
        data: &ProgramData,
    ) -> Result<(), String> {
        let info = self.info;
        let end = info.payload_arguments.iter().map(|entry| entry.offset as usize + entry.size as usize).max();
        let size = self.position(end.unwrap_or(0)).next_multiple_of(self.device.program.grf_bytes as usize);
        let size = self.stage.as_ref().map_or(size, |stage| size.max(stage.extent(self.platform, self.simd()).1));
        if size > MAX_PAYLOAD_BYTES
            || self.device.program.inputs.iter().any(|input| (input.payload + input.size) as usize > size)
        {
            return Err("the kernel's inputs and its ze_info disagree on the size of the payload".into());
        }
        let mut payload = vec![0; size];
        for inline in &info.inline_samplers {
            self.device.samplers.insert((false, inline.sampler_index), Sampler::from(inline));
        }
        for entry in self.patched_entries() {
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
        ((self.device.surfaces.len() + self.device.samplers.len() + 1) << 12) as u32
    }

    /// Makes a surface reachable in the ways that `entry` asks for, and returns what goes in the payload.
    fn bind(&mut self, entry: &PayloadArgument, address: u64, surface: impl Fn() -> Surface) -> Vec<u8> {
        let table = &self.info.binding_table_indices;
        let slots = table.iter().filter(|slot| Some(slot.arg_index) == entry.arg_index).map(|slot| slot.bti_value);
        for index in slots.chain(entry.bti_value) {
            self.device.surfaces.insert((false, index), surface());
        }
        if entry.addrmode != Some(AddrMode::Bindless) {
            return address.to_le_bytes().into();
        }
        let handle = self.bindless_handle();
        self.device.surfaces.insert((true, handle), surface());
        self.device.handle(handle).to_le_bytes().into()
    }

    fn bind_sampler(&mut self, entry: &PayloadArgument, sampler: Sampler) -> Vec<u8> {
        let bindless = entry.addrmode == Some(AddrMode::Bindless);
        let key = if bindless { self.bindless_handle() } else { entry.sampler_index.unwrap_or(0) };
        self.device.samplers.insert((bindless, key), sampler);
        self.device.handle(key).to_le_bytes().into()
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
            (ArgBypointer, Some(AddrSpace::Image), _) if let Some((layout, row_bytes)) = argument.image() => {
                let image = BoundImage::new(layout, address, row_bytes, entry.image_type);
                Ok(self.bind(entry, address, || Surface::Image(image)))
            }
            (_, Some(AddrSpace::Image), _) => Err("an image".into()),
            (ArgBypointer | BufferAddress, ..) if argument.is_pointer() => {
                Ok(self.bind(entry, address, || Surface::Buffer(address)))
            }
            (BufferOffset, ..) if argument.is_pointer() => Ok(Vec::new()),
            (BufferSize, ..) => Ok((argument.size() as u64).to_le_bytes().into()),
            (ArgBypointer | BufferAddress | BufferOffset, ..) => Err("a buffer".into()),
            (property, ..) if let Some((layout, row_bytes)) = argument.image() => {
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
                    ImageNumMipLevels if layout.levels > 1 => layout.levels,
                    ImageNumSamples if layout.samples > 1 => layout.samples,
                    ImageChannelOrder => layout.order as u32,
                    ImageChannelDataType => layout.channel_type as u32,
                    FlatImageBaseoffset => return Ok(address.to_le_bytes().into()),
                    FlatImageWidth => width * layout.texel_bytes() - 1,
                    FlatImagePitch => row_bytes as u32 - 1,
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
            ArgType::IndirectDataPointer => INDIRECT_ADDRESS.to_le_bytes().into(),
            ArgType::ScratchPointer => self.scratch_pointer().to_le_bytes().into(),
            ArgType::PrivateBaseStateless => self.private_origin().to_le_bytes().into(),
            // Where a thread loads its own payload, the driver leaves this pointer null.
            ArgType::ImplicitArgBuffer if self.platform.has(Feature::PayloadProlog) => Vec::new(),
            ArgType::ImplicitArgBuffer => self.device.implicit_arguments.to_le_bytes().into(),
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
                let header = PrintfHeader { next_record: (size_of::<PrintfHeader>() as u32).into() };
                let address = self.allocate_records("the printf buffer", header.as_bytes(), PRINTF_BUFFER_BYTES);
                self.printf_buffer.insert(address).to_le_bytes().into()
            }
            ArgType::AssertBuffer => {
                let header = AssertHeader {
                    size: (ASSERT_BUFFER_BYTES as u32).into(),
                    reason: 0.into(),
                    next_record: (size_of::<AssertHeader>() as u32).into(),
                };
                let address = self.allocate_records("the assert buffer", header.as_bytes(), ASSERT_BUFFER_BYTES);
                self.assert_buffer.insert(address).to_le_bytes().into()
            }
            ArgType::SyncBuffer => {
                self.device.memory.allocate(format!("the {}", entry.arg_type), &[0; 4096], None).to_le_bytes().into()
            }
            ArgType::RtGlobalBuffer => {
                let units =
                    self.device.units.ok_or("the ray tracing globals exist only under `xegen run --messages`")?;
                stage::ray_pointers(units, &mut self.device.memory)[0].to_le_bytes().into()
            }
            other => return Err(format!("the simulator cannot provide the implicit argument {other}")),
        })
    }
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
        Self {
            normalized: inline.normalized,
            addressing: inline.addrmode,
            filter: inline.filtermode,
            ..Self::default()
        }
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
