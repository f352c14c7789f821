//! The platform and its device, contexts, queues and events.

pub(crate) mod context;
pub(crate) mod device;
pub(crate) mod device_info;
pub(crate) mod event;
pub(crate) mod queue;
mod schedule;
