//! Reading, writing, copying and filling buffers.

use std::ffi::c_void;
use std::sync::Arc;

use opencl_sys::*;

use super::object::Memory;
use super::window::{Extent, Pitches, Window, distance};
use crate::ffi::{Host, In, Out, Raw, Result, ensure, find};
use crate::platform::queue::{Command, Queue};

pub(super) fn triple(values: In<usize>) -> Result<[usize; 3]> {
    values.cast().read().ok_or(CL_INVALID_VALUE)
}

fn window(queue: &Queue, buffer: &Arc<Memory>, origin: [usize; 3], extent: Extent, pitches: Pitches) -> Result<Window> {
    ensure(buffer.parts.image.is_none(), CL_INVALID_MEM_OBJECT)?;
    queue.context.expect(&buffer.parts.context)?;
    buffer.window(origin, extent, pitches)
}

/// A run of a buffer's bytes.
pub(super) fn run(queue: &Queue, buffer: &Arc<Memory>, offset: usize, size: usize) -> Result<Window> {
    window(queue, buffer, [offset, 0, 0], [size, 1, 1], [0; 2])
}

/// 0 stands for the least.
pub(super) fn pitches([bytes, rows, _]: Extent, [row, slice]: Pitches) -> Result<Pitches> {
    let row = if row == 0 { bytes } else { row };
    let least = row.checked_mul(rows).ok_or(CL_INVALID_VALUE)?;
    let slice = if slice == 0 { least } else { slice };
    ensure(row >= bytes && slice >= least, CL_INVALID_VALUE).map(|()| [row, slice])
}

fn rectangle_pitches(extent: Extent, given: Pitches) -> Result<Pitches> {
    let [row, slice] = pitches(extent, given)?;
    ensure(slice.is_multiple_of(row), CL_INVALID_VALUE).map(|()| [row, slice])
}

fn rectangle(
    queue: &Queue,
    buffer: &Arc<Memory>,
    origin: In<usize>,
    region: In<usize>,
    given: Pitches,
) -> Result<Window> {
    let extent = triple(region)?;
    window(queue, buffer, triple(origin)?, extent, rectangle_pitches(extent, given)?)
}

fn host_rectangle(host: Host, origin: In<usize>, extent: Extent, given: Pitches) -> Result<Window> {
    let pitches = rectangle_pitches(extent, given)?;
    Window::of_host(host, distance(triple(origin)?, pitches)?, extent, pitches)
}

/// Between an object and the host.
pub(super) fn transfer(command: Command, kind: cl_command_type, memory: &Memory, own: Window, host: Window) -> Result {
    let reads = matches!(kind, CL_COMMAND_READ_BUFFER | CL_COMMAND_READ_BUFFER_RECT | CL_COMMAND_READ_IMAGE);
    memory.check_host_access(reads, !reads)?;
    command.submit(kind, move || if reads { host.copy_from(&own) } else { own.copy_from(&host) })
}

pub(super) fn copy_apart(command: Command, kind: cl_command_type, to: Window, from: Window) -> Result {
    ensure(!to.overlaps(&from), CL_MEM_COPY_OVERLAP)?;
    command.submit(kind, move || to.copy_from(&from))
}

/// `KIND` says whether it reads or writes.
pub(crate) fn move_run<const KIND: cl_command_type>(
    queue: Arc<Queue>,
    buffer: Arc<Memory>,
    blocks: cl_bool,
    offset: usize,
    size: usize,
    host: Host,
    count: u32,
    list: In<Raw>,
    event: Out<Raw>,
) -> Result {
    let own = run(&queue, &buffer, offset, size)?;
    let host = Window::of_host(host, 0, own.extent, [0; 2])?;
    transfer(queue.command(count, list, event)?.blocking(blocks), KIND, &buffer, own, host)
}

