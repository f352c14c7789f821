//! Shared virtual memory, at the grain of whole allocations. Kernels reach it at the host's addresses.

use std::ffi::c_void;
use std::sync::Arc;

use opencl_sys::*;
use xegen::simulator::{MAX_ALLOCATION, Storage};

use super::buffer_commands::{check_migration, copy_apart, pattern};
use super::mapping::access;
use super::object::KERNEL_ACCESS;
use super::window::Window;
use crate::ffi::{Host, In, Object, Out, Raw, Result, ensure, find, lock};
use crate::platform::context::Context;
use crate::platform::queue::Queue;

/// Of the allocation that a pointer is in, from there on.
pub(crate) fn rest(context: &Context, pointer: Host) -> Option<Storage> {
    let all = lock(&context.shared);
    let (start, storage) = all.range(..=pointer.address()).next_back()?;
    storage.part(pointer.address() - start..storage.size())
}

fn window(context: &Context, pointer: Host, size: usize) -> Result<Window> {
    Window::of_storage(&rest(context, pointer).ok_or(CL_INVALID_VALUE)?, 0, [size, 1, 1], [0; 2])
}

pub(crate) extern "C" fn allocate(context: Raw, flags: cl_svm_mem_flags, size: usize, alignment: u32) -> Raw {
    let is_valid = flags & !KERNEL_ACCESS == 0
        && flags.count_ones() <= 1
        && (1..=MAX_ALLOCATION).contains(&size)
        && (alignment == 0 || alignment.is_power_of_two());
    let made = || {
        let (context, storage) =
            (find::<Context>(context).ok().filter(|_| is_valid)?, Storage::new(size, alignment as usize)?);
        let start = Host::of(storage.as_ptr());
        lock(&context.shared).insert(start.address(), storage);
        Some(start)
    };
    made().unwrap_or(Host::NULL).raw()
}

pub(crate) extern "C" fn free(context: Raw, pointer: Raw) {
    _ = find::<Context>(context).map(|context| lock(&context.shared).remove(&pointer.addr()));
}

type Free = unsafe extern "C" fn(Raw, u32, *mut Raw, *mut c_void);

pub(crate) fn free_later(
    queue: Arc<Queue>,
    number: u32,
    pointers: In<Raw>,
    callback: Option<Free>,
    data: Host,
    count: u32,
    list: In<Raw>,
    event: Out<Raw>,
) -> Result {
    let pointers: Vec<_> =
        pointers.counted(number).ok_or(CL_INVALID_VALUE)?.into_iter().map(|it| Host::of(it)).collect();
    queue.command(count, list, event)?.submit(CL_COMMAND_SVM_FREE, move || {
        let mut pointers: Vec<_> = pointers.into_iter().map(Host::raw).collect();
        match callback {
            // SAFETY: the application gave the function for these parameters.
            Some(callback) => unsafe { callback(queue.handle().raw(), number, pointers.as_mut_ptr(), data.raw()) },
            None => pointers.into_iter().for_each(|it| free(queue.context.handle().raw(), it)),
        }
    })
}

pub(crate) fn copy(
    queue: Arc<Queue>,
    blocks: cl_bool,
    to: Host,
    from: Host,
    size: usize,
    count: u32,
    list: In<Raw>,
    event: Out<Raw>,
) -> Result {
    let command = queue.command(count, list, event)?.blocking(blocks);
    if size == 0 {
        return command.submit(CL_COMMAND_SVM_MEMCPY, || ());
    }
    // Either may be any memory of the host's, even just after an allocation.
    let [to, from] = [to, from].map(|pointer| match rest(&queue.context, pointer).filter(|it| it.size() > 0) {
        Some(_) => window(&queue.context, pointer, size),
        None => Window::of_host(pointer, 0, [size, 1, 1], [0; 2]),
    });
    copy_apart(command, CL_COMMAND_SVM_MEMCPY, to?, from?)
}

pub(crate) fn fill(
    queue: Arc<Queue>,
    pointer: Host,
    bytes: In<c_void>,
    length: usize,
    size: usize,
    count: u32,
    list: In<Raw>,
    event: Out<Raw>,
) -> Result {
    let window = (size > 0).then(|| window(&queue.context, pointer, size)).transpose()?;
    let pattern = pattern(bytes, length, pointer.address(), size)?;
    queue
        .command(count, list, event)?
        .submit(CL_COMMAND_SVM_MEMFILL, move || window.iter().for_each(|it| it.fill(&pattern)))
}

pub(crate) fn map(
    queue: Arc<Queue>,
    blocks: cl_bool,
    flags: cl_map_flags,
    pointer: Host,
    size: usize,
    count: u32,
    list: In<Raw>,
    event: Out<Raw>,
) -> Result {
    access(flags).and(window(&queue.context, pointer, size))?;
    queue.command(count, list, event)?.blocking(blocks).submit(CL_COMMAND_SVM_MAP, || ())
}

pub(crate) fn unmap(queue: Arc<Queue>, pointer: Host, count: u32, list: In<Raw>, event: Out<Raw>) -> Result {
    window(&queue.context, pointer, 1)?;
    queue.command(count, list, event)?.submit(CL_COMMAND_SVM_UNMAP, || ())
}

pub(crate) fn migrate(
    queue: Arc<Queue>,
    number: u32,
    pointers: In<*const c_void>,
    sizes: In<usize>,
    flags: cl_mem_migration_flags,
    count: u32,
    list: In<Raw>,
    event: Out<Raw>,
) -> Result {
    let (pointers, sizes) =
        (pointers.counted(number).unwrap_or_default(), sizes.list(number as usize).unwrap_or_default());
    ensure(!pointers.is_empty(), CL_INVALID_VALUE).and(check_migration(flags))?;
    for (index, pointer) in pointers.into_iter().enumerate() {
        window(&queue.context, Host::of(pointer), sizes.get(index).map_or(1, |&size| size.max(1)))?;
    }
    queue.command(count, list, event)?.submit(CL_COMMAND_SVM_MIGRATE_MEM, || ())
}
