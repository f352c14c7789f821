//! The thread that a compilation runs on.

use std::num::NonZeroUsize;

use crate::error::{Error, ErrorKind, Result};
use crate::llvm::Input;
use crate::options::Options;

/// LLVM recurses on deeply nested input. Only the pages that are touched take memory.
const STACK_BYTES: usize = 1 << 30;

/// Runs `work` with a deep stack, on a thread that is given up if LLVM crashes.
pub(super) fn on_own_thread<T: Send + 'static>(
    input: &Input,
    options: &Options,
    work: impl FnOnce(&Input, &Options) -> Result<T> + Send + 'static,
) -> Result<T> {
    // A caller on rayon's pool blocks one of its threads, and others like it may block all the rest.
    let on_pool = rayon::current_thread_index().map(|_| NonZeroUsize::MIN);
    let spawn = |job| match options.jobs.or(on_pool) {
        // One thread does it all, so the kernels are not handed to another.
        Some(NonZeroUsize::MIN) => {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(1).stack_size(STACK_BYTES).build();
            pool.map(|pool| pool.spawn(job)).map_err(no_thread)
        }
        _ => std::thread::Builder::new().stack_size(STACK_BYTES).spawn(job).map(drop).map_err(no_thread),
    };
    let own = (input.clone(), options.clone());
    crate::llvm::survive_crashes(&input.name(), move || work(&own.0, &own.1), spawn)
}

pub(super) fn no_thread(error: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Io, format!("cannot start a thread: {error}"))
}
