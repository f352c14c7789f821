//! Reading, writing, copying and filling images.

use std::ffi::c_void;
use std::sync::Arc;

use opencl_sys::*;
use xegen::simulator::ChannelOrder;

use super::buffer_commands::{copy_apart, run, transfer, triple};
use super::object::{Image, Memory};
use super::window::{Window, packed};
use crate::ffi::{Host, In, Out, Raw, Result, ensure};
use crate::platform::queue::Queue;

/// A box of an image's texels.
pub(super) struct Texels {
    pub image: Image,
    /// Its first byte, row and slice.
    pub origin: [usize; 3],
    pub window: Window,
}

impl Texels {
    pub fn of(queue: &Queue, memory: &Arc<Memory>, origin: In<usize>, region: In<usize>) -> Result<Self> {
        let image = memory.parts.image.ok_or(CL_INVALID_MEM_OBJECT)?;
        queue.context.expect(&memory.parts.context)?;
        let (origin, region) = (triple(origin)?, triple(region)?);
        let is_inside = |axis: usize| origin[axis].saturating_add(region[axis]) <= image.layout.size[axis] as usize;
        ensure((0..3).all(is_inside), CL_INVALID_VALUE)?;
        let [origin, extent] = [origin, region].map(|[x, y, z]| [x * image.layout.texel_bytes() as usize, y, z]);
        Ok(Self { image, origin, window: memory.window(origin, extent, image.pitches)? })
    }

    /// As many bytes of a buffer, without padding.
    fn in_buffer(&self, queue: &Queue, buffer: &Arc<Memory>, offset: usize) -> Result<Window> {
        let extent = self.window.extent;
        run(queue, buffer, offset, extent.iter().product())?;
        buffer.window([offset, 0, 0], extent, packed(extent))
    }
}

/// `KIND` says whether it reads or writes.
pub(crate) fn move_texels<const KIND: cl_command_type>(
    queue: Arc<Queue>,
    memory: Arc<Memory>,
    blocks: cl_bool,
    origin: In<usize>,
    region: In<usize>,
    row: usize,
    slice: usize,
    host: Host,
    count: u32,
    list: In<Raw>,
    event: Out<Raw>,
) -> Result {
    let Texels { image, window, .. } = Texels::of(&queue, &memory, origin, region)?;
    let host = Window::of_host(host, 0, window.extent, image.pitches_of(window.extent, [row, slice])?)?;
    transfer(queue.command(count, list, event)?.blocking(blocks), KIND, &memory, window, host)
}

pub(crate) fn copy(
    queue: Arc<Queue>,
    source: Arc<Memory>,
    target: Arc<Memory>,
    from: In<usize>,
    to: In<usize>,
    region: In<usize>,
    count: u32,
    list: In<Raw>,
    event: Out<Raw>,
) -> Result {
    let format =
        |it: &Memory| it.parts.image.map(|it| (it.layout.order, it.layout.channel_type)).ok_or(CL_INVALID_MEM_OBJECT);
    ensure(format(&source)? == format(&target)?, CL_IMAGE_FORMAT_MISMATCH)?;
    let (from, to) = (Texels::of(&queue, &source, from, region)?, Texels::of(&queue, &target, to, region)?);
    copy_apart(queue.command(count, list, event)?, CL_COMMAND_COPY_IMAGE, to.window, from.window)
}

pub(crate) fn copy_to_buffer(
    queue: Arc<Queue>,
    image: Arc<Memory>,
    buffer: Arc<Memory>,
    origin: In<usize>,
    region: In<usize>,
    offset: usize,
    count: u32,
    list: In<Raw>,
    event: Out<Raw>,
) -> Result {
    let from = Texels::of(&queue, &image, origin, region)?;
    let to = from.in_buffer(&queue, &buffer, offset)?;
    copy_apart(queue.command(count, list, event)?, CL_COMMAND_COPY_IMAGE_TO_BUFFER, to, from.window)
}

pub(crate) fn copy_from_buffer(
    queue: Arc<Queue>,
    buffer: Arc<Memory>,
    image: Arc<Memory>,
    offset: usize,
    origin: In<usize>,
    region: In<usize>,
    count: u32,
    list: In<Raw>,
    event: Out<Raw>,
) -> Result {
    let to = Texels::of(&queue, &image, origin, region)?;
    let from = to.in_buffer(&queue, &buffer, offset)?;
    copy_apart(queue.command(count, list, event)?, CL_COMMAND_COPY_BUFFER_TO_IMAGE, to.window, from)
}

pub(crate) fn fill(
    queue: Arc<Queue>,
    memory: Arc<Memory>,
    color: In<c_void>,
    origin: In<usize>,
    region: In<usize>,
    count: u32,
    list: In<Raw>,
    event: Out<Raw>,
) -> Result {
    let Texels { image, window, .. } = Texels::of(&queue, &memory, origin, region)?;
    let color = match image.layout.order {
        ChannelOrder::Depth => color.cast().read().map(|depth: u32| [depth; 4]),
        _ => color.cast().read(),
    };
    let texel = image.layout.encode(color.ok_or(CL_INVALID_VALUE)?);
    queue.command(count, list, event)?.submit(CL_COMMAND_FILL_IMAGE, move || window.fill(&texel))
}
