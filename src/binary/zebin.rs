//! Packs kernels into the ELF file that Intel's driver loads.

use std::collections::BTreeMap;

use object::elf;

use super::dwarf::{self, Described, Target};
use super::elf::{Relocation, SymbolId, Writer};
use crate::error::{Error, ErrorKind, Result};
use crate::native::{self, Half, Native, Symbol};
use crate::tables::Platform;
use crate::zebin::format::*;
use crate::zeinfo::{Kernel, MemoryKind, MemoryUsage, PerThreadMemoryBuffer, ProgramData, Segment, ZeInfo};

const DRIVER_SYMBOLS: [&str; 2] = [CROSS_THREAD_OFFSET, "__INTEL_PER_THREAD_OFF"];
/// The hardware fetches instructions past the last one.
const PREFETCH_BYTES: usize = 128;
const SMALLEST_SCRATCH: u32 = 1024;

/// `natives` is the code of each of `ze_info.kernels`.
pub(crate) fn zebin(
    platform: Platform,
    ze_info: &ZeInfo,
    natives: &[Native],
    data: &ProgramData,
    described: Option<Described>,
) -> Result<Vec<u8>> {
    let mut file = File { writer: Writer::new(), symbols: BTreeMap::new(), segments: Vec::new(), kernels: Vec::new() };
    file.add_data(data);
    let mut ze_info = ze_info.clone();
    ze_info.fit_names_to_driver().map_err(|message| Error::new(ErrorKind::Unsupported, message))?;
    for (kernel, native) in ze_info.kernels.iter_mut().zip(natives) {
        describe(kernel, native);
        file.add_kernel(&kernel.name, native)?;
    }
    described.map_or(Ok(()), |it| file.add_dwarf(it, &ze_info.kernels, natives))?;
    file.writer.section(".ze_info", SHT_ZE_INFO, 0, ze_info.to_yaml().as_bytes());
    let notes = [
        note(NOTE_PRODUCT_FAMILY, &platform.product_family().to_le_bytes()),
        note(NOTE_CORE_FAMILY, &platform.core_family().to_le_bytes()),
        // The least and the greatest revision. The rest stays 0, which says that the binary is not IGC's.
        note(NOTE_TARGET, &(platform.revision_id() << 8 | platform.revision_id() << 16).to_le_bytes()),
        note(NOTE_VERSION, format!("{}\0", ze_info.version).as_bytes()),
        note(NOTE_IP_VERSION, &platform.ip_version().to_le_bytes()),
    ];
    file.writer.section(".note.intelgt.compat", elf::SHT_NOTE, 0, &notes.concat());
    let too_many = || Error::new(ErrorKind::Unsupported, format!("{} kernels do not fit in a zebin", natives.len()));
    file.writer.finish(EM_INTELGT).ok_or_else(too_many)
}

/// Adds what only the finalizer knows.
fn describe(kernel: &mut Kernel, native: &Native) {
    let env = &mut kernel.execution_env;
    (env.grf_count, env.eu_thread_count, env.spill_size) = (native.grf, native.threads, native.scratch_bytes);
    env.offset_to_skip_per_thread_data_load = native.second_start;
    env.require_disable_eufusion |= native.needs_unfused;
    // Spills lie after the kernel's own scratch memory, and the finalizer counts from the start of it.
    if native.scratch_bytes > 0 {
        let buffers = &mut kernel.per_thread_memory_buffers;
        let own: u32 =
            buffers.extract_if(.., |buffer| buffer.kind == MemoryKind::Scratch).map(|buffer| buffer.size).sum();
        let size = (own + native.scratch_bytes).next_power_of_two().max(SMALLEST_SCRATCH);
        buffers.push(PerThreadMemoryBuffer {
            kind: MemoryKind::Scratch,
            usage: MemoryUsage::SingleSpace,
            size,
            ..Default::default()
        });
    }
}

fn note(kind: u32, value: &[u8]) -> Vec<u8> {
    let owner = b"IntelGT\0";
    let mut note = [owner.len() as u32, value.len() as u32, kind].map(u32::to_le_bytes).concat();
    note.extend(owner.iter().chain(value));
    note.resize(note.len().next_multiple_of(4), 0);
    note
}

struct File {
    writer: Writer,
    /// What code can refer to by name, its own functions aside.
    symbols: BTreeMap<String, SymbolId>,
    /// Where each segment and each kernel starts.
    segments: Vec<(Segment, SymbolId)>,
    kernels: Vec<SymbolId>,
}

