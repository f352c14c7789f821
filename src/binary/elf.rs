//! Writes a relocatable ELF file with one string table. Intel's driver looks for the names of symbols among those of
//! sections, so it cannot link a file that has the usual two.

use object::elf::{self, FileHeader64, Ident, Rela64, SectionHeader64, Sym64};
use object::{I64, LittleEndian, U16, U32, U64, bytes_of, bytes_of_slice};

const LE: LittleEndian = LittleEndian;
const ALIGNMENT: usize = 8;
const HEADER_BYTES: usize = size_of::<FileHeader64<LittleEndian>>();

#[derive(Clone, Copy)]
pub(super) struct SectionId(u32);

/// Local symbols must come first in the table, so each kind is counted by itself.
#[derive(Clone, Copy)]
pub(super) enum SymbolId {
    Local(usize),
    Global(usize),
}

pub(super) struct Relocation {
    pub offset: u64,
    pub symbol: SymbolId,
    pub kind: u32,
    pub addend: i64,
}

pub(super) struct Writer {
    bytes: Vec<u8>,
    names: Vec<u8>,
    sections: Vec<SectionHeader64<LittleEndian>>,
    locals: Vec<Sym64<LittleEndian>>,
    globals: Vec<Sym64<LittleEndian>>,
    relocations: Vec<(String, SectionId, Vec<Relocation>)>,
}

impl Writer {
    pub fn new() -> Self {
        let mut writer = Self {
            bytes: vec![0; HEADER_BYTES],
            names: vec![0],
            sections: Vec::new(),
            locals: vec![Sym64::default()],
            globals: Vec::new(),
            relocations: Vec::new(),
        };
        writer.section("", elf::SHT_NULL, 0, &[]);
        (writer.sections[0].sh_offset, writer.sections[0].sh_addralign) = Default::default();
        writer
    }

    fn name(&mut self, name: &str) -> U32<LittleEndian> {
        let start = if name.is_empty() { 0 } else { self.names.len() };
        self.names.extend(name.bytes().chain([0]));
        U32::new(LE, start as u32)
    }

    pub fn section(&mut self, name: &str, kind: u32, flags: u32, contents: &[u8]) -> SectionId {
        let sh_name = self.name(name);
        self.sections.push(SectionHeader64 {
            sh_name,
            sh_type: U32::new(LE, kind),
            sh_flags: U64::new(LE, flags.into()),
            sh_addr: U64::default(),
            sh_offset: U64::new(LE, self.bytes.len() as u64),
            sh_size: U64::new(LE, contents.len() as u64),
            sh_link: U32::default(),
            sh_info: U32::default(),
            sh_addralign: U64::new(LE, if kind == elf::SHT_NOTE { 4 } else { ALIGNMENT as u64 }),
            sh_entsize: U64::default(),
        });
        self.bytes.extend(contents);
        self.bytes.resize(self.bytes.len().next_multiple_of(ALIGNMENT), 0);
        SectionId(self.sections.len() as u32 - 1)
    }

    fn symbol(&mut self, name: &str, info: u8, section: SectionId, offset: u64, size: u64) -> Sym64<LittleEndian> {
        Sym64 {
            st_name: self.name(name),
            st_info: info,
            st_other: 0,
            st_shndx: U16::new(LE, section.0 as u16),
            st_value: U64::new(LE, offset),
            st_size: U64::new(LE, size),
        }
    }

    pub fn local_symbol(&mut self, name: &str, kind: u8, section: SectionId, offset: u64, size: u64) -> SymbolId {
        let symbol = self.symbol(name, elf::STB_LOCAL << 4 | kind, section, offset, size);
        self.locals.push(symbol);
        SymbolId::Local(self.locals.len() - 1)
    }

    /// Some data, or with no section a symbol that the loader defines.
    pub fn global_symbol(&mut self, name: &str, section: Option<SectionId>, offset: u64, size: u64) -> SymbolId {
        let (kind, section) = section.map_or((elf::STT_NOTYPE, SectionId(0)), |section| (elf::STT_OBJECT, section));
        let symbol = self.symbol(name, elf::STB_GLOBAL << 4 | kind, section, offset, size);
        self.globals.push(symbol);
        SymbolId::Global(self.globals.len() - 1)
    }

    pub fn relocate(&mut self, name: &str, section: SectionId, relocations: Vec<Relocation>) {
        if !relocations.is_empty() {
            self.relocations.push((format!(".rela{name}"), section, relocations));
        }
    }

    fn table<T: object::Pod>(&mut self, name: &str, kind: u32, entries: &[T], link: u32, info: u32) -> SectionId {
        let id = self.section(name, kind, 0, bytes_of_slice(entries));
        let header = &mut self.sections[id.0 as usize];
        (header.sh_link, header.sh_info) = (U32::new(LE, link), U32::new(LE, info));
        header.sh_entsize = U64::new(LE, size_of::<T>() as u64);
        id
    }

    /// None if there are more sections than the header can count.
    pub fn finish(mut self, machine: u16) -> Option<Vec<u8>> {
        let names = self.sections.len() + 1 + self.relocations.len();
        let names = u16::try_from(names).ok().filter(|&index| index + 1 < elf::SHN_LORESERVE)?;
        let (symbols, locals) = ([&self.locals[..], &self.globals].concat(), self.locals.len());
        let symbol_table = self.table(".symtab", elf::SHT_SYMTAB, &symbols, names.into(), locals as u32);
        for (name, section, relocations) in std::mem::take(&mut self.relocations) {
            let entry = |Relocation { offset, symbol, kind, addend }| {
                let index = match symbol {
                    SymbolId::Local(index) => index,
                    SymbolId::Global(index) => locals + index,
                };
                let r_info = Rela64::r_info(LE, false, index as u32, kind);
                Rela64 { r_offset: U64::new(LE, offset), r_info, r_addend: I64::new(LE, addend) }
            };
            let entries: Vec<_> = relocations.into_iter().map(entry).collect();
            self.table(&name, elf::SHT_RELA, &entries, symbol_table.0, section.0);
        }
        // The table holds its own name, which `section` appends.
        let strings = [&self.names[..], b".strtab\0"].concat();
        self.section(".strtab", elf::SHT_STRTAB, 0, &strings);

        let header = FileHeader64 {
            e_ident: Ident {
                magic: elf::ELFMAG,
                class: elf::ELFCLASS64,
                data: elf::ELFDATA2LSB,
                version: elf::EV_CURRENT,
                os_abi: 0,
                abi_version: 0,
                padding: [0; 7],
            },
            e_type: U16::new(LE, elf::ET_REL),
            e_machine: U16::new(LE, machine),
            e_version: U32::new(LE, elf::EV_CURRENT.into()),
            e_entry: U64::default(),
            e_phoff: U64::default(),
            e_shoff: U64::new(LE, self.bytes.len() as u64),
            e_flags: U32::default(),
            e_ehsize: U16::new(LE, HEADER_BYTES as u16),
            e_phentsize: U16::default(),
            e_phnum: U16::default(),
            e_shentsize: U16::new(LE, size_of::<SectionHeader64<LittleEndian>>() as u16),
            e_shnum: U16::new(LE, names + 1),
            e_shstrndx: U16::new(LE, names),
        };
        self.bytes[..HEADER_BYTES].copy_from_slice(bytes_of(&header));
        self.bytes.extend(bytes_of_slice(&self.sections));
        Some(self.bytes)
    }
}
