//! The driver's part: memory, binding tables and the payload, all from `ze_info`.

mod arguments;
mod dispatch;
mod error;
mod group;
mod prepare;
mod printf;
mod range;
mod request;
mod run;
mod seat;
#[cfg(test)]
mod setup;
mod stage;
mod threads;
mod walk;

pub(crate) use dispatch::symbol_address;
pub(crate) use error::Error;
pub(crate) use range::Range;
pub(crate) use request::{Argument, DEFAULT_STEP_LIMIT, Kernel, Launch};
pub(crate) use run::Outcome;
#[cfg(test)]
pub(crate) use setup::Setup;
pub(crate) use stage::render_target;
pub(crate) use walk::Driver;
