//! Making images, and what they say of themselves.

use std::sync::Arc;

use opencl_sys::*;
use xegen::simulator::ImageLayout;

use super::format;
use super::object::{Image, Memory, Parts, allocate, check_flags, check_properties};
use super::window::{Extent, Pitches, Window, packed, span};
use crate::ffi::{Answer, Host, In, Object, Out, Result, ensure, find};
use crate::platform::context::Context;
use crate::platform::device_info::{MOST_BUFFER_TEXELS, PITCH_ALIGNMENT};

const KINDS: std::ops::RangeInclusive<cl_mem_object_type> = CL_MEM_OBJECT_IMAGE2D..=CL_MEM_OBJECT_IMAGE1D_BUFFER;

impl Image {
    pub(super) fn extent(&self) -> Extent {
        [self.layout.row_bytes(), self.layout.size[1] as usize, self.layout.size[2] as usize]
    }

    /// From the application's pitches for a box of it. To the application, a layer of one row is a slice.
    pub(super) fn pitches_of(&self, extent: Extent, [row, slice]: Pitches) -> Result<Pitches> {
        let row = if row == 0 { extent[0] } else { row };
        ensure(row >= extent[0], CL_INVALID_VALUE)?;
        super::buffer_commands::pitches(
            extent,
            match self.kind {
                CL_MEM_OBJECT_IMAGE1D_ARRAY if slice == 0 => [row, 0],
                CL_MEM_OBJECT_IMAGE1D_ARRAY => ensure(slice >= row, CL_INVALID_VALUE).map(|()| [slice, 0])?,
                CL_MEM_OBJECT_IMAGE3D | CL_MEM_OBJECT_IMAGE2D_ARRAY => [row, slice],
                _ => [row, 0],
            },
        )
    }

    /// The other way.
    pub(super) fn told_pitches(&self, [row, slice]: Pitches) -> Pitches {
        match self.kind {
            CL_MEM_OBJECT_IMAGE1D_ARRAY => [row, row],
            CL_MEM_OBJECT_IMAGE3D | CL_MEM_OBJECT_IMAGE2D_ARRAY => [row, slice],
            _ => [row, 0],
        }
    }
}

fn size(context: &Context, it: &cl_image_desc) -> Result<[u32; 3]> {
    let [wide, deep] = context.device.description.image_extents.map(|it| it as usize);
    let (width, height, layers) = (it.image_width, it.image_height, it.image_array_size);
    let (size, most) = match it.image_type {
        CL_MEM_OBJECT_IMAGE1D => ([width, 1, 1], [wide, 1, 1]),
        CL_MEM_OBJECT_IMAGE1D_BUFFER => ([width, 1, 1], [MOST_BUFFER_TEXELS, 1, 1]),
        CL_MEM_OBJECT_IMAGE1D_ARRAY => ([width, layers, 1], [wide, deep, 1]),
        CL_MEM_OBJECT_IMAGE2D => ([width, height, 1], [wide, wide, 1]),
        CL_MEM_OBJECT_IMAGE2D_ARRAY => ([width, height, layers], [wide, wide, deep]),
        CL_MEM_OBJECT_IMAGE3D => ([width, height, it.image_depth], [deep; 3]),
        _ => return Err(CL_INVALID_IMAGE_DESCRIPTOR),
    };
    ensure(it.num_mip_levels == 0 && it.num_samples == 0 && !size.contains(&0), CL_INVALID_IMAGE_DESCRIPTOR)?;
    ensure((0..3).all(|axis| size[axis] <= most[axis]), CL_INVALID_IMAGE_SIZE).map(|()| size.map(|it| it as u32))
}

