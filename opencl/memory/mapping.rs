//! Mapping. The host reaches an object's own bytes, unless it lent memory for the object.

use std::sync::Arc;

use opencl_sys::*;

use super::buffer_commands::run;
use super::image_commands::Texels;
use super::object::Memory;
use super::window::{Window, distance};
use crate::ffi::{Host, In, Out, Raw, Result, ensure, lock};
use crate::platform::queue::{Command, Queue};

/// Whether they read, and whether they write. None at all stand for both.
pub(super) fn access(flags: cl_map_flags) -> Result<(bool, bool)> {
    ensure(flags & !(CL_MAP_READ | CL_MAP_WRITE) == 0 || flags == CL_MAP_WRITE_INVALIDATE_REGION, CL_INVALID_VALUE)?;
    Ok((flags & CL_MAP_READ != 0, flags != CL_MAP_READ))
}

/// Gives what the host sees.
fn map(
    command: Command,
    kind: cl_command_type,
    memory: &Memory,
    flags: cl_map_flags,
    origin: [usize; 3],
    own: Window,
) -> Result<Window> {
    let (reads, writes) = access(flags)?;
    memory.check_host_access(reads, writes && flags != 0)?;
    let lent =
        memory.parts.host.map(|(host, pitches)| Window::of_host(host, distance(origin, pitches)?, own.extent, pitches));
    let lent = lent.transpose()?.filter(|it| it.start != own.start);
    let seen = lent.clone().unwrap_or_else(|| own.clone());
    // The record must not keep the object alive.
    let bare = Window::of_host(own.start, 0, own.extent, own.pitches)?;
    let record = (seen.start, lent.clone().filter(|_| writes).map(|lent| (bare, lent)));
    let lent = lent.filter(|_| flags != CL_MAP_WRITE_INVALIDATE_REGION);
    command.submit(kind, move || lent.iter().for_each(|it| it.copy_from(&own)))?;
    lock(&memory.mappings).push(record);
    Ok(seen)
}

pub(crate) fn map_buffer(
    queue: Arc<Queue>,
    buffer: Arc<Memory>,
    blocks: cl_bool,
    flags: cl_map_flags,
    offset: usize,
    size: usize,
    count: u32,
    list: In<Raw>,
    event: Out<Raw>,
) -> Result<Host> {
    let own = run(&queue, &buffer, offset, size)?;
    Ok(map(
        queue.command(count, list, event)?.blocking(blocks),
        CL_COMMAND_MAP_BUFFER,
        &buffer,
        flags,
        [offset, 0, 0],
        own,
    )?
    .start)
}

pub(crate) fn map_image(
    queue: Arc<Queue>,
    memory: Arc<Memory>,
    blocks: cl_bool,
    flags: cl_map_flags,
    origin: In<usize>,
    region: In<usize>,
    row: Out<usize>,
    slice: Out<usize>,
    count: u32,
    list: In<Raw>,
    event: Out<Raw>,
) -> Result<Host> {
    let Texels { image, origin, window } = Texels::of(&queue, &memory, origin, region)?;
    ensure(!row.is_null() && (!slice.is_null() || image.told_pitches(image.pitches)[1] == 0), CL_INVALID_VALUE)?;
    let seen =
        map(queue.command(count, list, event)?.blocking(blocks), CL_COMMAND_MAP_IMAGE, &memory, flags, origin, window)?;
    [row, slice].into_iter().zip(image.told_pitches(seen.pitches)).for_each(|(out, pitch)| out.set(pitch));
    Ok(seen.start)
}

pub(crate) fn unmap(
    queue: Arc<Queue>,
    memory: Arc<Memory>,
    pointer: Host,
    count: u32,
    list: In<Raw>,
    event: Out<Raw>,
) -> Result {
    queue.context.expect(&memory.parts.context)?;
    let (command, mut mappings) = (queue.command(count, list, event)?, lock(&memory.mappings));
    let index = mappings.iter().rposition(|it| it.0 == pointer).ok_or(CL_INVALID_VALUE)?;
    let copy = mappings.remove(index).1.map(|(own, lent)| (own.keeping(memory.clone()), lent));
    drop(mappings);
    command.submit(CL_COMMAND_UNMAP_MEM_OBJECT, move || copy.iter().for_each(|(own, lent)| own.copy_from(lent)))
}
