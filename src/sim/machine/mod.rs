//! The machine: memory, messages, threads and launches. It runs [`code`], whatever that was decoded from.

mod alu;
mod barrier;
mod branch;
mod clock;
pub(super) mod code;
mod device;
mod dpas;
mod exact;
mod execute;
mod image;
pub(super) mod launch;
mod local;
mod lookup;
mod memory;
mod message;
mod registers;
mod running;
mod thread;
mod units;

pub(crate) use execute::Work;
pub(crate) use image::Comparison;
pub use image::{ChannelOrder, ChannelType, ImageLayout, Sampler};
pub(crate) use memory::MAX_ALLOCATION;
pub(crate) use units::Units;
