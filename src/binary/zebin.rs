//! Packs kernels into the ELF file that Intel's driver loads.

use std::collections::BTreeMap;

use object::build::elf::{Builder, Relocation, SectionData, SectionId, SymbolId};
use object::elf;

use super::{Native, listing};
use crate::error::{Error, ErrorKind, Result};
use crate::tables::Platform;
use crate::visa::{ENTRY_LABEL, function_label};
use crate::zeinfo::{Kernel, MemoryKind, MemoryUsage, PerThreadMemoryBuffer, ProgramData, Segment, ZeInfo};

const EM_INTELGT: u16 = 205;
const SHT_ZE_INFO: u32 = 0xff00_0011;
const NOTE_PRODUCT_FAMILY: u32 = 1;
const NOTE_VERSION: u32 = 4;
const NOTE_IP_VERSION: u32 = 6;
const R_ADDRESS: u32 = 1;
const R_ADDRESS_LOW: u32 = 2;
const R_ADDRESS_HIGH: u32 = 3;
/// Symbols that the driver defines start with this.
const DRIVER_SYMBOL: &str = "__INTEL_";
/// The hardware fetches instructions past the last one.
const PREFETCH_BYTES: usize = 128;
const SMALLEST_SCRATCH: u32 = 1024;

/// `natives` is the code of each of `ze_info.kernels`.
pub(crate) fn zebin(platform: Platform, ze_info: &ZeInfo, natives: &[Native], data: &ProgramData) -> Result<Vec<u8>> {
    let mut file = File::new();
    file.add_data(data);
    let mut ze_info = ze_info.clone();
    for (kernel, native) in ze_info.kernels.iter_mut().zip(natives) {
        describe(kernel, native);
        file.add_kernel(&kernel.name, native)?;
    }
    file.bytes(".ze_info", SHT_ZE_INFO, 0, ze_info.to_yaml().into_bytes());
    let notes = [
        note(NOTE_PRODUCT_FAMILY, &platform.product_family().to_le_bytes()),
        note(NOTE_VERSION, format!("{}\0", ze_info.version).as_bytes()),
        note(NOTE_IP_VERSION, &platform.ip_version().to_le_bytes()),
    ];
    file.section(".note.intelgt.compat", elf::SHT_NOTE, 0, SectionData::Note(notes.concat().into()));
    let mut bytes = Vec::new();
    let written = file.builder.write(&mut bytes);
    written.map(|()| bytes).map_err(|error| Error::new(ErrorKind::Internal, format!("cannot pack the zebin: {error}")))
}

