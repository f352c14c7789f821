//! The shapes and texel formats of images, as OpenCL defines them.

use rustc_apfloat::Round;

use crate::meaning::Format;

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
    pub(super) fn channels(self) -> &'static [usize] {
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
    pub(super) fn bytes(self) -> u32 {
        use ChannelType::*;
        match self {
            SnormInt8 | UnormInt8 | SignedInt8 | UnsignedInt8 => 1,
            SignedInt32 | UnsignedInt32 | Float | UnormInt101010 => 4,
            _ => 2,
        }
    }

    /// The position and width of red, green and blue in a packed texel.
    pub(super) fn packing(self) -> Option<[(u32, u32); 3]> {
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
    pub(super) fn decode(self, field: u32, bits: u32) -> u32 {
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
    /// Each level after the first has half the spatial extents of the one before it, and follows that in memory.
    pub levels: u32,
    /// A texel's samples lie side by side.
    pub samples: u32,
    /// Each six layers are the faces of a cube: +x, -x, +y, -y, +z, -z.
    pub is_cube: bool,
}

impl ImageLayout {
    /// With one level and one sample.
    pub fn new(size: [u32; 3], order: ChannelOrder, channel_type: ChannelType) -> Self {
        Self { size, order, channel_type, levels: 1, samples: 1, is_cube: false }
    }

    /// The next level of an image with so many spatial axes.
    pub(crate) fn halved(self, dimensions: usize) -> Self {
        let size =
            std::array::from_fn(|axis| if axis < dimensions { (self.size[axis] / 2).max(1) } else { self.size[axis] });
        Self { size, levels: self.levels.saturating_sub(1), ..self }
    }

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
    pub(super) fn each_field(&self, color: [u32; 4], mut visit: impl FnMut(usize, u32)) {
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
        self.size[0] as usize * self.samples as usize * self.texel_bytes() as usize
    }

    /// Those of the first level.
    pub fn bytes(&self) -> usize {
        self.size[1..].iter().fold(self.row_bytes(), |bytes, &extent| bytes.saturating_mul(extent as usize))
    }
}
