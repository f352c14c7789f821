//! The lanes that a step runs on.

pub(crate) use crate::meaning::each_lane;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Lanes {
    pub count: u8,
    pub offset: u8,
    pub no_mask: bool,
}

impl Lanes {
    pub const SCALAR: Self = Self { count: 1, offset: 0, no_mask: true };

    pub fn all(self) -> u32 {
        u32::MAX >> (32 - self.count)
    }

    /// The lanes of the thread for a branch's bits. One bit decides for all when the execution size is 1.
    pub fn spread(self, bits: u32) -> u32 {
        if self.count == 1 { (bits & 1).wrapping_neg() } else { (bits & self.all()) << self.offset }
    }
}
