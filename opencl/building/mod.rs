//! Builds programs, for the platform and for the layer alike.

mod binary;
mod builder;
mod origin;
mod state;

pub(crate) use binary::{Binary, Form};
pub(crate) use builder::{Builder, Refusal};
pub(crate) use origin::Origin;
pub(crate) use state::{Build, check_notify, headers, notify};
