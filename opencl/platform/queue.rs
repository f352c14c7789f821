//! Command queues, and the order of their commands.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, Weak};

use opencl_sys::*;

use super::context::{Context, pairs};
use super::device::Device;
use super::event::{Event, Origin};
use super::schedule;
use crate::ffi::{Answer, Handle, In, IntoRaw, Object, Out, Raw, Result, ensure, find, lock, register};

const ON_HOST: cl_command_queue_properties = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE;

pub(crate) struct Queue {
    handle: Handle,
    pub context: Arc<Context>,
    flags: cl_command_queue_properties,
    properties: Vec<cl_queue_properties>,
    order: Mutex<Order>,
    has_untold_fault: Arc<AtomicBool>,
}

/// A command that has not ended keeps its own event alive.
#[derive(Default)]
struct Order {
    /// All later commands wait for it. In order, that is the last.
    barrier: Weak<Event>,
    since: Vec<Weak<Event>>,
}

impl Order {
    fn open(&self) -> Vec<Arc<Event>> {
        self.since.iter().chain([&self.barrier]).filter_map(Weak::upgrade).collect()
    }
}

impl Object for Queue {
    const INVALID: cl_int = CL_INVALID_COMMAND_QUEUE;

    fn handle(&self) -> &Handle {
        &self.handle
    }
}

/// A command whose last three parameters have been checked.
pub(crate) struct Command {
    queue: Arc<Queue>,
    listed: Vec<Arc<Event>>,
    event: Out<Raw>,
    is_blocking: bool,
}

impl Queue {
    pub fn command(self: &Arc<Self>, count: u32, list: In<Raw>, event: Out<Raw>) -> Result<Command> {
        let listed = list.counted(count).and_then(|all| all.into_iter().map(|it| find::<Event>(it).ok()).collect());
        let listed: Vec<_> = listed.ok_or(CL_INVALID_EVENT_WAIT_LIST)?;
        listed.iter().try_for_each(|event| self.context.expect(&event.context))?;
        Ok(Command { queue: self.clone(), listed, event, is_blocking: false })
    }

    /// Many applications never look at an event. So, as on a GPU, the next call that waits fails after a fault.
    fn tell_fault(&self) -> Result {
        ensure(!self.has_untold_fault.swap(false, Relaxed), CL_OUT_OF_RESOURCES)
    }
}

impl Command {
    pub fn blocking(self, is_blocking: cl_bool) -> Self {
        Self { is_blocking: is_blocking != CL_FALSE, ..self }
    }

    pub fn submit(self, kind: cl_command_type, work: impl FnOnce() + Send + Sync + 'static) -> Result {
        self.try_to(kind, || {
            work();
            Ok(())
        })
    }

    /// The work's error becomes the status of its event.
    pub fn try_to(self, kind: cl_command_type, work: impl FnOnce() -> Result + Send + Sync + 'static) -> Result {
        let Self { queue, listed, .. } = &self;
        let origin = Origin {
            handle: queue.handle.host(),
            _queue: queue.clone(),
            is_profiled: queue.flags & CL_QUEUE_PROFILING_ENABLE != 0,
            has_untold_fault: queue.has_untold_fault.clone(),
        };
        let event = Event::new(queue.context.clone(), Some(origin), kind);
        let mut order = lock(&queue.order);
        let waits_for_all = matches!(kind, CL_COMMAND_MARKER | CL_COMMAND_BARRIER) && listed.is_empty();
        let earlier = if waits_for_all { order.open() } else { Vec::from_iter(order.barrier.upgrade()) };
        if kind == CL_COMMAND_BARRIER || queue.flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0 {
            order.barrier = Arc::downgrade(&event);
        } else {
            if order.since.len() == order.since.capacity() {
                order.since.retain(|it| it.upgrade().is_some_and(|it| !it.has_ended()));
            }
            order.since.push(Arc::downgrade(&event));
        }
        drop(order);
        let untold = queue.has_untold_fault.clone();
        let work = move || work().inspect_err(|_| untold.store(true, Relaxed));
        schedule::submit(event.clone(), Box::new(work), listed, &earlier)?;
        if self.is_blocking {
            let status = event.wait();
            let told = queue.tell_fault();
            ensure(status == CL_COMPLETE, status).and(told)?;
        }
        if !self.event.is_null() {
            self.event.set(event.into_raw().0);
        }
        Ok(())
    }
}