impl File {
    fn add_data(&mut self, data: &ProgramData) {
        let prints = data.relocations.iter().any(|relocation| relocation.target == Segment::Strings);
        let strings = if prints { data.constants.clone() } else { Vec::new() };
        let segments = [
            (Segment::Strings, ".data.const.string", elf::SHF_ALLOC, &strings),
            (Segment::Constant, ".data.const", elf::SHF_ALLOC, &data.constants),
            (Segment::Global, ".data.global", elf::SHF_ALLOC | elf::SHF_WRITE, &data.globals),
        ];
        let mut placed = Vec::new();
        // A pointer may lead to an empty variable, and then the segment needs a symbol all the same.
        let is_needed =
            |segment, bytes: &[u8]| !bytes.is_empty() || data.relocations.iter().any(|it| it.target == segment);
        for (segment, name, flags, bytes) in segments.into_iter().filter(|it| is_needed(it.0, it.3)) {
            let mut bytes = bytes.clone();
            bytes.resize(bytes.len().max(1), 0);
            // The driver adds to what is there.
            for relocation in data.relocations.iter().filter(|relocation| relocation.segment == segment) {
                bytes[relocation.offset as usize..][..8].fill(0);
            }
            let section = self.writer.section(name, elf::SHT_PROGBITS, flags, &bytes);
            // Older drivers link data only through global symbols.
            let start = self.writer.global_symbol(name, Some(section), 0, bytes.len() as u64);
            placed.push((segment, name, section, start));
            self.segments.push((segment, start));
            for symbol in data.symbols.iter().filter(|symbol| symbol.segment == segment) {
                let id = self.writer.global_symbol(&symbol.name, Some(section), symbol.offset, symbol.bytes);
                self.symbols.insert(symbol.name.clone(), id);
            }
        }
        for &(segment, name, section, _) in &placed {
            let relocations = data.relocations.iter().filter(|it| it.segment == segment).filter_map(|it| {
                let &(.., symbol) = placed.iter().find(|(target, ..)| *target == it.target)?;
                Some(Relocation { offset: it.offset, symbol, kind: R_ADDRESS, addend: it.addend as i64 })
            });
            self.writer.relocate(name, section, relocations.collect());
        }
    }

    fn add_kernel(&mut self, kernel: &str, native: &Native) -> Result<()> {
        let name = format!(".text.{kernel}");
        let mut code = native.code.clone();
        code.resize(code.len().next_multiple_of(64) + PREFETCH_BYTES, 0);
        let section = self.writer.section(&name, elf::SHT_PROGBITS, elf::SHF_ALLOC | elf::SHF_EXECINSTR, &code);
        self.kernels.push(self.writer.local_symbol(kernel, elf::STT_FUNC, section, 0, native.code.len() as u64));
        self.writer.local_symbol("_entry", elf::STT_NOTYPE, section, native.entry.into(), 0);

        let mut relocations = Vec::new();
        for native::Relocation { offset, half, name, symbol } in &native.relocations {
            let symbol = match (self.symbols.get(name), *symbol) {
                (Some(id), _) => *id,
                // The driver looks symbols up by name, and each kernel has its own copy of the function.
                (_, Symbol::Function(start)) => {
                    self.writer.local_symbol(&format!("{kernel}.{name}"), elf::STT_FUNC, section, start.into(), 0)
                }
                (_, Symbol::Implied) if !DRIVER_SYMBOLS.contains(&name.as_str()) => {
                    let message = format!("kernel `{kernel}` refers to `{name}`, which is not defined");
                    return Err(Error::new(ErrorKind::Unsupported, message));
                }
                _ => *self.symbols.entry(name.clone()).or_insert(self.writer.global_symbol(name, None, 0, 0)),
            };
            let kind = match half {
                Half::Low => R_ADDRESS_LOW,
                Half::High => R_ADDRESS_HIGH,
                Half::Short => R_ADDRESS_SHORT,
            };
            relocations.push(Relocation { offset: (*offset).into(), symbol, kind, addend: 0 });
        }
        self.writer.relocate(&name, section, relocations);
        Ok(())
    }

    fn add_dwarf(&mut self, program: Described, kernels: &[Kernel], natives: &[Native]) -> Result<()> {
        let kernels = kernels.iter().zip(natives).enumerate();
        let kernels = kernels.filter_map(|(index, (it, native))| {
            Some((index, it.execution_env.simd_size, native.whereabouts.as_ref()?))
        });
        let fault = |why| Error::new(ErrorKind::Unsupported, format!("cannot write the debug information: {why}"));
        for section in dwarf::write(program, kernels).map_err(fault)? {
            let relocations = section.addresses.into_iter().filter_map(|(offset, target, addend)| {
                let symbol = match target {
                    Target::Kernel(index) => self.kernels[index],
                    Target::Data(segment) => self.segments.iter().find(|it| it.0 == segment)?.1,
                };
                Some(Relocation { offset, symbol, kind: R_ADDRESS, addend })
            });
            let (relocations, id) =
                (relocations.collect(), self.writer.section(section.name, elf::SHT_PROGBITS, 0, &section.bytes));
            self.writer.relocate(section.name, id, relocations);
        }
        Ok(())
    }
}

#[test]
fn a_reference_that_cannot_be_linked_is_refused() {
    let info = ZeInfo { kernels: vec![Kernel { name: "k".into(), ..Kernel::default() }], ..ZeInfo::default() };
    let pack = |name: &str| {
        let relocation = native::Relocation { offset: 12, half: Half::Low, name: name.into(), symbol: Symbol::Implied };
        let native = Native { code: vec![0; 16], relocations: vec![relocation], ..Native::default() };
        zebin(Platform::all().next().unwrap(), &info, &[native], &ProgramData::default(), None)
    };
    pack("__INTEL_PER_THREAD_OFF").unwrap();
    for name in ["elsewhere", "__INTEL_UNHEARD_OF"] {
        assert!(pack(name).unwrap_err().message.contains(&format!("`{name}`, which is not defined")));
    }
}
