//! Images and samplers: texel formats, addressing and filtering, as OpenCL defines them.

use rustc_apfloat::Round;

use super::memory::Allocation;
use crate::meaning::Format;
use crate::zeinfo::{FilterMode, ImageType, SamplerAddrMode};

/// The discriminants are OpenCL's constants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::FromRepr)]
#[strum(ascii_case_insensitive)]
pub enum ChannelOrder {
    R = 0x10b0,
    A,
    Rg,
    Ra,
    Rgb,
    Rgba,
    Bgra,
    Argb,
    Intensity,
    Luminance,
    Rx,
    Rgx,
    Rgbx,
    Depth,
}

impl ChannelOrder {
    /// Which of red, green, blue and alpha each stored channel is.
    fn channels(self) -> &'static [usize] {
        match self {
            Self::R | Self::Rx | Self::Intensity | Self::Luminance | Self::Depth => &[0],
            Self::A => &[3],
            Self::Rg | Self::Rgx => &[0, 1],
            Self::Ra => &[0, 3],
            Self::Rgb | Self::Rgbx => &[0, 1, 2],
            Self::Rgba => &[0, 1, 2, 3],
            Self::Bgra => &[2, 1, 0, 3],
            Self::Argb => &[3, 0, 1, 2],
        }
    }
}

/// The discriminants are OpenCL's constants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::FromRepr)]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum ChannelType {
    SnormInt8 = 0x10d0,
    SnormInt16,
    UnormInt8,
    UnormInt16,
    #[strum(serialize = "unorm_short_565")]
    UnormShort565,
    #[strum(serialize = "unorm_short_555")]
    UnormShort555,
    #[strum(serialize = "unorm_int_101010")]
    UnormInt101010,
    SignedInt8,
    SignedInt16,
    SignedInt32,
    UnsignedInt8,
    UnsignedInt16,
    UnsignedInt32,
    HalfFloat,
    Float,
}

impl ChannelType {
    /// The bytes of a channel, or of the whole texel when it is packed.
    fn bytes(self) -> u32 {
        use ChannelType::*;
        match self {
            SnormInt8 | UnormInt8 | SignedInt8 | UnsignedInt8 => 1,
            SignedInt32 | UnsignedInt32 | Float | UnormInt101010 => 4,
            _ => 2,
        }
    }

    /// The position and width of red, green and blue in a packed texel.
    fn packing(self) -> Option<[(u32, u32); 3]> {
        match self {
            Self::UnormShort565 => Some([(11, 5), (5, 6), (0, 5)]),
            Self::UnormShort555 => Some([(10, 5), (5, 5), (0, 5)]),
            Self::UnormInt101010 => Some([(20, 10), (10, 10), (0, 10)]),
            _ => None,
        }
    }

    pub(crate) fn is_integer(self) -> bool {
        (Self::SignedInt8 as u32..=Self::UnsignedInt32 as u32).contains(&(self as u32))
    }

    /// From a stored field to what a register holds: an integer, or the bits of a float.
    fn decode(self, field: u32, bits: u32) -> u32 {
        use ChannelType::*;
        let (signed, top) = ((field << (32 - bits)) as i32 >> (32 - bits), u32::MAX >> (32 - bits));
        match self {
            UnsignedInt8 | UnsignedInt16 | UnsignedInt32 | Float => field,
            SignedInt8 | SignedInt16 | SignedInt32 => signed as u32,
            HalfFloat => (Format::Half.widen(field.into()) as f32).to_bits(),
            SnormInt8 | SnormInt16 => (signed as f32 / (top / 2) as f32).max(-1.0).to_bits(),
            _ => (field as f32 / top as f32).to_bits(),
        }
    }