fn new(context: Arc<Context>, flags: cl_command_queue_properties, properties: Vec<u64>) -> Result<Arc<Queue>> {
    ensure(flags & !(ON_HOST | CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT) == 0, CL_INVALID_VALUE)?;
    ensure(flags & !ON_HOST == 0, CL_INVALID_QUEUE_PROPERTIES)?;
    let (order, has_untold_fault) = Default::default();
    Ok(register(|handle| Queue { handle, context, flags, properties, order, has_untold_fault }))
}

pub(crate) fn create(context: Arc<Context>, _: Arc<Device>, flags: cl_command_queue_properties) -> Result<Arc<Queue>> {
    ensure(flags & !ON_HOST == 0, CL_INVALID_VALUE).and_then(|()| new(context, flags, Vec::new()))
}

pub(crate) fn create_with_properties(context: Arc<Context>, _: Arc<Device>, list: In<u64>) -> Result<Arc<Queue>> {
    let (properties, mut flags) = (list.properties(), 0);
    for (name, value) in pairs(&properties, CL_INVALID_VALUE)? {
        match name {
            _ if name == u64::from(CL_QUEUE_PROPERTIES) => flags = value,
            CL_QUEUE_PRIORITY_KHR | CL_QUEUE_THROTTLE_KHR if matches!(value, 1 | 2 | 4) => {}
            _ => return Err(CL_INVALID_VALUE),
        }
    }
    new(context, flags, properties)
}

pub(crate) fn info(queue: Arc<Queue>, name: cl_command_queue_info) -> Result<Answer> {
    Ok(match name {
        CL_QUEUE_CONTEXT => Answer::size(queue.context.handle().address()),
        CL_QUEUE_DEVICE => Answer::size(queue.context.device.handle().address()),
        CL_QUEUE_REFERENCE_COUNT => Answer::uint(queue.handle.references()),
        CL_QUEUE_PROPERTIES => Answer::ulong(queue.flags),
        CL_QUEUE_PROPERTIES_ARRAY => Answer::of(&queue.properties[..]),
        CL_QUEUE_DEVICE_DEFAULT => Answer::size(0),
        CL_QUEUE_SIZE => return Err(CL_INVALID_COMMAND_QUEUE),
        _ => return Err(CL_INVALID_VALUE),
    })
}

pub(crate) fn finish(queue: Arc<Queue>) -> Result {
    let open = lock(&queue.order).open();
    open.iter().for_each(|event| _ = event.wait());
    queue.tell_fault()
}

pub(crate) fn marker(queue: Arc<Queue>, count: u32, list: In<Raw>, event: Out<Raw>) -> Result {
    queue.command(count, list, event)?.submit(CL_COMMAND_MARKER, || ())
}

pub(crate) fn barrier(queue: Arc<Queue>, count: u32, list: In<Raw>, event: Out<Raw>) -> Result {
    queue.command(count, list, event)?.submit(CL_COMMAND_BARRIER, || ())
}

pub(crate) fn old_marker(queue: Arc<Queue>, event: Out<Raw>) -> Result {
    ensure(!event.is_null(), CL_INVALID_VALUE).and_then(|()| marker(queue, 0, In::NULL, event))
}

pub(crate) fn old_barrier(queue: Arc<Queue>) -> Result {
    barrier(queue, 0, In::NULL, Out::NULL)
}

pub(crate) fn old_wait(queue: Arc<Queue>, count: u32, list: In<Raw>) -> Result {
    ensure(count > 0 && !list.is_null(), CL_INVALID_VALUE)?;
    let respell = |code| if code == CL_INVALID_EVENT_WAIT_LIST { CL_INVALID_EVENT } else { code };
    barrier(queue, count, list, Out::NULL).map_err(respell)
}
