//! Reads a zebin, and links it as the driver does.

pub(crate) mod format;
mod link;
mod read;

pub(crate) use link::Symbol;
pub use read::Zebin;
