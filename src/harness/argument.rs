//! The value of an `arg_in` or `arg_out` line.

use std::collections::BTreeSet;
use std::iter::Peekable;
use std::str::{FromStr, SplitWhitespace};

use super::element::{Element, Tolerance, parse_float, parse_integer};
use crate::sim::{Argument, ChannelOrder, ChannelType, ImageLayout, MAX_ALLOCATION, Sampler};
use crate::zeinfo::{FilterMode, SamplerAddrMode};

#[derive(Clone, Debug, PartialEq)]
enum Contents {
    Null,
    Random,
    /// Repeated to fill the array.
    Values(Vec<u64>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Value,
    Buffer,
    Image(ImageLayout),
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Array {
    kind: Kind,
    element: Element,
    count: usize,
    contents: Contents,
    tolerance: Tolerance,
    /// The literals that the type cannot hold.
    misfits: BTreeSet<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Spec {
    Array(Array),
    Sampler(Sampler),
}

struct Words<'a>(Peekable<SplitWhitespace<'a>>);

impl<'a> Words<'a> {
    fn next(&mut self, what: &str) -> Result<&'a str, String> {
        self.0.next().ok_or_else(|| format!("{what} is missing"))
    }

    fn accept(&mut self, word: &str) -> bool {
        self.0.next_if(|next| next.eq_ignore_ascii_case(word)).is_some()
    }

    fn field<T>(&mut self, name: &str, parse: impl Fn(&str) -> Option<T>) -> Result<T, String> {
        if !self.accept(name) {
            return Err(format!("expected `{name}`"));
        }
        let value = self.next(name)?;
        parse(value).ok_or_else(|| format!("`{value}` is not a valid {name}"))
    }

    fn contents(&mut self, element: Element, misfits: &mut BTreeSet<String>) -> Result<(Contents, bool), String> {
        if self.accept("null") {
            return Ok((Contents::Null, true));
        }
        if self.accept("random") {
            return Ok((Contents::Random, true));
        }
        let repeats = self.accept("repeat");
        let mut values = Vec::new();
        while let Some(word) = self.0.next_if(|word| !matches!(*word, "tolerance" | "image_type")) {
            values.push(element.scalar.parse(word)?);
            misfits.extend((!element.scalar.holds(word)).then(|| word.to_owned()));
        }
        if values.is_empty() {
            return Err("the values are missing".into());
        }
        Ok((Contents::Values(values), repeats))
    }

    fn image(&mut self) -> Result<ImageLayout, String> {
        let extent = |text: &str| parse_integer(text)?.try_into().ok().filter(|extent| *extent > 0);
        let is_3d =
            self.field("image_type", |text| ["2d", "3d"].iter().position(|ty| ty.eq_ignore_ascii_case(text)))? == 1;
        let (width, height) = (self.field("image_width", extent)?, self.field("image_height", extent)?);
        Ok(ImageLayout::new(
            [width, height, if is_3d { self.field("image_depth", extent)? } else { 1 }],
            self.field("image_channel_order", |text| ChannelOrder::from_str(text).ok())?,
            self.field("image_channel_data_type", |text| ChannelType::from_str(text).ok())?,
        ))
    }

    fn tolerance(&mut self, element: Element) -> Result<Tolerance, String> {
        if !self.accept("tolerance") {
            return Ok(Tolerance::Absolute(0.0));
        }
        let text = self.next("the tolerance")?;
        let tolerance = match self.accept("ulp") {
            true if element.scalar.format().is_none() => return Err("integers have no tolerance in ulp".into()),
            true => parse_integer(text).and_then(|ulps| ulps.try_into().ok()).map(Tolerance::Ulps),
            false => parse_float(text).filter(|limit| *limit >= 0.0).map(Tolerance::Absolute),
        };
        tolerance.ok_or_else(|| format!("`{text}` is not a valid tolerance"))
    }

    fn array(&mut self) -> Result<Array, String> {
        let (is_buffer, is_image) = (self.accept("buffer"), self.accept("image"));
        let (mut name, mut count) = (self.next("the type")?, 1);
        if is_buffer {
            let parts = name.strip_suffix(']').and_then(|name| name.split_once('['));
            let parts = parts.and_then(|(name, count)| Some((name, count.parse().ok().filter(|count| *count > 0)?)));
            (name, count) = parts.ok_or_else(|| format!("`{name}` is not a buffer type, such as int[4]"))?;
        }
        let element = Element::parse(name)?;
        let mut misfits = BTreeSet::new();
        let (contents, fills) = self.contents(element, &mut misfits)?;
        let mut kind = if is_buffer { Kind::Buffer } else { Kind::Value };
        if is_image {
            let layout = self.image()?;
            count = layout.size.iter().fold(1usize, |count, &extent| count.saturating_mul(extent as usize));
            kind = Kind::Image(layout);
        }
        if count.saturating_mul(element.bytes()) > MAX_ALLOCATION {
            return Err(format!("the argument has more than {MAX_ALLOCATION} bytes"));
        }
        if let Contents::Values(values) = &contents
            && !fills
            && values.len() != count * element.width
        {
            return Err(format!("{} values are needed, and {} are given", count * element.width, values.len()));
        }
        Ok(Array { kind, element, count, contents, tolerance: self.tolerance(element)?, misfits })
    }
}

pub(super) fn parse_bool(text: &str) -> Option<bool> {
    match text {
        "1" | "true" => Some(true),
        "0" | "false" => Some(false),
        _ => None,
    }
}

pub(super) fn parse_addressing(text: &str) -> Option<SamplerAddrMode> {
    Some(match text.to_ascii_lowercase().as_str() {
        "none" => SamplerAddrMode::None,
        "clamp" => SamplerAddrMode::ClampBorder,
        "clamp_to_edge" => SamplerAddrMode::ClampEdge,
        "repeat" => SamplerAddrMode::Repeat,
        "mirrored_repeat" => SamplerAddrMode::Mirror,
        _ => return None,
    })
}

pub(super) fn parse_filter(text: &str) -> Option<FilterMode> {
    [FilterMode::Nearest, FilterMode::Linear].into_iter().find(|mode| mode.to_string().eq_ignore_ascii_case(text))
}

/// Returns the argument's index and what it is.
pub(super) fn parse(text: &str) -> Result<(u16, Spec), String> {
    let mut words = Words(text.split_whitespace().peekable());
    let index = words.next("the index")?;
    let index = index.parse().map_err(|_| format!("`{index}` is not an argument's index"))?;
    let spec = if words.accept("sampler") {
        Spec::Sampler(Sampler {
            normalized: words.field("normalized_coords", parse_bool)?,
            addressing: words.field("addressing_mode", parse_addressing)?,
            filter: words.field("filter_mode", parse_filter)?,
            ..Sampler::default()
        })
    } else {
        Spec::Array(words.array()?)
    };
    words.0.next().map_or(Ok((index, spec)), |extra| Err(format!("unexpected `{extra}`")))
}

impl Spec {
    pub fn argument(&self) -> Argument {
        match self {
            Self::Sampler(sampler) => Argument::Sampler(*sampler),
            Self::Array(array) => match &array.contents {
                Contents::Null => Argument::Null(array.bytes()),
                Contents::Values(values) => array.wrap(array.element.fill(array.count, values.iter().copied())),
                Contents::Random => {
                    let mut bytes = vec![0; array.bytes()];
                    fastrand::Rng::with_seed(array.count as u64).fill(&mut bytes);
                    array.wrap(bytes)
                }
            },
        }
    }

