//! The containers of machine code: the zebin, and an archive of several.

mod archive;
mod dwarf;
mod elf;
mod zebin;

pub(crate) use archive::archive;
pub(crate) use dwarf::Described;
pub(crate) use zebin::zebin;
