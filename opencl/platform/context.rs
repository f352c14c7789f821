//! Contexts.

use std::collections::BTreeMap;
use std::ffi::{CString, c_char, c_void};
use std::sync::{Arc, Mutex};

use opencl_sys::*;
use xegen::simulator::Storage;

use super::device::{Device, Platform};
use crate::ffi::{Answer, Callback, Destructors, Handle, Host, In, Object, Raw, Result, ensure, find, register, tell};

type Notify = unsafe extern "C" fn(*const c_char, *const c_void, usize, *mut c_void);

pub(crate) struct Context {
    destructors: Destructors,
    handle: Handle,
    pub device: Arc<Device>,
    properties: Vec<cl_context_properties>,
    notify: Option<(Notify, Host)>,
    /// Shared virtual memory, by its address.
    pub shared: Mutex<BTreeMap<usize, Storage>>,
}

impl Object for Context {
    const INVALID: cl_int = CL_INVALID_CONTEXT;

    fn handle(&self) -> &Handle {
        &self.handle
    }
}

impl Context {
    /// Fails unless the other is the same.
    pub fn expect(self: &Arc<Self>, other: &Arc<Self>) -> Result {
        ensure(Arc::ptr_eq(self, other), CL_INVALID_CONTEXT)
    }

    /// Tells the user, and the application if it listens.
    pub fn report(&self, message: &str) {
        tell(message);
        if let Some(((notify, data), text)) = self.notify.zip(CString::new(message).ok()) {
            // SAFETY: the application gave the function for these parameters.
            unsafe { notify(text.as_ptr(), std::ptr::null(), 0, data.raw()) };
        }
    }
}

/// Each name with its value. `error` is for a name that comes twice.
pub(crate) fn pairs<T: Copy + Ord>(properties: &[T], error: cl_int) -> Result<BTreeMap<T, T>> {
    let pairs: BTreeMap<_, _> = properties.chunks_exact(2).map(|pair| (pair[0], pair[1])).collect();
    ensure(pairs.len() == properties.len() / 2, error).map(|()| pairs)
}

pub(crate) fn create(
    properties: In<cl_context_properties>,
    count: u32,
    devices: In<Raw>,
    notify: Option<Notify>,
    data: Host,
) -> Result<Arc<Context>> {
    let devices = devices.counted(count).filter(|it| !it.is_empty()).ok_or(CL_INVALID_VALUE)?;
    devices.into_iter().try_for_each(|device| find::<Device>(device).map(drop))?;
    create_from_type(properties, CL_DEVICE_TYPE_ALL, notify, data)
}

pub(crate) fn create_from_type(
    properties: In<cl_context_properties>,
    kind: cl_device_type,
    notify: Option<Notify>,
    data: Host,
) -> Result<Arc<Context>> {
    let properties = properties.properties();
    for (name, value) in pairs(&properties, CL_INVALID_PROPERTY)? {
        match name {
            CL_CONTEXT_PLATFORM => find::<Platform>(std::ptr::without_provenance_mut(value as usize)).map(drop)?,
            CL_CONTEXT_INTEROP_USER_SYNC if value == 0 || value == 1 => {}
            _ => return Err(CL_INVALID_PROPERTY),
        }
    }
    ensure(notify.is_some() || data.is_null(), CL_INVALID_VALUE)?;
    let (device, notify, (destructors, shared)) = (Device::of_type(kind)?, notify.zip(Some(data)), Default::default());
    Ok(register(|handle| Context { destructors, handle, device, properties, notify, shared }))
}

pub(crate) fn info(context: Arc<Context>, name: cl_context_info) -> Result<Answer> {
    Ok(match name {
        CL_CONTEXT_REFERENCE_COUNT => Answer::uint(context.handle.references()),
        CL_CONTEXT_NUM_DEVICES => Answer::uint(1),
        CL_CONTEXT_DEVICES => Answer::size(context.device.handle().address()),
        CL_CONTEXT_PROPERTIES => Answer::of(&context.properties[..]),
        _ => return Err(CL_INVALID_VALUE),
    })
}

pub(crate) fn set_destructor(context: Arc<Context>, callback: Option<Callback>, data: Host) -> Result {
    context.destructors.add(&context.handle, callback, data)
}
