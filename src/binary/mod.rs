//! From vISA to what a GPU runs: Intel's finalizer, and the zebin container.

mod archive;
mod carrier;
mod elf;
mod finalizer;
mod job;
mod listing;
mod ocloc;
mod typed_blocks;
mod zebin;

pub(crate) use archive::archive;
pub(crate) use finalizer::finalize;
pub(crate) use job::Job;
pub(crate) use listing::Native;
pub(crate) use ocloc::ocloc_path;
pub use ocloc::{ocloc, ocloc_compile};
pub(crate) use zebin::zebin;
