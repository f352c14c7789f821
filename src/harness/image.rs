//! The images and samplers of `xegen run`.

use super::argument::{parse_addressing, parse_filter};
use super::element::Scalar;
use super::npy::Array;
use crate::sim::{ChannelOrder, ChannelType, Comparison, ImageLayout, Sampler};
use crate::zeinfo::{FilterMode, SamplerAddrMode};

pub(super) fn sampler(value: &str) -> Result<Sampler, String> {
    let mut sampler = Sampler { addressing: SamplerAddrMode::ClampEdge, ..Sampler::default() };
    for word in value.split(',') {
        match (parse_addressing(word), parse_filter(word)) {
            (Some(addressing), _) => sampler.addressing = addressing,
            (_, Some(filter)) => sampler.filter = filter,
            _ if word == "normalized" => sampler.normalized = true,
            _ if word == "linear_levels" => sampler.level_filter = FilterMode::Linear,
            _ if word.parse::<Comparison>().is_ok() => sampler.comparison = word.parse().ok(),
            _ => return Err(format!("`{word}` is no part of a sampler, such as linear,repeat,normalized")),
        }
    }
    Ok(sampler)
}

fn dimensions(type_name: &str) -> usize {
    [("3d", 3), ("2d", 2)].into_iter().find(|(word, _)| type_name.contains(word)).map_or(1, |(_, count)| count)
}

/// An image's array is indexed by depth or layer, row, column, sample if it has those, and perhaps channel.
pub(super) fn layout(array: &Array, type_name: &str) -> Result<ImageLayout, String> {
    let axes = dimensions(type_name) + usize::from(type_name.contains("array"));
    let indices = axes + usize::from(type_name.contains("msaa"));
    let order = match array.shape.get(indices..) {
        Some([] | [1]) => ChannelOrder::R,
        Some([2]) => ChannelOrder::Rg,
        Some([4]) => ChannelOrder::Rgba,
        _ => {
            return Err(format!(
                "{type_name} takes an array of {indices} dimensions, and perhaps one more of 1, 2 or 4 channels"
            ));
        }
    };
    let channel_type = match array.scalar {
        Scalar::Char => ChannelType::SignedInt8,
        Scalar::Uchar => ChannelType::UnsignedInt8,
        Scalar::Short => ChannelType::SignedInt16,
        Scalar::Ushort => ChannelType::UnsignedInt16,
        Scalar::Int => ChannelType::SignedInt32,
        Scalar::Uint => ChannelType::UnsignedInt32,
        Scalar::Half => ChannelType::HalfFloat,
        Scalar::Float => ChannelType::Float,
        other => return Err(format!("an image cannot hold {other}")),
    };
    let size = std::array::from_fn(|axis| if axis < axes { array.shape[axes - 1 - axis] as u32 } else { 1 });
    match array.shape[axes..indices].first().copied().unwrap_or(1) {
        samples @ (1 | 2 | 4 | 8 | 16) => {
            Ok(ImageLayout { samples: samples as u32, ..ImageLayout::new(size, order, channel_type) })
        }
        samples => Err(format!("a texel has 1, 2, 4, 8 or 16 samples, not {samples}")),
    }
}

pub(super) fn add_level(image: &mut ImageLayout, level: &Array, type_name: &str) -> Result<(), String> {
    let (next, dimensions, given) = (image.levels, dimensions(type_name), layout(level, type_name)?);
    let largest = image.size[..dimensions].iter().max().copied().unwrap_or(1);
    if image.samples > 1 || largest >> next == 0 {
        return Err(format!("the image can have no level {next}"));
    }
    let size = (0..next).fold(*image, |it, _| it.halved(dimensions)).size;
    if given != ImageLayout::new(size, image.order, image.channel_type) {
        let [width, height, depth] = size;
        return Err(format!(
            "level {next} needs the first one's channels, and the extents {width}, {height} and {depth}"
        ));
    }
    image.levels += 1;
    Ok(())
}

pub(super) fn make_cube(image: &mut ImageLayout, type_name: &str) -> Result<(), String> {
    let [width, height, layers] = image.size;
    image.is_cube = dimensions(type_name) == 2 && width == height && layers.is_multiple_of(6) && image.samples == 1;
    if image.is_cube { Ok(()) } else { Err("a cube map is a 2D array with six square layers for each cube".into()) }
}
