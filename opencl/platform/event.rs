//! Events and their callbacks.

use std::ffi::c_void;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Condvar, Mutex, PoisonError};

use opencl_sys::*;

use super::context::Context;
use crate::ffi::{Answer, Handle, Host, In, Object, Raw, Result, ensure, find, lock, register};

type Listener = Box<dyn FnOnce(cl_int) + Send>;

/// What an event knows of its queue.
pub(crate) struct Origin {
    pub handle: Host,
    /// The queue, which lives as long.
    pub _queue: Arc<dyn Send + Sync>,
    pub is_profiled: bool,
    /// A kernel has failed there, and the application has not been told.
    pub has_untold_fault: Arc<AtomicBool>,
}

pub(crate) struct Event {
    handle: Handle,
    pub context: Arc<Context>,
    origin: Option<Origin>,
    kind: cl_command_type,
    state: Mutex<State>,
    ended: Condvar,
}

struct State {
    /// It falls from `CL_QUEUED` to `CL_COMPLETE`, or to an error.
    status: cl_int,
    /// When it reached each of those.
    times: [u64; 4],
    /// Each with the status that it waits for.
    listeners: Vec<(cl_int, Listener)>,
}

impl Object for Event {
    const INVALID: cl_int = CL_INVALID_EVENT;

    fn handle(&self) -> &Handle {
        &self.handle
    }
}

impl Event {
    /// A user's event has no origin.
    pub fn new(context: Arc<Context>, origin: Option<Origin>, kind: cl_command_type) -> Arc<Self> {
        let status = if origin.is_some() { CL_QUEUED } else { CL_SUBMITTED };
        let state = Mutex::new(State { status, times: [context.device.now(); 4], listeners: Vec::new() });
        register(|handle| Self { handle, context, origin, kind, state, ended: Condvar::new() })
    }

    /// Says whether it had not come so far.
    pub fn advance(&self, status: cl_int) -> bool {
        let mut state = lock(&self.state);
        if state.status <= status.max(CL_COMPLETE) {
            return false;
        }
        state.status = status;
        state.times[..=status.max(CL_COMPLETE) as usize].fill(self.context.device.now());
        let due: Vec<_> = state.listeners.extract_if(.., |it| it.0 >= status).collect();
        drop(state);
        // A callback may need a lock that a waiting thread holds.
        self.ended.notify_all();
        due.into_iter().for_each(|(_, listener)| listener(status));
        true
    }

    pub fn when(&self, awaited: cl_int, listener: impl FnOnce(cl_int) + Send + 'static) {
        let mut state = lock(&self.state);
        match state.status {
            status if status > awaited => state.listeners.push((awaited, Box::new(listener))),
            status => {
                drop(state);
                listener(status);
            }
        }
    }

    pub fn has_ended(&self) -> bool {
        lock(&self.state).status <= CL_COMPLETE
    }

    /// Gives its last status.
    pub fn wait(&self) -> cl_int {
        let state = self.ended.wait_while(lock(&self.state), |it| it.status > CL_COMPLETE);
        state.unwrap_or_else(PoisonError::into_inner).status
    }

    /// The application learns this status of it.
    fn told(&self, status: cl_int) -> cl_int {
        self.origin.iter().filter(|_| status < CL_COMPLETE).for_each(|it| it.has_untold_fault.store(false, Relaxed));
        status
    }
}

pub(crate) fn create_user(context: Arc<Context>) -> Result<Arc<Event>> {
    Ok(Event::new(context, None, CL_COMMAND_USER))
}

pub(crate) fn set_user_status(event: Arc<Event>, status: cl_int) -> Result {
    ensure(event.origin.is_none(), CL_INVALID_EVENT)?;
    ensure(status <= CL_COMPLETE, CL_INVALID_VALUE)?;
    ensure(event.advance(status), CL_INVALID_OPERATION)
}

pub(crate) fn wait_for(count: u32, events: In<Raw>) -> Result {
    let events = events.counted(count).filter(|it| !it.is_empty()).ok_or(CL_INVALID_VALUE)?;
    let events = events.into_iter().map(find::<Event>).collect::<Result<Vec<_>>>()?;
    events.iter().try_for_each(|event| event.context.expect(&events[0].context))?;
    let worst = events.iter().map(|event| event.told(event.wait())).min();
    ensure(worst == Some(CL_COMPLETE), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)
}

pub(crate) fn set_callback(
    event: Arc<Event>,
    awaited: cl_int,
    callback: Option<unsafe extern "C" fn(Raw, cl_int, *mut c_void)>,
    data: Host,
) -> Result {
    let callback = callback.filter(|_| (CL_COMPLETE..=CL_SUBMITTED).contains(&awaited)).ok_or(CL_INVALID_VALUE)?;
    let handle = event.handle.host();
    // SAFETY: the application gave the function for these parameters.
    event.when(awaited, move |status| unsafe {
        callback(handle.raw(), if status < CL_COMPLETE { status } else { awaited }, data.raw())
    });
    Ok(())
}

pub(crate) fn info(event: Arc<Event>, name: cl_event_info) -> Result<Answer> {
    Ok(match name {
        CL_EVENT_COMMAND_QUEUE => Answer::size(event.origin.as_ref().map_or(0, |it| it.handle.address())),
        CL_EVENT_CONTEXT => Answer::size(event.context.handle().address()),
        CL_EVENT_COMMAND_TYPE => Answer::uint(event.kind),
        CL_EVENT_COMMAND_EXECUTION_STATUS => Answer::of(&event.told(lock(&event.state).status)),
        CL_EVENT_REFERENCE_COUNT => Answer::uint(event.handle.references()),
        _ => return Err(CL_INVALID_VALUE),
    })
}

pub(crate) fn profiling_info(event: Arc<Event>, name: cl_profiling_info) -> Result<Answer> {
    let (state, is_profiled) = (lock(&event.state), event.origin.as_ref().is_some_and(|it| it.is_profiled));
    ensure(is_profiled && state.status == CL_COMPLETE, CL_PROFILING_INFO_NOT_AVAILABLE)?;
    let status = match name {
        CL_PROFILING_COMMAND_QUEUED => CL_QUEUED,
        CL_PROFILING_COMMAND_SUBMIT => CL_SUBMITTED,
        CL_PROFILING_COMMAND_START => CL_RUNNING,
        CL_PROFILING_COMMAND_END | CL_PROFILING_COMMAND_COMPLETE => CL_COMPLETE,
        _ => return Err(CL_INVALID_VALUE),
    };
    Ok(Answer::ulong(state.times[status as usize]))
}
