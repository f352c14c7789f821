//! Runs each command once its events have ended. One thread takes them in turn, and a kernel spreads over all cores.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, LazyLock, mpsc};

use opencl_sys::*;

use super::event::Event;
use crate::ffi::Result;

const STACK_BYTES: usize = 64 << 20;

pub(super) type Work = Box<dyn FnOnce() -> Result + Send + Sync>;

struct Job {
    event: Arc<Event>,
    work: Work,
    /// An event of its list has failed.
    is_doomed: AtomicBool,
}

static READY: LazyLock<Option<mpsc::Sender<Job>>> = LazyLock::new(|| {
    let (sender, receiver) = mpsc::channel();
    let thread = std::thread::Builder::new().name("xegen device".into()).stack_size(STACK_BYTES);
    thread.spawn(move || receiver.into_iter().for_each(run)).ok().map(|_| sender)
});

/// What the work holds is dropped before its event ends.
fn run(Job { event, work, is_doomed }: Job) {
    let result = if is_doomed.into_inner() {
        drop(work);
        Err(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)
    } else {
        event.advance(CL_RUNNING);
        catch_unwind(AssertUnwindSafe(work)).unwrap_or(Err(CL_OUT_OF_HOST_MEMORY))
    };
    event.advance(result.err().unwrap_or(CL_COMPLETE));
}

/// The work needs `listed` to succeed, and `earlier` only to end.
pub(super) fn submit(event: Arc<Event>, work: Work, listed: &[Arc<Event>], earlier: &[Arc<Event>]) -> Result {
    let Some(ready) = READY.as_ref() else {
        event.advance(CL_OUT_OF_HOST_MEMORY);
        return Err(CL_OUT_OF_HOST_MEMORY);
    };
    // Each event that it waits for has a share of the job, and the last to end sends it on.
    let give_up = |share: Arc<Job>| _ = Arc::into_inner(share).map(|job| ready.send(job));
    event.advance(CL_SUBMITTED);
    let job = Arc::new(Job { event, work, is_doomed: AtomicBool::new(false) });
    for (other, is_needed) in listed.iter().map(|it| (it, true)).chain(earlier.iter().map(|it| (it, false))) {
        let share = job.clone();
        other.when(CL_COMPLETE, move |status| {
            share.is_doomed.fetch_or(is_needed && status < CL_COMPLETE, Relaxed);
            give_up(share);
        });
    }
    give_up(job);
    Ok(())
}
