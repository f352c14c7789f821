//! The numbers that Intel's kind of ELF file adds.

pub(crate) const EM_INTELGT: u16 = 205;
pub(crate) const SHT_ZE_INFO: u32 = 0xff00_0011;
pub(crate) const NOTE_PRODUCT_FAMILY: u32 = 1;
pub(crate) const NOTE_CORE_FAMILY: u32 = 2;
pub(crate) const NOTE_TARGET: u32 = 3;
pub(crate) const NOTE_VERSION: u32 = 4;
pub(crate) const NOTE_IP_VERSION: u32 = 6;
pub(crate) const R_ADDRESS: u32 = 1;
pub(crate) const R_ADDRESS_LOW: u32 = 2;
pub(crate) const R_ADDRESS_HIGH: u32 = 3;
/// A word.
pub(crate) const R_ADDRESS_SHORT: u32 = 7;
/// The driver defines it: the bytes that it puts before a kernel's arguments.
pub(crate) const CROSS_THREAD_OFFSET: &str = "__INTEL_PATCH_CROSS_THREAD_OFFSET_OFF_R0";