    fn encode(self, value: u32, bits: u32) -> u32 {
        use ChannelType::*;
        let (float, top) = (f32::from_bits(value), u32::MAX >> (32 - bits));
        top & match self {
            Float => value,
            UnsignedInt8 | UnsignedInt16 | UnsignedInt32 => value.min(top),
            SignedInt8 | SignedInt16 | SignedInt32 => (value as i32).clamp(!(top / 2) as i32, (top / 2) as i32) as u32,
            HalfFloat => Format::Half.narrow(float.into(), Round::NearestTiesToEven) as u32,
            SnormInt8 | SnormInt16 => (float.clamp(-1.0, 1.0) * (top / 2) as f32).round_ties_even() as i32 as u32,
            _ => (float.clamp(0.0, 1.0) * top as f32).round_ties_even() as u32,
        }
    }
}

/// The shape and texel format of an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageLayout {
    /// The extent along each coordinate; for an array, the last one used counts the layers.
    pub size: [u32; 3],
    pub order: ChannelOrder,
    pub channel_type: ChannelType,
}

impl ImageLayout {
    pub fn texel_bytes(&self) -> u32 {
        let channels = if self.channel_type.packing().is_some() { 1 } else { self.order.channels().len() };
        self.channel_type.bytes() * channels as u32
    }

    /// A texel of red, green, blue and alpha. Each is an integer or the bits of a float, as the channels' type says.
    pub fn encode(&self, color: [u32; 4]) -> Vec<u8> {
        let (ty, mut texel) = (self.channel_type, Vec::new());
        self.each_field(color, |_, field| texel.extend(&field.to_le_bytes()[..ty.bytes() as usize]));
        texel
    }

    /// Gives each stored field of a texel, with its offset.
    fn each_field(&self, color: [u32; 4], mut visit: impl FnMut(usize, u32)) {
        let ty = self.channel_type;
        if let Some(fields) = ty.packing() {
            let packed =
                fields.iter().zip(color).fold(0, |all, (&(shift, bits), value)| all | ty.encode(value, bits) << shift);
            return visit(0, packed);
        }
        for (index, &channel) in self.order.channels().iter().enumerate() {
            visit(index * ty.bytes() as usize, ty.encode(color[channel], 8 * ty.bytes()));
        }
    }

    /// Those of a row without padding.
    pub fn row_bytes(&self) -> usize {
        self.size[0] as usize * self.texel_bytes() as usize
    }

    pub fn bytes(&self) -> usize {
        self.size.iter().fold(self.texel_bytes() as usize, |bytes, &extent| bytes.saturating_mul(extent as usize))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sampler {
    pub normalized: bool,
    pub addressing: SamplerAddrMode,
    pub filter: FilterMode,
    pub comparison: Option<Comparison>,
}

/// How a reference must stand to a texel's red channel for the texel to count as 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Comparison {
    Less,
    LessEqual,
    Equal,
    NotEqual,
    GreaterEqual,
    Greater,
}

impl Comparison {
    fn holds(self, reference: f32, texel: f32) -> bool {
        match self {
            Self::Less => reference < texel,
            Self::LessEqual => reference <= texel,
            Self::Equal => reference == texel,
            Self::NotEqual => reference != texel,
            Self::GreaterEqual => reference >= texel,
            Self::Greater => reference > texel,
        }
    }
}

/// What one lane asks of the sampler.
pub(crate) struct Lookup {
    pub position: [f32; 3],
    pub offsets: [i64; 3],
    pub reference: Option<f32>,
    pub gathers: Option<usize>,
}

/// An image that is bound to a kernel.
#[derive(Clone, Copy)]
pub(crate) struct BoundImage {
    pub layout: ImageLayout,
    pub address: u64,
    pub row_bytes: usize,
    /// How many coordinates are spatial. An array has one more, for the layer.
    pub dimensions: usize,
    pub is_array: bool,
}

impl BoundImage {
    pub fn new(layout: ImageLayout, address: u64, row_bytes: usize, image_type: Option<ImageType>) -> Self {
        use ImageType::*;
        let (dimensions, is_array) = match image_type {
            Some(ImageBuffer | Image1d) => (1, false),
            Some(Image1dArray) => (1, true),
            Some(Image2dArray | Image2dArrayDepth) => (2, true),
            Some(Image3d) => (3, false),
            _ => (2, false),
        };
        Self { layout, address, row_bytes, dimensions, is_array }
    }

