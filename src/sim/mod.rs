//! The simulator. It sets a kernel up from `ze_info` as the driver does, and runs it strictly.

mod machine;
mod native;
mod visa;

#[cfg(test)]
mod tests;

pub use machine::launch::{Argument, Driver, Launch, Range, Setup};
pub(crate) use machine::launch::{DEFAULT_STEP_LIMIT, Error, Fault, Kernel, Outcome, render_target};
pub use machine::{ChannelOrder, ChannelType, Comparison, ImageLayout, MAX_ALLOCATION, Sampler, Storage};
pub(crate) use machine::{Units, Work};
