//! Matrix multiplications.

use super::scalar::Scalar;
use crate::meaning::Format;

/// The element type of a DPAS source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Precision {
    Integer { bits: u32, signed: bool },
    Float(Format),
    Tf32,
    Bf8,
    Hf8,
    E2m1,
}

impl Precision {
    pub fn bits(self) -> u32 {
        match self {
            Self::Integer { bits, .. } => bits,
            Self::Float(_) => 16,
            Self::Tf32 => 32,
            Self::Bf8 | Self::Hf8 => 8,
            Self::E2m1 => 4,
        }
    }
}

/// `result = accumulator + a × b`.
#[derive(Clone, Debug)]
pub(crate) struct Dpas {
    pub result: (u32, Scalar),
    pub accumulator: Option<(u32, Scalar)>,
    pub a: (u32, Precision),
    pub b: (u32, Precision),
    /// Where those of `a` and of `b` start.
    pub scales: [Option<u32>; 2],
    pub depth: u32,
    pub rows: u32,
    /// For `dpasw`, the bytes of `a` that the first thread of a pair gives, and those that the second adds.
    pub shares: Option<[u32; 2]>,
}

impl Dpas {
    /// So many products share a pair of scales, and the next pair lies so many bytes on.
    pub const SCALED_BLOCK: u32 = 32;

    /// The bytes that the scales of so many rows or columns span.
    pub fn scale_bytes(&self, count: u32) -> u32 {
        (self.depth * self.products_per_step()).saturating_sub(1) / Self::SCALED_BLOCK * Self::SCALED_BLOCK + count
    }

    pub fn products_per_step(&self) -> u32 {
        (32 / self.a.1.bits().max(self.b.1.bits())).min(8)
    }

    /// Sets `shares`, and gives the bytes that one thread has of `a` and of `b`.
    pub fn share_out(&mut self, columns: u32, is_shared: bool) -> [u32; 2] {
        let length = self.depth * self.products_per_step();
        let bytes = (self.rows * length * self.a.1.bits()).div_ceil(8);
        // The first thread gives the larger half of the registers, which have a dword for each column.
        let first = bytes.div_ceil(2).next_multiple_of(4 * columns).min(bytes);
        self.shares = is_shared.then_some([first, bytes - first]);
        [if is_shared { first } else { bytes }, (length * self.b.1.bits()).div_ceil(32) * 4 * columns]
    }
}