pub(crate) fn move_rectangle<const KIND: cl_command_type>(
    queue: Arc<Queue>,
    buffer: Arc<Memory>,
    blocks: cl_bool,
    origin: In<usize>,
    host_origin: In<usize>,
    region: In<usize>,
    row: usize,
    slice: usize,
    host_row: usize,
    host_slice: usize,
    host: Host,
    count: u32,
    list: In<Raw>,
    event: Out<Raw>,
) -> Result {
    let own = rectangle(&queue, &buffer, origin, region, [row, slice])?;
    let host = host_rectangle(host, host_origin, own.extent, [host_row, host_slice])?;
    transfer(queue.command(count, list, event)?.blocking(blocks), KIND, &buffer, own, host)
}

pub(crate) fn copy(
    queue: Arc<Queue>,
    source: Arc<Memory>,
    target: Arc<Memory>,
    from: usize,
    to: usize,
    size: usize,
    count: u32,
    list: In<Raw>,
    event: Out<Raw>,
) -> Result {
    let (from, to) = (run(&queue, &source, from, size)?, run(&queue, &target, to, size)?);
    copy_apart(queue.command(count, list, event)?, CL_COMMAND_COPY_BUFFER, to, from)
}

pub(crate) fn copy_rectangle(
    queue: Arc<Queue>,
    source: Arc<Memory>,
    target: Arc<Memory>,
    from: In<usize>,
    to: In<usize>,
    region: In<usize>,
    source_row: usize,
    source_slice: usize,
    target_row: usize,
    target_slice: usize,
    count: u32,
    list: In<Raw>,
    event: Out<Raw>,
) -> Result {
    let from = rectangle(&queue, &source, from, region, [source_row, source_slice])?;
    let to = rectangle(&queue, &target, to, region, [target_row, target_slice])?;
    let differ = (0..2).all(|axis| from.pitches[axis] != to.pitches[axis]);
    ensure(!(differ && Arc::ptr_eq(&source, &target)), CL_INVALID_VALUE)?;
    copy_apart(queue.command(count, list, event)?, CL_COMMAND_COPY_BUFFER_RECT, to, from)
}

/// It must divide the offset and the size.
pub(super) fn pattern(pattern: In<c_void>, length: usize, offset: usize, size: usize) -> Result<Vec<u8>> {
    ensure(length.is_power_of_two() && length <= 128 && (offset | size).is_multiple_of(length), CL_INVALID_VALUE)?;
    pattern.cast().list(length).ok_or(CL_INVALID_VALUE)
}

pub(crate) fn fill(
    queue: Arc<Queue>,
    buffer: Arc<Memory>,
    bytes: In<c_void>,
    length: usize,
    offset: usize,
    size: usize,
    count: u32,
    list: In<Raw>,
    event: Out<Raw>,
) -> Result {
    // No bytes at all may be filled.
    let window = if size == 0 {
        run(&queue, &buffer, offset.saturating_sub(1), 1).map(|_| None)?
    } else {
        Some(run(&queue, &buffer, offset, size)?)
    };
    let pattern = pattern(bytes, length, offset, size)?;
    queue
        .command(count, list, event)?
        .submit(CL_COMMAND_FILL_BUFFER, move || window.iter().for_each(|it| it.fill(&pattern)))
}

pub(super) fn check_migration(flags: cl_mem_migration_flags) -> Result {
    ensure(flags & !(CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED) == 0, CL_INVALID_VALUE)
}

/// All memory is the host's already.
pub(crate) fn migrate(
    queue: Arc<Queue>,
    objects: u32,
    memories: In<Raw>,
    flags: cl_mem_migration_flags,
    count: u32,
    list: In<Raw>,
    event: Out<Raw>,
) -> Result {
    let memories = memories.counted(objects).filter(|it| !it.is_empty()).ok_or(CL_INVALID_VALUE)?;
    memories.into_iter().try_for_each(|it| queue.context.expect(&find::<Memory>(it)?.parts.context))?;
    check_migration(flags)?;
    queue.command(count, list, event)?.submit(CL_COMMAND_MIGRATE_MEM_OBJECTS, || ())
}
