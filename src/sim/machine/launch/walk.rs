//! Which work-item each lane gets. The hardware numbers them where it can, and the driver elsewhere.

use crate::tables::{Feature, Platform};
use crate::zeinfo::{self, AddrSpace, ArgType};

/// The orders that the hardware can count in, each from its fastest axis, as the driver tries them.
const HARDWARE_ORDERS: [[usize; 3]; 6] = [ROWS, [0, 2, 1], [1, 0, 2], [2, 0, 1], [1, 2, 0], [2, 1, 0]];
const ROWS: [usize; 3] = [0, 1, 2];

/// The interface through which Intel's driver launches a kernel. The two may order its work-items differently.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Driver {
    #[strum(serialize = "OpenCL")]
    OpenCl,
    #[strum(serialize = "Level Zero")]
    LevelZero,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Walk {
    /// The hardware counts along these axes, and the thread skips the part of its prolog that loads the ids.
    Hardware([usize; 3]),
    /// The driver writes the ids to memory, counting along these axes.
    Axes([usize; 3]),
    /// The driver writes columns of this width, in bands of this height.
    Tiles(u32, u32),
}

/// The bytes of one axis's ids.
pub(super) fn row_bytes(kernel: &zeinfo::Kernel, platform: Platform) -> usize {
    (2 * kernel.execution_env.simd_size).max(platform.grf_bytes()) as usize
}

/// How many axes' ids a kernel takes.
fn channels(kernel: &zeinfo::Kernel, platform: Platform) -> usize {
    let count = |entry: &zeinfo::PerThreadPayloadArgument| match entry.arg_type {
        ArgType::PackedLocalIds => entry.size as usize / 2,
        _ => entry.size as usize / row_bytes(kernel, platform),
    };
    kernel.per_thread_payload_arguments.iter().map(count).sum()
}

fn takes_only_images(kernel: &zeinfo::Kernel) -> bool {
    let spaces = || kernel.payload_arguments.iter().filter(|it| it.arg_index.is_some()).filter_map(|it| it.addrspace);
    spaces().any(|space| space == AddrSpace::Image)
        && !spaces().any(|space| matches!(space, AddrSpace::Global | AddrSpace::Constant))
}

/// The hardware can count along two axes whose sizes are powers of two, and then a third.
fn hardware_order(size: [u32; 3], channels: usize, required: Option<[usize; 3]>) -> Option<[usize; 3]> {
    if channels == 0 {
        return Some(ROWS);
    }
    if size[channels.min(3)..].iter().any(|&size| size > 1) {
        return None;
    }
    let counts = |order: &[usize; 3]| order[..2].iter().all(|&axis| size[axis].is_power_of_two());
    let suits = |order: &[usize; 3]| match (required, channels) {
        (None, _) | (_, 1) => true,
        (Some(required), 2) => order.iter().find(|&&axis| axis != required[2]) == Some(&required[0]),
        (Some(required), _) => *order == required,
    };
    match channels {
        1 => Some(if size[0].is_power_of_two() { ROWS } else { [1, 2, 0] }),
        _ => HARDWARE_ORDERS.into_iter().find(|order| counts(order) && suits(order)),
    }
}

impl Walk {
    /// The walk of a work-group of this size.
    pub fn of(kernel: &zeinfo::Kernel, platform: Platform, size: [u32; 3], driver: Driver) -> Self {
        let (simd, channels) = (kernel.execution_env.simd_size, channels(kernel, platform));
        let stated = kernel.execution_env.work_group_walk_order_dimensions;
        let stated = stated.filter(|order| (0..3).all(|axis| order.contains(&axis)));
        let stated = stated.map_or(ROWS, |order| order.map(|axis| axis as usize));
        let required = kernel.user_attributes.intel_reqd_workgroup_walk_order.map(|_| stated);
        let can_count = platform.has(Feature::PayloadProlog) && simd > 1;
        let (across, down) = ((simd / 4).clamp(1, 4), (simd / 4).max(4));
        let has_tiles = channels > 0 && size[0].is_multiple_of(across) && size[1].is_multiple_of(4) && size[2] == 1;
        match hardware_order(size, channels, required).filter(|_| can_count) {
            Some(order) => Self::Hardware(order),
            None if driver == Driver::LevelZero => Self::Axes(if required.is_some() { stated } else { ROWS }),
            None if has_tiles && takes_only_images(kernel) => Self::Tiles(across, down),
            None => Self::Axes(ROWS),
        }
    }

    /// Whether the ids that the driver writes lie where the threads look for them. Its tiles always have three rows
    /// of at least 32 bytes.
    pub fn fits_payload(self, kernel: &zeinfo::Kernel, platform: Platform) -> bool {
        let written = (2 * kernel.execution_env.simd_size as usize).max(32);
        !matches!(self, Self::Tiles(..)) || (channels(kernel, platform), row_bytes(kernel, platform)) == (3, written)
    }

    /// The local id of the work-item at a position, which counts the lanes of all threads.
    pub fn item(self, size: [u32; 3], position: u32) -> [u32; 3] {
        match self {
            Self::Hardware(order) | Self::Axes(order) => {
                let (mut id, mut rest) = ([0; 3], position);
                for axis in order {
                    (id[axis], rest) = (rest % size[axis], rest / size[axis]);
                }
                id
            }
            Self::Tiles(across, down) => {
                let [width, height, _] = size;
                let position = position % (width * height);
                let top = position / (width * down) * down;
                let (in_band, column) = (position - top * width, across * down.min(height - top));
                [in_band / column * across + in_band % across, top + in_band % column / across, 0]
            }
        }
    }

    /// Writes a thread's local ids: a row of 16-bit lanes for each axis that `rows` has room for.
    pub fn write(self, size: [u32; 3], first: u32, simd: usize, row_bytes: usize, rows: &mut [u8]) {
        for lane in 0..simd {
            for (row, id) in rows.chunks_mut(row_bytes).zip(self.item(size, first + lane as u32)) {
                row[2 * lane..].iter_mut().zip((id as u16).to_le_bytes()).for_each(|(byte, new)| *byte = new);
            }
        }
    }
}
