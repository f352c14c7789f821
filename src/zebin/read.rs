//! Reads a zebin: the platform that it is for, and its machine code.

use object::read::elf::{ElfFile64, SectionHeader};
use object::{Object, ObjectSection};

use super::format::{NOTE_IP_VERSION, NOTE_PRODUCT_FAMILY};
use crate::tables::Platform;
use crate::zeinfo::ZeInfo;

const ARCHIVE_MAGIC: &[u8] = b"!<arch>\n";

pub struct Zebin<'a>(pub(super) ElfFile64<'a>);

impl<'a> Zebin<'a> {
    /// # Errors
    /// If the bytes are no zebin.
    pub fn read(bytes: &'a [u8]) -> Result<Self, String> {
        if bytes.starts_with(ARCHIVE_MAGIC) {
            return Err("it is an archive of binaries; `ar x` unpacks it".into());
        }
        let file = ElfFile64::parse(bytes).map_err(|error| format!("it is no zebin: {error}"))?;
        file.section_by_name(".note.intelgt.compat")
            .or(file.section_by_name(".ze_info"))
            .ok_or("it is no zebin: it has no section `.ze_info`")?;
        Ok(Self(file))
    }

    /// Whether a file starts as a zebin or an archive of them does.
    pub fn is_binary(bytes: &[u8]) -> bool {
        bytes.starts_with(&object::elf::ELFMAG) || bytes.starts_with(ARCHIVE_MAGIC)
    }

    /// A program without kernels has none.
    ///
    /// # Errors
    /// If the section is damaged.
    pub fn info(&self) -> Result<ZeInfo, String> {
        let Some(section) = self.0.section_by_name(".ze_info") else { return Ok(ZeInfo::default()) };
        let text = String::from_utf8_lossy(section.data().unwrap_or_default());
        ZeInfo::parse(&text).map_err(|error| format!("its `.ze_info` cannot be read: {error}"))
    }

    /// A number among its notes.
    fn note(&self, kind: u32) -> Option<u32> {
        let (section, endian) = (self.0.section_by_name(".note.intelgt.compat")?, self.0.endian());
        let mut notes = section.elf_section_header().notes(endian, self.0.data()).ok()??.map_while(Result::ok);
        Some(u32::from_le_bytes(*notes.find(|note| note.n_type(endian) == kind)?.desc().first_chunk()?))
    }

    /// The platform or the device of its product family that has its IP version, or else the first.
    pub fn platform(&self) -> Option<Platform> {
        let (family, version) = (self.note(NOTE_PRODUCT_FAMILY)?, self.note(NOTE_IP_VERSION));
        Platform::with_devices()
            .filter(|it| it.product_family() == family)
            .min_by_key(|it| Some(it.ip_version()) != version)
    }

    /// The name and the bytes of each kernel. Functions that lie apart from any kernel have the name of their section.
    ///
    /// # Errors
    /// If a section lies outside the file.
    pub fn code(&self) -> Result<Vec<(&'a str, &'a [u8])>, String> {
        let code = self.0.sections().filter_map(|section| {
            let name = section.name().ok().filter(|name| *name == ".text" || name.starts_with(".text."))?;
            let bytes =
                section.data().map_err(|error| format!("the section `{}` is damaged: {error}", name.escape_debug()));
            Some(bytes.map(|bytes| (name.strip_prefix(".text.").unwrap_or(name), bytes)))
        });
        code.collect()
    }
}
