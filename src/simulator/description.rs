//! What a platform's definition says of it as an OpenCL device.

use crate::tables::{Feature, OpenclExtension, Platform};

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Description {
    pub ip_version: u32,
    /// That of its first device which was sold, or 0.
    pub pci_id: u32,
    /// Those of OpenCL C, such as `cl_khr_fp16`.
    pub extensions: Vec<&'static str>,
    /// Such as `__opencl_c_images`.
    pub features: Vec<&'static str>,
    pub compute_units: u32,
    pub sub_group_sizes: &'static [u32],
    pub work_group_size: u32,
    pub local_bytes: u32,
    pub named_barriers: u32,
    /// Along each axis of an image with one or two, and along each of one with three. 0 without images.
    pub image_extents: [u32; 2],
}

impl Description {
    pub fn of(platform: Platform) -> Self {
        let offered = OpenclExtension::offered(platform, false).filter(|row| row.1 != OpenclExtension::Host);
        let names = offered.map(|(name, _)| name).filter(|name| !name.contains("cl_clang"));
        let (extensions, features) = names.partition(|name| name.starts_with("cl_"));
        let devices = Platform::devices().into_iter().filter(|it| it.version() == platform.version());
        let extents = [platform.max_image_extent(), platform.max_image_depth()];
        Self {
            ip_version: platform.ip_version(),
            pci_id: devices.filter_map(|it| it.info().device.as_ref()?.pci_ids.first()).next().map_or(0, |&id| id),
            extensions,
            features,
            compute_units: platform.compute_units(),
            sub_group_sizes: platform.simd_widths(),
            work_group_size: platform.max_work_group_size(),
            local_bytes: platform.max_local_bytes(),
            named_barriers: platform.named_barrier_counts().last().copied().unwrap_or(0),
            image_extents: if platform.has(Feature::Images) { extents } else { [0; 2] },
        }
    }
}
