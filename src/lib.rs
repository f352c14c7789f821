//! A table-driven compiler backend for Intel GPUs.

pub mod zeinfo;
