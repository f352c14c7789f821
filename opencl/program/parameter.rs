//! A kernel's parameters, as `ze_info` describes them.

use opencl_sys::*;
use xegen::zeinfo::{AddrSpace, ArgInfo, ImageType, Kernel};

#[derive(Clone, Copy)]
pub(super) enum Kind {
    /// Of so many bytes.
    Value(usize),
    Buffer,
    Local,
    /// Of this type, where that is known.
    Image(Option<cl_mem_object_type>),
    Sampler,
}

pub(super) struct Parameter {
    pub kind: Kind,
    pub name: String,
    pub type_name: String,
    pub space: cl_kernel_arg_address_qualifier,
    pub access: cl_kernel_arg_access_qualifier,
    pub qualifiers: cl_kernel_arg_type_qualifier,
}

fn object_type(image: ImageType) -> Option<cl_mem_object_type> {
    Some(match image {
        ImageType::ImageBuffer => CL_MEM_OBJECT_IMAGE1D_BUFFER,
        ImageType::Image1d => CL_MEM_OBJECT_IMAGE1D,
        ImageType::Image1dArray => CL_MEM_OBJECT_IMAGE1D_ARRAY,
        ImageType::Image2d | ImageType::Image2dDepth => CL_MEM_OBJECT_IMAGE2D,
        ImageType::Image2dArray | ImageType::Image2dArrayDepth => CL_MEM_OBJECT_IMAGE2D_ARRAY,
        ImageType::Image3d => CL_MEM_OBJECT_IMAGE3D,
        _ => return None,
    })
}

impl Parameter {
    pub fn new(info: &ArgInfo, kernel: &Kernel) -> Self {
        let entries = || kernel.payload_arguments.iter().filter(|it| it.arg_index == Some(info.index));
        let (type_name, size) = info.type_name.rsplit_once(';').unwrap_or((&info.type_name, ""));
        let space = match info.address_qualifier.as_str() {
            "__global" => CL_KERNEL_ARG_ADDRESS_GLOBAL,
            "__local" => CL_KERNEL_ARG_ADDRESS_LOCAL,
            "__constant" => CL_KERNEL_ARG_ADDRESS_CONSTANT,
            _ => CL_KERNEL_ARG_ADDRESS_PRIVATE,
        };
        let access = match info.access_qualifier.as_str() {
            "__read_only" => CL_KERNEL_ARG_ACCESS_READ_ONLY,
            "__write_only" => CL_KERNEL_ARG_ACCESS_WRITE_ONLY,
            "__read_write" => CL_KERNEL_ARG_ACCESS_READ_WRITE,
            _ => CL_KERNEL_ARG_ACCESS_NONE,
        };
        let kind = match space {
            _ if type_name == "sampler_t" || entries().any(|it| it.addrspace == Some(AddrSpace::Sampler)) => {
                Kind::Sampler
            }
            _ if access != CL_KERNEL_ARG_ACCESS_NONE => {
                Kind::Image(entries().find_map(|it| object_type(it.image_type?)))
            }
            CL_KERNEL_ARG_ADDRESS_PRIVATE => Kind::Value(size.parse().unwrap_or(0)),
            CL_KERNEL_ARG_ADDRESS_LOCAL => Kind::Local,
            _ => Kind::Buffer,
        };
        let qualifier = |word: &str| match word {
            "const" => CL_KERNEL_ARG_TYPE_CONST,
            "restrict" => CL_KERNEL_ARG_TYPE_RESTRICT,
            "volatile" => CL_KERNEL_ARG_TYPE_VOLATILE,
            _ => CL_KERNEL_ARG_TYPE_NONE,
        };
        let qualifiers = info.type_qualifiers.split_whitespace().map(qualifier).fold(0, |all, it| all | it);
        Self { kind, name: info.name.clone(), type_name: type_name.into(), space, access, qualifiers }
    }
}