    /// Of 4 KiB.
    pub fn stand_in(address: u64) -> Self {
        let layout =
            ImageLayout { size: [64, 16, 1], order: ChannelOrder::R, channel_type: ChannelType::UnsignedInt32 };
        Self::new(layout, address, layout.row_bytes(), None)
    }

    pub fn coordinates(&self) -> usize {
        self.dimensions + usize::from(self.is_array)
    }

    pub fn offset(&self, texel: [i64; 3]) -> Option<usize> {
        let size = self.layout.size.map(|extent| extent as usize);
        let strides = [self.layout.texel_bytes() as usize, self.row_bytes, self.row_bytes * size[1]];
        let along =
            |axis: usize| Some(usize::try_from(texel[axis]).ok().filter(|&at| at < size[axis])? * strides[axis]);
        (0..self.coordinates()).map(along).sum()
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

    pub fn sample(&self, memory: &Allocation, sampler: Sampler, lookup: Lookup) -> [u32; 4] {
        let Lookup { position, offsets, reference, gathers } = lookup;
        let read = |texel| match (self.read(memory, texel), reference.zip(sampler.comparison)) {
            ([red, ..], Some((reference, test))) => {
                [f32::from(test.holds(reference, f32::from_bits(red))).to_bits(); 4]
            }
            (color, None) => color,
        };
        let linear =
            gathers.is_some() || sampler.filter == FilterMode::Linear && !self.layout.channel_type.is_integer();
        let (mut low, mut high, mut weights) = ([0; 3], [0; 3], [0.0; 3]);
        for axis in 0..self.dimensions {
            let extent = self.layout.size[axis];
            let scaled = if sampler.normalized { position[axis] * extent as f32 } else { position[axis] };
            let start = if linear { scaled - 0.5 } else { scaled };
            let index = i64::from(start.floor() as i32) + offsets[axis];
            [low[axis], high[axis]] = [index, index + 1].map(|index| sampler.wrap(index, extent.into()));
            weights[axis] = if start.is_finite() { start - start.floor() } else { 0.0 };
        }
        if self.is_array {
            let axis = self.dimensions;
            low[axis] = (position[axis].round_ties_even() as i64).clamp(0, i64::from(self.layout.size[axis]) - 1);
        }
        if let Some(channel) = gathers {
            // Lower left, lower right, upper right, upper left.
            let row = |v: [i64; 3]| if self.dimensions > 1 { v[1] } else { low[1] };
            return [(low, high), (high, high), (high, low), (low, low)]
                .map(|(u, v)| read([u[0], row(v), low[2]])[channel]);
        }
        if !linear {
            return read(low);
        }
        let mut color = [0.0f32; 4];
        for corner in 0..1 << self.dimensions {
            let (mut texel, mut weight) = (low, 1.0);
            for axis in 0..self.dimensions {
                let upper = corner >> axis & 1 == 1;
                texel[axis] = if upper { high[axis] } else { low[axis] };
                weight *= if upper { weights[axis] } else { 1.0 - weights[axis] };
            }
            if weight != 0.0 {
                color.iter_mut().zip(read(texel)).for_each(|(sum, bits)| *sum += weight * f32::from_bits(bits));
            }
        }
        color.map(f32::to_bits)
    }
}

impl Sampler {
    fn wrap(self, index: i64, extent: i64) -> i64 {
        match self.addressing {
            SamplerAddrMode::ClampEdge => index.clamp(0, extent - 1),
            SamplerAddrMode::Repeat => index.rem_euclid(extent),
            SamplerAddrMode::Mirror => index.rem_euclid(2 * extent).min((-1 - index).rem_euclid(2 * extent)),
            // The driver programs "none" as the border mode.
            SamplerAddrMode::None | SamplerAddrMode::ClampBorder => index,
        }
    }
}
