//! Address spaces that encode a resource: its number in 13 bits, then from bit 16 its kind and whether it is indirect.

/// The address spaces of bindless images and samplers.
pub(in crate::llvm) const SURFACE_SPACE: u32 = 393468;
pub(in crate::llvm) const SAMPLER_SPACE: u32 = 655612;

/// A resource that IGC has given a fixed number.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::llvm) enum Resource {
    /// A buffer, or an image that can be written.
    Writable(u32),
    Texture(u32),
    Sampler(u32),
}

impl Resource {
    pub fn of_space(address_space: u32) -> Option<Self> {
        let number = address_space & 0x1fff;
        match address_space >> 16 & 0x3f {
            2 => Some(Self::Writable(number)),
            3 => Some(Self::Texture(number)),
            9 => Some(Self::Sampler(number)),
            _ => None,
        }
    }

    /// From an entry of `argAllocMDList`.
    pub fn of_allocation(kind: u64, number: u32) -> Option<Self> {
        [Self::Writable, Self::Texture, Self::Sampler]
            .get(kind.checked_sub(1)? as usize)
            .map(|resource| resource(number))
    }

    pub fn number(self) -> u32 {
        let (Self::Writable(number) | Self::Texture(number) | Self::Sampler(number)) = self;
        number
    }
}