    /// The array that an `arg_out` line describes.
    pub fn into_expected(self) -> Result<Array, String> {
        match self {
            Self::Array(array) if array.kind != Kind::Value && matches!(array.contents, Contents::Values(_)) => {
                Ok(array)
            }
            _ => Err("an output must be a buffer or an image, with its expected values".into()),
        }
    }
}

impl Array {
    pub fn bytes(&self) -> usize {
        self.count * self.element.bytes()
    }

    /// An expected value must fit its type. Piglit's own tests copy inputs that do not, and those wrap on both sides.
    pub fn check_values<'a>(&self, inputs: impl Iterator<Item = &'a Spec> + Clone) -> Result<(), String> {
        let scalar = self.element.scalar;
        let is_copy = |text: &&String| {
            let has_it = |input: &Array| input.element.scalar == scalar && input.misfits.contains(*text);
            inputs.clone().any(|input| matches!(input, Spec::Array(input) if has_it(input)))
        };
        match self.misfits.iter().find(|text| !is_copy(text)) {
            Some(text) => Err(format!("the expected value {text} does not fit in {scalar}")),
            None => Ok(()),
        }
    }

    fn wrap(&self, bytes: Vec<u8>) -> Argument {
        match self.kind {
            Kind::Value => Argument::Value(bytes),
            Kind::Buffer => Argument::Buffer(bytes),
            Kind::Image(layout) => Argument::Image(layout, bytes),
        }
    }

    /// The argument for an output that has no `arg_in`. It is zero, as fresh memory is under Intel's driver.
    pub fn blank(&self) -> Argument {
        self.wrap(vec![0; self.bytes()])
    }

    /// Describes the first values that differ from the expected ones, if any do.
    pub fn mismatch(&self, actual: &[u8]) -> Option<String> {
        const SHOWN: usize = 4;
        let Contents::Values(values) = &self.contents else { return None };
        let (element, scalar) = (self.element, self.element.scalar);
        let truncate = |bits: u64| bits & u64::MAX >> (64 - 8 * scalar.bytes());
        let mut wrong = (0..self.count * element.width)
            .map(|index| (index, truncate(values[index % values.len()]), element.get(actual, index)))
            .filter(|&(_, expected, actual)| !scalar.matches(expected, actual, self.tolerance));
        let describe = |(index, expected, actual)| {
            format!("index {index}: expected {}, actual {}", scalar.show(expected), scalar.show(actual))
        };
        let mut lines: Vec<String> = wrong.by_ref().take(SHOWN).map(describe).collect();
        lines.extend(Some(wrong.count()).filter(|more| *more > 0).map(|more| format!("and {more} more")));
        (!lines.is_empty()).then(|| lines.join("\n"))
    }
}
