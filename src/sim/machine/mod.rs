//! The machine: memory, messages, threads and launches. It runs [`code`], whatever that was decoded from.

mod alu;
mod barrier;
mod branch;
mod clock;
pub(super) mod code;
mod cost;
mod device;
mod dpas;
mod exact;
mod execute;
mod history;
mod image;
pub(super) mod launch;
mod local;
mod lookup;
mod memory;
mod message;
mod order;
mod profile;
mod registers;
mod running;
mod stop;
mod storage;
mod thread;
mod trouble;
mod units;

pub(crate) use cost::{Cost, Kind};
pub(crate) use execute::Work;
pub use image::{ChannelOrder, ChannelType, Comparison, ImageLayout, Sampler};
pub use memory::MAX_ALLOCATION;
pub use stop::Stop;
pub use storage::Storage;
pub use units::{Dword, Message, Units};
