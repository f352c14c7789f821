//! What buffers and images have in common.

use std::sync::{Arc, Mutex};

use opencl_sys::*;
use xegen::simulator::{ImageLayout, MAX_ALLOCATION, Storage};

use super::window::{Extent, Pitches, Window, distance, span};
use crate::ffi::{Answer, Callback, Destructors, Handle, Host, In, Object, Result, ensure, lock, register};
use crate::platform::context::Context;

pub(super) const KERNEL_ACCESS: cl_mem_flags = CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY;
const HOST_ACCESS: cl_mem_flags = CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS;
const HOST_POINTER: cl_mem_flags = CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR;

pub(crate) struct Memory {
    destructors: Destructors,
    handle: Handle,
    pub parts: Parts,
    pub(super) mappings: Mutex<Vec<Mapping>>,
}

/// A pointer that is mapped, with the copy that its unmapping makes, if any: to where, and from where.
type Mapping = (Host, Option<(Window, Window)>);

pub(crate) struct Parts {
    pub context: Arc<Context>,
    pub flags: cl_mem_flags,
    pub storage: Storage,
    /// The memory that the application lent, and its pitches. It has the contents only while they are mapped.
    pub host: Option<(Host, Pitches)>,
    /// What it is a part or a view of, and from which byte.
    pub parent: Option<(Arc<Memory>, usize)>,
    pub image: Option<Image>,
    pub properties: Vec<cl_mem_properties>,
}

#[derive(Clone, Copy)]
pub(crate) struct Image {
    pub kind: cl_mem_object_type,
    /// An array's layers count along the axis after its last.
    pub layout: ImageLayout,
    pub pitches: Pitches,
}

impl Object for Memory {
    const INVALID: cl_int = CL_INVALID_MEM_OBJECT;

    fn handle(&self) -> &Handle {
        &self.handle
    }
}

/// Checks them against each other and against the application's pointer.
pub(super) fn check_flags(flags: cl_mem_flags, host: Host) -> Result {
    let is_single = |group: cl_mem_flags| (flags & group).count_ones() <= 1;
    let uses_alone = flags & CL_MEM_USE_HOST_PTR == 0 || is_single(HOST_POINTER);
    let is_known = flags & !(KERNEL_ACCESS | HOST_ACCESS | HOST_POINTER) == 0;
    ensure(is_known && is_single(KERNEL_ACCESS) && is_single(HOST_ACCESS) && uses_alone, CL_INVALID_VALUE)?;
    ensure(host.is_null() == (flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR) == 0), CL_INVALID_HOST_PTR)
}

/// The device knows none.
pub(super) fn check_properties(properties: In<cl_mem_properties>) -> Result<Vec<cl_mem_properties>> {
    Some(properties.properties()).filter(|all| all.len() <= 1).ok_or(CL_INVALID_PROPERTY)
}

/// `error` is for a size that no object can have.
pub(super) fn allocate(size: usize, error: cl_int) -> Result<Storage> {
    ensure((1..=MAX_ALLOCATION).contains(&size), error)?;
    Storage::new(size, 0).ok_or(CL_MEM_OBJECT_ALLOCATION_FAILURE)
}

impl Memory {
    pub(super) fn new(parts: Parts) -> Arc<Self> {
        register(|handle| Self { destructors: Destructors::default(), handle, parts, mappings: Mutex::default() })
    }

    /// The flags of a part or a view of it, which may allow less.
    pub(super) fn pass_on(&self, mut flags: cl_mem_flags) -> Result<cl_mem_flags> {
        ensure(flags & HOST_POINTER == 0, CL_INVALID_VALUE)?;
        check_flags(flags, Host::NULL)?;
        for (group, most, least) in [(KERNEL_ACCESS, CL_MEM_READ_WRITE, 0), (HOST_ACCESS, 0, CL_MEM_HOST_NO_ACCESS)] {
            let (own, asked) = (self.parts.flags & group, flags & group);
            ensure([0, most].contains(&own) || [0, own, least].contains(&asked), CL_INVALID_VALUE)?;
            flags |= if asked == 0 { own } else { 0 };
        }
        Ok(flags | self.parts.flags & HOST_POINTER)
    }

    pub(super) fn check_host_access(&self, reads: bool, writes: bool) -> Result {
        let forbids = |only: cl_mem_flags| self.parts.flags & (only | CL_MEM_HOST_NO_ACCESS) != 0;
        ensure(
            !(reads && forbids(CL_MEM_HOST_WRITE_ONLY) || writes && forbids(CL_MEM_HOST_READ_ONLY)),
            CL_INVALID_OPERATION,
        )
    }

    /// A box from a byte, a row and a slice on.
    pub(super) fn window(self: &Arc<Self>, origin: [usize; 3], extent: Extent, pitches: Pitches) -> Result<Window> {
        Ok(Window::of_storage(&self.parts.storage, distance(origin, pitches)?, extent, pitches)?.keeping(self.clone()))
    }

    fn uses_shared_memory(&self) -> bool {
        self.parts.host.is_some_and(|(host, _)| host == Host::of(self.parts.storage.as_ptr()))
    }
}

pub(crate) fn info(memory: Arc<Memory>, name: cl_mem_info) -> Result<Answer> {
    let Parts { context, flags, storage, host, parent, image, properties } = &memory.parts;
    let lent_image = image.zip(*host).filter(|_| parent.is_none());
    Ok(match name {
        CL_MEM_TYPE => Answer::uint(image.map_or(CL_MEM_OBJECT_BUFFER, |it| it.kind)),
        CL_MEM_FLAGS => Answer::ulong(*flags),
        CL_MEM_SIZE => Answer::size(match lent_image {
            Some((Image { layout: ImageLayout { size: [_, rows, slices], .. }, .. }, (_, pitches))) => {
                span([pitches[0], rows as usize, slices as usize], pitches)?
            }
            None => storage.size(),
        }),
        CL_MEM_HOST_PTR => Answer::size(host.map_or(0, |it| it.0.address())),
        CL_MEM_MAP_COUNT => Answer::uint(lock(&memory.mappings).len() as u32),
        CL_MEM_REFERENCE_COUNT => Answer::uint(memory.handle.references()),
        CL_MEM_CONTEXT => Answer::size(context.handle().address()),
        CL_MEM_ASSOCIATED_MEMOBJECT => Answer::size(parent.as_ref().map_or(0, |it| it.0.handle.address())),
        CL_MEM_OFFSET => Answer::size(parent.as_ref().map_or(0, |it| it.1)),
        CL_MEM_USES_SVM_POINTER => Answer::truth(memory.uses_shared_memory()),
        CL_MEM_PROPERTIES => Answer::of(&properties[..]),
        _ => return Err(CL_INVALID_VALUE),
    })
}

pub(crate) fn set_destructor(memory: Arc<Memory>, callback: Option<Callback>, data: Host) -> Result {
    memory.destructors.add(&memory.handle, callback, data)
}
