//! What the stages of a compilation take.

use std::time::{Duration, Instant};

pub(super) fn timed<T>(total: &mut Duration, stage: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = stage();
    *total += start.elapsed();
    result
}

#[derive(Default)]
pub(super) struct Timings {
    pub frontend: Duration,
    pub optimize: Duration,
    pub backend: Duration,
    /// The first part of the backend's time.
    pub import: Duration,
    pub finalize: Duration,
}

/// What each stage of the backend took for one kernel.
#[derive(Clone, Copy, Default)]
pub(crate) struct Stages {
    pub passes: Duration,
    pub select: Duration,
    pub emit: Duration,
    pub print: Duration,
}