fn new(
    context: Arc<Context>,
    properties: Vec<u64>,
    flags: cl_mem_flags,
    format: In<cl_image_format>,
    described: Option<cl_image_desc>,
    host: Host,
) -> Result<Arc<Memory>> {
    ensure(context.device.has_images(), CL_INVALID_OPERATION)?;
    check_flags(flags, host)?;
    let (format, described) =
        (format.read().ok_or(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR)?, described.ok_or(CL_INVALID_IMAGE_DESCRIPTOR)?);
    let (kind, size) = (described.image_type, size(&context, &described)?);
    let parent = (!described.buffer.is_null())
        .then(|| find::<Memory>(described.buffer).map_err(|_| CL_INVALID_IMAGE_DESCRIPTOR))
        .transpose()?;
    let flags =
        parent.as_ref().map_or(Ok(if flags == 0 { CL_MEM_READ_WRITE } else { flags }), |it| it.pass_on(flags))?;
    let (order, channel_type) = format::parse(format, kind, flags)?;
    let mut image = Image { kind, layout: ImageLayout::new(size, order, channel_type), pitches: [0; 2] };
    let (extent, given) = (image.extent(), [described.image_row_pitch, described.image_slice_pitch]);
    let pitches = image.pitches_of(extent, given).map_err(|_| CL_INVALID_IMAGE_DESCRIPTOR)?;
    let texel = image.layout.texel_bytes() as usize;
    ensure(pitches[0].is_multiple_of(texel), CL_INVALID_IMAGE_DESCRIPTOR)?;
    let (storage, lent) =
        if let Some(Parts { context: other, storage, host, image: viewed, .. }) = parent.as_ref().map(|it| &it.parts) {
            let may_view = match viewed {
                Some(it) => kind == CL_MEM_OBJECT_IMAGE2D && it.kind == kind && it.extent() == extent,
                None if kind == CL_MEM_OBJECT_IMAGE2D => given[0].is_multiple_of(PITCH_ALIGNMENT * texel),
                None => kind == CL_MEM_OBJECT_IMAGE1D_BUFFER,
            };
            ensure(may_view && context.expect(other).is_ok(), CL_INVALID_IMAGE_DESCRIPTOR)?;
            image.pitches = viewed.map_or(pitches, |it| it.pitches);
            ensure(span(extent, image.pitches)? <= storage.size(), CL_INVALID_IMAGE_SIZE)?;
            (storage.clone(), host.map(|(host, own)| (host, if viewed.is_some() { own } else { pitches })))
        } else {
            ensure(
                kind != CL_MEM_OBJECT_IMAGE1D_BUFFER && (!host.is_null() || given == [0; 2]),
                CL_INVALID_IMAGE_DESCRIPTOR,
            )?;
            image.pitches = packed(extent);
            let storage = allocate(image.layout.bytes(), CL_MEM_OBJECT_ALLOCATION_FAILURE)?;
            if !host.is_null() {
                Window::of_storage(&storage, 0, extent, image.pitches)?
                    .copy_from(&Window::of_host(host, 0, extent, pitches)?);
            }
            (storage, (flags & CL_MEM_USE_HOST_PTR != 0).then_some((host, pitches)))
        };
    let parent = parent.map(|it| (it, 0));
    Ok(Memory::new(Parts { context, flags, storage, host: lent, parent, image: Some(image), properties }))
}

pub(crate) fn create(
    context: Arc<Context>,
    flags: cl_mem_flags,
    format: In<cl_image_format>,
    described: In<cl_image_desc>,
    host: Host,
) -> Result<Arc<Memory>> {
    new(context, Vec::new(), flags, format, described.read(), host)
}

pub(crate) fn create_with_properties(
    context: Arc<Context>,
    properties: In<cl_mem_properties>,
    flags: cl_mem_flags,
    format: In<cl_image_format>,
    described: In<cl_image_desc>,
    host: Host,
) -> Result<Arc<Memory>> {
    new(context, check_properties(properties)?, flags, format, described.read(), host)
}