/// Adds what only the finalizer knows.
fn describe(kernel: &mut Kernel, native: &Native) {
    let env = &mut kernel.execution_env;
    (env.grf_count, env.eu_thread_count, env.spill_size) = (native.grf, native.threads, native.spill_bytes);
    if native.label("per_thread_prolog").is_some() {
        env.offset_to_skip_per_thread_data_load = native.label("cross_thread_prolog").unwrap_or(0);
    }
    // Spills lie after the kernel's own scratch memory, and the finalizer counts from the start of it.
    if native.spill_bytes > 0 {
        let buffers = &mut kernel.per_thread_memory_buffers;
        let own: u32 =
            buffers.extract_if(.., |buffer| buffer.kind == MemoryKind::Scratch).map(|buffer| buffer.size).sum();
        let size = (own + native.spill_bytes).next_power_of_two().max(SMALLEST_SCRATCH);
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
    builder: Builder<'static>,
    symbol_table: SectionId,
    /// What code can refer to by name, its own functions aside.
    symbols: BTreeMap<String, SymbolId>,
}

impl File {
    fn new() -> Self {
        let mut builder = Builder::new(object::Endianness::Little, true);
        (builder.header.e_type, builder.header.e_machine) = (elf::ET_REL, EM_INTELGT);
        let symbol_table = builder.sections.add().id();
        let mut file = Self { builder, symbol_table, symbols: BTreeMap::new() };
        let table = file.builder.sections.get_mut(symbol_table);
        (table.name, table.sh_type, table.data) = (".symtab".into(), elf::SHT_SYMTAB, SectionData::Symbol);
        table.sh_addralign = 8;
        file.section(".strtab", elf::SHT_STRTAB, 0, SectionData::String);
        file.section(".shstrtab", elf::SHT_STRTAB, 0, SectionData::SectionString);
        file
    }

    fn section(&mut self, name: &str, kind: u32, flags: u32, data: SectionData<'static>) -> SectionId {
        let section = self.builder.sections.add();
        section.name = name.as_bytes().to_vec().into();
        (section.sh_type, section.sh_flags, section.data) = (kind, flags.into(), data);
        section.sh_addralign = if kind == elf::SHT_NOTE { 4 } else { 8 };
        section.id()
    }

    fn bytes(&mut self, name: &str, kind: u32, flags: u32, bytes: Vec<u8>) -> SectionId {
        self.section(name, kind, flags, SectionData::Data(bytes.into()))
    }

    /// A local symbol, or with no section one that the driver defines.
    fn symbol(&mut self, name: &str, kind: u8, section: Option<SectionId>, offset: u64, size: u64) -> SymbolId {
        let symbol = self.builder.symbols.add();
        symbol.name = name.as_bytes().to_vec().into();
        (symbol.section, symbol.st_value, symbol.st_size) = (section, offset, size);
        symbol.set_st_info(if section.is_some() { elf::STB_LOCAL } else { elf::STB_GLOBAL }, kind);
        symbol.id()
    }

    fn relocate(&mut self, name: &str, target: SectionId, relocations: Vec<Relocation>) {
        if !relocations.is_empty() {
            let id = self.section(&format!(".rela{name}"), elf::SHT_RELA, 0, SectionData::Relocation(relocations));
            let section = self.builder.sections.get_mut(id);
            (section.sh_link_section, section.sh_info_section) = (Some(self.symbol_table), Some(target));
            section.sh_entsize = 24;
        }
    }

    fn add_data(&mut self, data: &ProgramData) {
        let prints = data.relocations.iter().any(|relocation| relocation.target == Segment::Strings);
        let strings = if prints { data.constants.clone() } else { Vec::new() };
        let segments = [
            (Segment::Strings, ".data.const.string", elf::SHF_ALLOC, &strings),
            (Segment::Constant, ".data.const", elf::SHF_ALLOC, &data.constants),
            (Segment::Global, ".data.global", elf::SHF_ALLOC | elf::SHF_WRITE, &data.globals),
        ];
        let mut placed = Vec::new();
        for (segment, name, flags, bytes) in segments.into_iter().filter(|(.., bytes)| !bytes.is_empty()) {
            let mut bytes = bytes.clone();
            // The driver adds to what is there.
            for relocation in data.relocations.iter().filter(|relocation| relocation.segment == segment) {
                bytes[relocation.offset as usize..][..8].fill(0);
            }
            let size = bytes.len() as u64;
            let section = self.bytes(name, elf::SHT_PROGBITS, flags, bytes);
            placed.push((segment, name, section, self.symbol(name, elf::STT_OBJECT, Some(section), 0, size)));
            for symbol in data.symbols.iter().filter(|symbol| symbol.segment == segment) {
                let id = self.symbol(&symbol.name, elf::STT_OBJECT, Some(section), symbol.offset, 0);
                self.symbols.insert(symbol.name.clone(), id);
            }
        }
        for &(segment, name, section, _) in &placed {
            let relocations =
                data.relocations.iter().filter(|relocation| relocation.segment == segment).map(|relocation| {
                    let symbol =
                        placed.iter().find(|(target, ..)| *target == relocation.target).map(|(.., symbol)| *symbol);
                    Relocation {
                        r_offset: relocation.offset,
                        symbol,
                        r_type: R_ADDRESS,
                        r_addend: relocation.addend as i64,
                    }
                });
            self.relocate(name, section, relocations.collect());
        }
    }

    fn add_kernel(&mut self, kernel: &str, native: &Native) -> Result<()> {
        let name = format!(".text.{kernel}");
        let mut code = native.code.clone();
        code.resize(code.len().next_multiple_of(64) + PREFETCH_BYTES, 0);
        let section = self.bytes(&name, elf::SHT_PROGBITS, elf::SHF_ALLOC | elf::SHF_EXECINSTR, code);
        self.symbol(kernel, elf::STT_FUNC, Some(section), 0, native.code.len() as u64);
        self.symbol("_entry", elf::STT_NOTYPE, Some(section), native.label(ENTRY_LABEL).unwrap_or(0).into(), 0);

        let mut relocations = Vec::new();
        for listing::Relocation { kind, symbol, instruction, is_wide } in native.relocations() {
            let unlinkable = |why: &str| {
                Error::new(ErrorKind::Unsupported, format!("kernel `{kernel}` refers to `{symbol}`, which {why}"))
            };
            // An instruction's immediate is its last dword. Of a 64-bit one, the high half comes before that.
            let (r_type, inside, instruction) = match (kind, instruction) {
                ("R_SYM_ADDR_32", Some(instruction)) => (R_ADDRESS_LOW, 12, instruction),
                ("R_SYM_ADDR_32_HI", Some(instruction)) => (R_ADDRESS_HIGH, if is_wide { 8 } else { 12 }, instruction),
                _ => return Err(unlinkable(&format!("needs a relocation that xegen cannot write ({kind})"))),
            };
            let symbol = if let Some(id) = self.symbols.get(symbol) {
                *id
            } else if let Some(offset) = native.label(&function_label(symbol)) {
                // The driver looks symbols up by name, and each kernel has its own copy of the function.
                self.symbol(&format!("{kernel}.{symbol}"), elf::STT_FUNC, Some(section), offset.into(), 0)
            } else if symbol.starts_with(DRIVER_SYMBOL) {
                let id = self.symbol(symbol, elf::STT_NOTYPE, None, 0, 0);
                *self.symbols.entry(symbol.to_owned()).or_insert(id)
            } else {
                return Err(unlinkable("is not defined"));
            };
            relocations.push(Relocation {
                r_offset: (instruction + inside).into(),
                symbol: Some(symbol),
                r_type,
                r_addend: 0,
            });
        }
        self.relocate(&name, section, relocations);
        Ok(())
    }
}
