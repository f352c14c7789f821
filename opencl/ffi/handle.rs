//! The handles of objects, and their counts of references.

use std::any::Any;
use std::collections::{BTreeMap, VecDeque};
use std::ffi::c_void;
use std::sync::{Arc, Mutex, OnceLock, Weak};

use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::*;

use super::{FromRaw, Host, IntoRaw, Raw, Result, lock};

/// The loader reads through a handle before we see it, so none is ever freed. One is used again after so many others
/// have been released, and until then a stale one gets an error.
const QUARANTINE: usize = 1 << 16;

pub(crate) trait Object: Any + Send + Sync {
    /// The code for a handle that is no such object.
    const INVALID: cl_int;

    fn handle(&self) -> &Handle;
}

/// The address of a pointer to the table of entry points.
pub(crate) struct Handle(Host);

struct Entry {
    /// An object also lives while others or commands need it.
    object: Weak<dyn Any + Send + Sync>,
    /// One for each of the application's references.
    references: Option<(Arc<dyn Any + Send + Sync>, u32)>,
}

struct Registry {
    entries: BTreeMap<usize, Entry>,
    retired: VecDeque<Host>,
}

static REGISTRY: Mutex<Registry> = Mutex::new(Registry { entries: BTreeMap::new(), retired: VecDeque::new() });
static DISPATCH: OnceLock<Host> = OnceLock::new();

/// Before the first object is made.
pub(crate) fn set_dispatch(make: fn() -> cl_icd_dispatch) {
    DISPATCH.get_or_init(|| Host::of(Box::leak(Box::new(make()))));
}

impl Handle {
    pub fn address(&self) -> usize {
        self.0.address()
    }

    pub fn host(&self) -> Host {
        self.0
    }

    pub fn raw(&self) -> Raw {
        self.0.raw()
    }

    /// The application's.
    pub fn references(&self) -> u32 {
        lock(&REGISTRY).entries.get(&self.address()).and_then(|it| it.references.as_ref()).map_or(0, |it| it.1)
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        let mut registry = lock(&REGISTRY);
        registry.entries.remove(&self.address());
        registry.retired.push_back(self.0);
    }
}

/// The application has no reference to it yet.
pub(crate) fn register<T: Object>(make: impl FnOnce(Handle) -> T) -> Arc<T> {
    let reused =
        Some(lock(&REGISTRY)).filter(|it| it.retired.len() > QUARANTINE).and_then(|mut it| it.retired.pop_front());
    let fresh = || Host::of(Box::leak(Box::new(*DISPATCH.get().expect("a platform comes first"))));
    let object = Arc::new(make(Handle(reused.unwrap_or_else(fresh))));
    let entry = Entry { object: Arc::downgrade(&object) as _, references: None };
    lock(&REGISTRY).entries.insert(object.handle().address(), entry);
    object
}

pub(crate) fn find<T: Object>(raw: Raw) -> Result<Arc<T>> {
    let object = lock(&REGISTRY).entries.get(&raw.addr()).and_then(|entry| entry.object.upgrade());
    object.and_then(|object| object.downcast().ok()).ok_or(T::INVALID)
}

pub(crate) fn retain<T: Object>(object: Arc<T>) -> Result {
    let mut registry = lock(&REGISTRY);
    let entry = registry.entries.get_mut(&object.handle().address()).ok_or(T::INVALID)?;
    entry.references.get_or_insert_with(|| (object.clone(), 0)).1 += 1;
    Ok(())
}

/// `object` keeps it from being dropped under the lock.
pub(crate) fn release<T: Object>(object: Arc<T>) -> Result {
    let mut registry = lock(&REGISTRY);
    let references = &mut registry.entries.get_mut(&object.handle().address()).ok_or(T::INVALID)?.references;
    references.as_mut().ok_or(T::INVALID)?.1 -= 1;
    references.take_if(|it| it.1 == 0);
    Ok(())
}

impl<T: Object> FromRaw<Raw> for Arc<T> {
    unsafe fn from_raw(raw: Raw) -> Result<Self> {
        find(raw)
    }
}

impl<T: Object> IntoRaw for Arc<T> {
    fn into_raw(self) -> (Raw, cl_int) {
        (self.handle().raw(), retain(self).err().unwrap_or(CL_SUCCESS))
    }
}

pub(crate) type Callback = unsafe extern "C" fn(Raw, *mut c_void);

/// What the application wants called when an object goes, from the last that it set.
#[derive(Default)]
pub(crate) struct Destructors(Mutex<Vec<(Callback, Host, Host)>>);

impl Destructors {
    pub fn add(&self, handle: &Handle, callback: Option<Callback>, data: Host) -> Result {
        lock(&self.0).push((callback.ok_or(CL_INVALID_VALUE)?, handle.0, data));
        Ok(())
    }
}

impl Drop for Destructors {
    fn drop(&mut self) {
        for (callback, handle, data) in lock(&self.0).drain(..).rev() {
            // SAFETY: the application gave the function for these parameters.
            unsafe { callback(handle.raw(), data.raw()) };
        }
    }
}
