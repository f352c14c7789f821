//! The driver's part: memory, binding tables and the payload, all from `ze_info`.

mod arguments;
mod diagnose;
mod dispatch;
mod error;
mod group;
mod heaps;
mod layout;
mod prepare;
mod printf;
mod range;
mod request;
mod run;
mod seat;
mod setup;
mod stage;
mod threads;
mod walk;

pub(crate) use dispatch::{segment_address, symbol_address};
pub(crate) use error::{Error, Fault};
pub(crate) use heaps::driver_symbol;
pub use range::Range;
pub use request::{Argument, GlobalRaces, Launch};
pub(crate) use request::{DEFAULT_STEP_LIMIT, Kernel};
pub(crate) use run::Outcome;
pub use setup::Setup;
pub(crate) use stage::render_target;
pub use walk::Driver;