/// For the functions of OpenCL 1.0, which know no descriptor.
fn create_plain(
    context: Arc<Context>,
    flags: cl_mem_flags,
    format: In<cl_image_format>,
    image_type: cl_mem_object_type,
    [image_width, image_height, image_depth]: [usize; 3],
    [image_row_pitch, image_slice_pitch]: Pitches,
    host: Host,
) -> Result<Arc<Memory>> {
    let described = cl_image_desc {
        image_type,
        image_width,
        image_height,
        image_depth,
        image_array_size: 0,
        image_row_pitch,
        image_slice_pitch,
        num_mip_levels: 0,
        num_samples: 0,
        buffer: std::ptr::null_mut(),
    };
    let respell = |code| if code == CL_INVALID_IMAGE_DESCRIPTOR { CL_INVALID_IMAGE_SIZE } else { code };
    new(context, Vec::new(), flags, format, Some(described), host).map_err(respell)
}

pub(crate) fn create_2d(
    context: Arc<Context>,
    flags: cl_mem_flags,
    format: In<cl_image_format>,
    width: usize,
    height: usize,
    row: usize,
    host: Host,
) -> Result<Arc<Memory>> {
    create_plain(context, flags, format, CL_MEM_OBJECT_IMAGE2D, [width, height, 1], [row, 0], host)
}

pub(crate) fn create_3d(
    context: Arc<Context>,
    flags: cl_mem_flags,
    format: In<cl_image_format>,
    width: usize,
    height: usize,
    depth: usize,
    row: usize,
    slice: usize,
    host: Host,
) -> Result<Arc<Memory>> {
    create_plain(context, flags, format, CL_MEM_OBJECT_IMAGE3D, [width, height, depth], [row, slice], host)
}

pub(crate) fn supported_formats(
    context: Arc<Context>,
    flags: cl_mem_flags,
    kind: cl_mem_object_type,
    room: u32,
    formats: Out<cl_image_format>,
    count: Out<u32>,
) -> Result {
    let own_flags = check_flags(flags & !CL_MEM_KERNEL_READ_AND_WRITE, Host::NULL);
    ensure(
        own_flags != Err(CL_INVALID_VALUE) && KINDS.contains(&kind) && (room > 0 || formats.is_null()),
        CL_INVALID_VALUE,
    )?;
    let all = if context.device.has_images() { format::all(kind, flags) } else { Vec::new() };
    formats.set_all(&all[..all.len().min(room as usize)]);
    count.set(all.len() as u32);
    Ok(())
}

pub(crate) fn info(memory: Arc<Memory>, name: cl_image_info) -> Result<Answer> {
    let image @ Image { kind, layout, pitches } = memory.parts.image.ok_or(CL_INVALID_MEM_OBJECT)?;
    let ([width, rows, slices], pitches) =
        (layout.size, image.told_pitches(memory.parts.host.map_or(pitches, |it| it.1)));
    let (height, depth, layers) = match kind {
        CL_MEM_OBJECT_IMAGE1D_ARRAY => (0, 0, rows),
        CL_MEM_OBJECT_IMAGE2D => (rows, 0, 0),
        CL_MEM_OBJECT_IMAGE2D_ARRAY => (rows, 0, slices),
        CL_MEM_OBJECT_IMAGE3D => (rows, slices, 0),
        _ => (0, 0, 0),
    };
    Ok(match name {
        CL_IMAGE_FORMAT => Answer::of(&[layout.order as u32, layout.channel_type as u32]),
        CL_IMAGE_ELEMENT_SIZE => Answer::size(layout.texel_bytes() as usize),
        CL_IMAGE_ROW_PITCH => Answer::size(pitches[0]),
        CL_IMAGE_SLICE_PITCH => Answer::size(pitches[1]),
        CL_IMAGE_WIDTH => Answer::size(width as usize),
        CL_IMAGE_HEIGHT => Answer::size(height as usize),
        CL_IMAGE_DEPTH => Answer::size(depth as usize),
        CL_IMAGE_ARRAY_SIZE => Answer::size(layers as usize),
        CL_IMAGE_BUFFER => Answer::size(memory.parts.parent.as_ref().map_or(0, |it| it.0.handle().address())),
        CL_IMAGE_NUM_MIP_LEVELS | CL_IMAGE_NUM_SAMPLES => Answer::uint(0),
        _ => return Err(CL_INVALID_VALUE),
    })
}
