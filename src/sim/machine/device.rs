//! What the threads of a launch find outside their work-group.

use rustc_hash::FxHashMap;

use super::code::Program;
use super::image::{BoundImage, Sampler};
use super::memory::Memory;
use super::units::Units;
use crate::meaning::MathError;

pub(crate) enum Surface {
    Buffer(u64),
    Image(BoundImage),
    Local,
}

pub(crate) struct Device<'a> {
    pub program: &'a Program,
    pub memory: Memory,
    /// By whether the key is a bindless handle or a table index, and its value.
    pub surfaces: FxHashMap<(bool, u32), Surface>,
    pub samplers: FxHashMap<(bool, u32), Sampler>,
    /// The address of the structure from which functions read the launch's sizes.
    pub implicit_arguments: u64,
    pub math_error: MathError,
    pub units: Option<&'a Units>,
}
