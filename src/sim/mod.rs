//! The simulator. It sets a kernel up from `ze_info` as the driver does, and runs it strictly.

mod machine;
mod visa;

#[cfg(test)]
mod tests;

pub(crate) use machine::float::Format;
#[cfg(test)]
pub(crate) use machine::launch::Setup;
pub(crate) use machine::launch::{
    Argument, DEFAULT_STEP_LIMIT, Driver, Error, Kernel, Launch, Outcome, Range, render_target,
};
pub(crate) use machine::{
    ChannelOrder, ChannelType, Comparison, ImageLayout, MAX_ALLOCATION, MathError, Sampler, Units, Work,
};
