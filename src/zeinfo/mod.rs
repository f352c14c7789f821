//! A kernel's payload layout and its description for the driver.

mod data;
mod describe;
mod field;
mod layout;
mod model;
mod shader;
mod yaml;

pub use data::*;
pub(crate) use describe::{Facts, describe};
pub(crate) use layout::Payload;
pub use model::*;
pub(crate) use shader::{HALF_LANES, SAMPLE_MODES, SQUARES_BYTES, ShaderPayload, check_stage};
pub use shader::{PixelState, Shader};
