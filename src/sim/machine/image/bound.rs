//! Where the texels of an image lie in memory.

use super::format::{ChannelOrder, ChannelType, ImageLayout};
use crate::sim::machine::memory::Allocation;
use crate::zeinfo::ImageType;

/// An image that is bound to a kernel, from one of its levels and one of its samples on.
#[derive(Clone, Copy)]
pub(crate) struct BoundImage {
    pub layout: ImageLayout,
    pub address: u64,
    pub row_bytes: usize,
    /// How many coordinates are spatial. An array has one more, for the layer.
    pub dimensions: usize,
    pub is_array: bool,
    /// The bytes before its first texel.
    start: usize,
}

impl BoundImage {
    pub fn new(layout: ImageLayout, address: u64, row_bytes: usize, image_type: Option<ImageType>) -> Self {
        use ImageType::*;
        let (dimensions, is_array) = match image_type {
            _ if layout.is_cube => (2, true),
            Some(ImageBuffer | Image1d) => (1, false),
            Some(Image1dArray) => (1, true),
            Some(Image2dArray | Image2dArrayDepth | Image2dArrayMsaa | Image2dArrayMsaaDepth) => (2, true),
            Some(Image3d) => (3, false),
            _ => (2, false),
        };
        Self { layout, address, row_bytes, dimensions, is_array, start: 0 }
    }

    /// Of 4 KiB.
    pub fn stand_in(address: u64) -> Self {
        let layout = ImageLayout::new([64, 16, 1], ChannelOrder::R, ChannelType::UnsignedInt32);
        Self::new(layout, address, layout.row_bytes(), None)
    }

    pub fn coordinates(&self) -> usize {
        self.dimensions + usize::from(self.is_array)
    }

    /// One that the image lacks has no texels.
    #[inline]
    pub fn level(&self, level: u64) -> Self {
        if level >= self.layout.levels.into() {
            return Self { layout: ImageLayout { size: [0; 3], ..self.layout }, ..*self };
        }
        (0..level).fold(*self, |it, _| {
            let layout = it.layout.halved(it.dimensions);
            Self { layout, row_bytes: layout.row_bytes(), start: it.start.saturating_add(it.layout.bytes()), ..it }
        })
    }

    /// Past the last, it is the last.
    pub fn plane(&self, sample: u64) -> Self {
        let before = sample.min(u64::from(self.layout.samples) - 1) as usize;
        Self { start: self.start + before * self.layout.texel_bytes() as usize, ..*self }
    }

    /// The bits with which a texel's control word names the plane of each sample.
    fn control_bits(&self) -> u32 {
        self.layout.samples.ilog2().next_power_of_two()
    }

    /// Of a texel whose samples all differ, so that each has its own plane.
    pub fn control_word(&self) -> u64 {
        (0..self.layout.samples).fold(0, |word, sample| word | u64::from(sample) << (sample * self.control_bits()))
    }

    pub fn named_plane(&self, sample: u64, control_word: u64) -> Self {
        let (sample, bits) = (sample.min(u64::from(self.layout.samples) - 1) as u32, self.control_bits());
        self.plane(control_word >> (sample * bits) & ((1 << bits) - 1))
    }

    /// The bytes that all levels reach over. Nothing if it has no texel.
    pub fn reach(&self) -> Option<usize> {
        let last = self.level(self.layout.levels.checked_sub(1)?.into());
        let rows = (last.layout.size[1] as usize * last.layout.size[2] as usize).checked_sub(1)?;
        let last_row = Some(last.layout.row_bytes()).filter(|&bytes| bytes > 0)?;
        Some(rows.saturating_mul(last.row_bytes).saturating_add(last_row).saturating_add(last.start))
    }

    pub fn offset(&self, texel: [i64; 3]) -> Option<usize> {
        let size = self.layout.size.map(|extent| extent as usize);
        let texel_bytes = (self.layout.texel_bytes() * self.layout.samples) as usize;
        let strides = [texel_bytes, self.row_bytes, self.row_bytes * size[1]];
        let along =
            |axis: usize| Some(usize::try_from(texel[axis]).ok().filter(|&at| at < size[axis])? * strides[axis]);
        Some(self.start + (0..self.coordinates()).map(along).sum::<Option<usize>>()?)
    }

    /// Outside the image this is the border colour: zero, with alpha one if the image has no alpha.
    pub fn read(&self, memory: &Allocation, texel: [i64; 3]) -> [u32; 4] {
        let ImageLayout { order, channel_type: ty, .. } = self.layout;
        let mut color = [0, 0, 0, if ty.is_integer() { 1 } else { 1f32.to_bits() }];
        let at = self.offset(texel);
        for (index, &channel) in order.channels().iter().enumerate() {
            color[channel] = at.map_or(0, |at| match ty.packing() {
                Some(fields) => fields.get(channel).map_or(color[3], |&(shift, bits)| {
                    ty.decode(memory.get(at, ty.bytes()) as u32 >> shift & ((1 << bits) - 1), bits)
                }),
                None => ty.decode(memory.get(at + index * ty.bytes() as usize, ty.bytes()) as u32, 8 * ty.bytes()),
            });
        }
        match order {
            ChannelOrder::Intensity => [color[0]; 4],
            ChannelOrder::Luminance => [color[0], color[0], color[0], color[3]],
            ChannelOrder::Rx | ChannelOrder::Rgx | ChannelOrder::Rgbx if at.is_none() => [0; 4],
            _ => color,
        }
    }

    /// Whether the image stores one of red, green, blue and alpha.
    pub fn stores(&self, channel: usize) -> bool {
        self.layout.order.channels().contains(&channel)
    }

    /// Outside the image, hardware drops the write.
    pub fn write(&self, memory: &Allocation, texel: [i64; 3], color: [u32; 4]) {
        let Some(at) = self.offset(texel) else { return };
        let bytes = self.layout.channel_type.bytes();
        self.layout.each_field(color, |offset, field| memory.set(at + offset, bytes, field.into()));
    }
}
