//! Images and samplers.

mod bound;
mod cube;
mod format;
mod sampler;

pub(crate) use bound::BoundImage;
pub use format::{ChannelOrder, ChannelType, ImageLayout};
pub use sampler::{Comparison, Sampler};
pub(crate) use sampler::{Level, Lookup};
