//! The simulator. It sets a kernel up from `ze_info` as the driver does, and runs it strictly.

mod machine;
mod native;
mod visa;

#[cfg(test)]
mod tests;

pub use machine::launch::{Argument, Driver, GlobalRaces, Launch, Range, Setup};
pub(crate) use machine::launch::{DEFAULT_STEP_LIMIT, Error, Fault, Kernel, Outcome, render_target};
pub use machine::{
    ChannelOrder, ChannelType, Comparison, Dword, ImageLayout, MAX_ALLOCATION, Message, Sampler, Stop, Storage, Units,
};
pub(crate) use machine::{Cost, Kind, Work};
