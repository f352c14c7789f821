//! The formats of images.

use opencl_sys::*;
use xegen::simulator::{ChannelOrder, ChannelType};

use crate::ffi::{Result, ensure};

const PACKED: [cl_channel_type; 3] = [CL_UNORM_SHORT_565, CL_UNORM_SHORT_555, CL_UNORM_INT_101010];
const NORMALIZED: [cl_channel_type; 6] =
    [CL_UNORM_INT8, CL_UNORM_INT16, CL_SNORM_INT8, CL_SNORM_INT16, CL_HALF_FLOAT, CL_FLOAT];
const BYTES: [cl_channel_type; 4] = [CL_UNORM_INT8, CL_SNORM_INT8, CL_SIGNED_INT8, CL_UNSIGNED_INT8];

/// Whether OpenCL has such a format.
fn is_valid(order: cl_channel_order, ty: cl_channel_type) -> bool {
    match order {
        _ if !(CL_SNORM_INT8..=CL_UNORM_INT_101010_2).contains(&ty) => false,
        _ if ty == CL_UNORM_INT_101010_2 => order == CL_RGBA,
        CL_RGB | CL_RGBx => PACKED.contains(&ty),
        _ if PACKED.contains(&ty) => false,
        CL_INTENSITY | CL_LUMINANCE => NORMALIZED.contains(&ty),
        CL_ARGB | CL_BGRA | CL_ABGR => BYTES.contains(&ty),
        _ => (CL_R..=CL_ABGR).contains(&order),
    }
}

/// Whether Intel's GPUs have it too, for an image of this kind.
fn is_offered(order: cl_channel_order, ty: cl_channel_type, kind: cl_mem_object_type, is_written: bool) -> bool {
    match order {
        CL_R | CL_RG | CL_RGBA => ty <= CL_FLOAT,
        CL_BGRA => ty == CL_UNORM_INT8,
        CL_A | CL_LUMINANCE | CL_INTENSITY => {
            !is_written && matches!(ty, CL_UNORM_INT8 | CL_UNORM_INT16 | CL_HALF_FLOAT | CL_FLOAT)
        }
        CL_DEPTH => {
            matches!(kind, CL_MEM_OBJECT_IMAGE2D | CL_MEM_OBJECT_IMAGE2D_ARRAY)
                && matches!(ty, CL_UNORM_INT16 | CL_FLOAT)
        }
        _ => false,
    }
}

fn is_written(flags: cl_mem_flags) -> bool {
    flags & CL_MEM_READ_ONLY == 0
}

pub(super) fn parse(
    format: cl_image_format,
    kind: cl_mem_object_type,
    flags: cl_mem_flags,
) -> Result<(ChannelOrder, ChannelType)> {
    let (order, ty) = (format.image_channel_order, format.image_channel_data_type);
    ensure(is_valid(order, ty), CL_INVALID_IMAGE_FORMAT_DESCRIPTOR)?;
    let known = ChannelOrder::from_repr(order as usize).zip(ChannelType::from_repr(ty as usize));
    known.filter(|_| is_offered(order, ty, kind, is_written(flags))).ok_or(CL_IMAGE_FORMAT_NOT_SUPPORTED)
}

pub(super) fn all(kind: cl_mem_object_type, flags: cl_mem_flags) -> Vec<cl_image_format> {
    let format =
        |image_channel_order, image_channel_data_type| cl_image_format { image_channel_order, image_channel_data_type };
    let each = (CL_R..=CL_ABGR).flat_map(|order| (CL_SNORM_INT8..=CL_FLOAT).map(move |ty| format(order, ty)));
    each.filter(|&format| parse(format, kind, flags).is_ok()).collect()
}
