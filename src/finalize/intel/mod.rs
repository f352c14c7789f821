//! Intel's finalizer, as a program that takes vISA text.

mod carrier;
mod job;
mod listing;
mod ocloc;
mod run;
mod standalone;
mod unreadable;

pub(crate) use job::Job;
pub(crate) use ocloc::ocloc_path;
pub use ocloc::{ocloc, ocloc_compile};
pub(crate) use run::finalize;
