//! The index space of a launch, and its division into work-groups and threads.

use crate::sim::machine::order::group_at;
use crate::tables::Platform;
use crate::zeinfo;

/// The size of a work-group when the application leaves the choice open.
const PREFERRED_GROUP_SIZE: u64 = 256;

/// The arguments of `clEnqueueNDRangeKernel`. Entries past `dimensions` are ignored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    pub dimensions: usize,
    pub global: [u64; 3],
    pub local: Option<[u64; 3]>,
    pub offset: [u64; 3],
}

impl Range {
    /// The size of a work-group where neither the application nor the kernel asks for one.
    pub fn usual_group(&self) -> [u64; 3] {
        choose_group_size(std::array::from_fn(|axis| if axis < self.dimensions { self.global[axis] } else { 1 }))
    }
}

/// A range that has been checked against a kernel.
pub(super) struct Grid {
    pub dimensions: u32,
    pub global: [u32; 3],
    pub local: [u32; 3],
    pub offset: [u32; 3],
    pub groups: [u32; 3],
}

impl Grid {
    pub fn new(range: Range, kernel: &zeinfo::Kernel, platform: Platform) -> Result<Self, String> {
        let used = |sizes: [u64; 3], rest: u64| {
            std::array::from_fn(|axis| if axis < range.dimensions { sizes[axis] } else { rest })
        };
        let (global, offset): ([u64; 3], [u64; 3]) = (used(range.global, 1), used(range.offset, 0));
        let required = kernel.execution_env.required_work_group_size.or(kernel.user_attributes.reqd_work_group_size);
        let required = required.filter(|size| !size.contains(&0)).map(|size| size.map(u64::from));
        let local = range.local.map(|local| used(local, 1)).or(required).unwrap_or_else(|| choose_group_size(global));
        if global.contains(&0) || local.contains(&0) {
            return Err("a global or local size is 0".into());
        }
        if let Some(required) = required.filter(|required| *required != local) {
            return Err(format!("the kernel requires the local size {required:?}, not {local:?}"));
        }
        let most = platform.largest_group(kernel.execution_env.simd_size, kernel.execution_env.grf_count);
        if local.iter().fold(1u64, |total, &size| total.saturating_mul(size)) > most.into() {
            return Err(format!(
                "the local size {local:?} has more than {most} work-items, the most for this kernel on {platform}"
            ));
        }
        let groups = [0, 1, 2].map(|axis| global[axis].div_ceil(local[axis]));
        let limit = u64::from(u32::MAX);
        if (0..3).any(|axis| global[axis].saturating_add(offset[axis]) > limit)
            || groups.iter().fold(1u64, |total, &count| total.saturating_mul(count)) > limit
        {
            return Err(format!(
                "the global size {global:?} is too large: ids and the count of work-groups have 32 bits"
            ));
        }
        let [global, local, offset, groups] =
            [global, local, offset, groups].map(|sizes| sizes.map(|size| size as u32));
        Ok(Self { dimensions: range.dimensions as u32, global, local, offset, groups })
    }

    pub fn group_total(&self) -> u64 {
        self.groups.iter().map(|&count| u64::from(count)).product()
    }

    pub fn group(&self, index: u64) -> [u32; 3] {
        group_at(index, self.groups)
    }

    /// The last work-group along an axis is smaller when the local size does not divide the global size.
    pub fn size_of(&self, group: [u32; 3]) -> [u32; 3] {
        [0, 1, 2].map(|axis| self.local[axis].min(self.global[axis] - group[axis] * self.local[axis]))
    }

    /// The size of each corner's work-group. Every other has one of these.
    pub fn sizes(&self) -> impl Iterator<Item = [u32; 3]> {
        (0..8).map(|corner| self.size_of([0, 1, 2].map(|axis| (corner >> axis & 1) * (self.groups[axis] - 1))))
    }
}

fn choose_group_size(global: [u64; 3]) -> [u64; 3] {
    let mut room = PREFERRED_GROUP_SIZE;
    global.map(|extent| {
        let size = (1..=room).rev().find(|&size| extent.is_multiple_of(size)).unwrap_or(1);
        room /= size;
        size
    })
}
