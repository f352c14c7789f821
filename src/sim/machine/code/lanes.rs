//! The lanes that a step runs on.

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
}

/// The numbers of the set bits of `mask`, in order.
pub(crate) fn each_lane(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize)?;
        mask &= mask - 1;
        Some(lane)
    })
}
