//! The bytes of the sections, and the addresses in them that the loader fills in.

use gimli::write::{Dwarf, EndianVec, RelocateWriter, Relocation, RelocationTarget, Sections};
use gimli::{LittleEndian, SectionId};

use super::target::Target;
use super::unit::{Described, unit};
use crate::debug::Whereabouts;

pub(in crate::binary) struct Section {
    pub name: &'static str,
    pub bytes: Vec<u8>,
    /// Where an address goes, what it is of, and what is added to it.
    pub addresses: Vec<(u64, Target, i64)>,
}

#[derive(Clone)]
struct Recording {
    bytes: EndianVec<LittleEndian>,
    relocations: Vec<Relocation>,
}

impl RelocateWriter for Recording {
    type Writer = EndianVec<LittleEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.bytes
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.bytes
    }

    fn relocate(&mut self, relocation: Relocation) {
        self.relocations.push(relocation);
    }
}

/// Each kernel has its index and its width.
pub(in crate::binary) fn write<'a>(
    program: Described,
    kernels: impl Iterator<Item = (usize, u32, &'a Whereabouts)>,
) -> gimli::write::Result<Vec<Section>> {
    let mut dwarf = Dwarf::new();
    for (index, lanes, whereabouts) in kernels {
        dwarf.units.add(unit(program, Target::Kernel(index), lanes, whereabouts));
    }
    let mut all = Sections::new(Recording { bytes: EndianVec::new(LittleEndian), relocations: Vec::new() });
    dwarf.write(&mut all)?;
    let mut sections = Vec::new();
    all.for_each_mut(|id, recording| finish(id, recording).map(|it| sections.extend(it)))?;
    Ok(sections)
}

/// A zebin is never linked with another, so an offset into a section is final. An address starts as its offset too,
/// for the tools that do not know Intel's relocations.
fn finish(id: SectionId, Recording { bytes, relocations }: &mut Recording) -> gimli::write::Result<Option<Section>> {
    let mut addresses = Vec::new();
    for &Relocation { offset, size, target, addend, .. } in relocations.iter() {
        gimli::write::Writer::write_udata_at(bytes, offset, addend as u64, size)?;
        if let RelocationTarget::Symbol(symbol) = target {
            addresses.push((offset as u64, Target::of(symbol), addend));
        }
    }
    Ok(Some(Section { name: id.name(), bytes: bytes.take(), addresses }).filter(|it| !it.bytes.is_empty()))
}
