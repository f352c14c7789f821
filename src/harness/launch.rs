//! The arguments of `xegen run`, matched to a kernel's parameters.

use std::path::Path;

use super::element::{Element, Scalar};
use super::image::{self, sampler};
use super::npy::Array;
use crate::sim::{Argument, ImageLayout, MAX_ALLOCATION};
use crate::zeinfo::ArgInfo;

pub(crate) struct Inputs<'a> {
    parameters: &'a [ArgInfo],
    pub arguments: Vec<Argument>,
    /// The type and shape that each array had, which it is saved with.
    layouts: Vec<Option<(Scalar, Vec<u64>)>>,
}

/// An argument is named as in the source, or by its position.
fn position(parameters: &[ArgInfo], name: &str) -> Result<usize, String> {
    let by_name = parameters.iter().position(|parameter| parameter.name == name);
    by_name.or(name.parse().ok().filter(|index| *index < parameters.len())).ok_or_else(|| {
        let names: Vec<_> = parameters.iter().map(display_name).collect();
        format!("the kernel has no argument `{name}`; it has: {}", names.join(", "))
    })
}

fn display_name(parameter: &ArgInfo) -> String {
    if parameter.name.is_empty() { parameter.index.to_string() } else { parameter.name.clone() }
}

impl<'a> Inputs<'a> {
    /// The value that each parameter is given.
    pub fn assign<'v>(parameters: &[ArgInfo], given: &'v [(String, String)]) -> Result<Vec<&'v str>, String> {
        let mut values = vec![None; parameters.len()];
        for (name, value) in given {
            if values[position(parameters, name)?].replace(value.as_str()).is_some() {
                return Err(format!("argument `{name}` is given twice"));
            }
        }
        let missing = |parameter| format!("argument `{0}` is missing: add --arg {0}=VALUE", display_name(parameter));
        values.into_iter().zip(parameters).map(|(value, parameter)| value.ok_or_else(|| missing(parameter))).collect()
    }

    pub fn load(parameters: &'a [ArgInfo], values: &[&str]) -> Result<Self, String> {
        let mut inputs = Self { parameters, arguments: Vec::new(), layouts: Vec::new() };
        for (parameter, value) in parameters.iter().zip(values) {
            inputs
                .push(parameter, value)
                .map_err(|message| format!("argument `{}`: {message}", display_name(parameter)))?;
        }
        Ok(inputs)
    }

    fn push(&mut self, parameter: &ArgInfo, value: &str) -> Result<(), String> {
        let (type_name, size) = parameter.type_name.rsplit_once(';').unwrap_or((&parameter.type_name, ""));
        let (pointee, is_image) = (type_name.strip_suffix('*'), type_name.starts_with("image"));
        // LLVM IR need not name its arguments' types.
        let pointee = pointee.or((type_name.is_empty() && parameter.address_qualifier != "__private").then_some(""));
        let element = Element::parse(pointee.unwrap_or(type_name).trim()).ok();
        let type_name = match type_name {
            "" if pointee.is_some() => "a pointer",
            "" => "its type",
            named => named,
        };
        let array = array(value)?;
        let layout = array.as_ref().map(|array| (array.scalar, array.shape.clone()));
        if let (Some(array), Some(element)) = (&array, element)
            && (array.scalar.bytes(), array.scalar.format()) != (element.scalar.bytes(), element.scalar.format())
        {
            return Err(format!("the array holds {}, and the kernel takes {type_name}", array.scalar));
        }
        let argument = match array {
            None if type_name == "sampler_t" => Argument::Sampler(sampler(value)?),
            None if parameter.address_qualifier == "__local" => {
                Argument::Null(value.parse().map_err(|_| "local memory takes zeros:TYPE:COUNT, or a number of bytes")?)
            }
            None if pointee.is_some() && value.eq_ignore_ascii_case("null") => Argument::Null(0),
            None if pointee.is_some() || is_image => {
                return Err(format!("{type_name} takes a .npy file or zeros:TYPE:COUNT, not `{value}`"));
            }
            None => Argument::Value(numbers(
                value,
                element.ok_or_else(|| format!("give the bytes of {type_name} as a .npy file"))?,
            )?),
            Some(array) if parameter.address_qualifier == "__local" => Argument::Null(array.bytes.len()),
            Some(array) if is_image => Argument::Image(image::layout(&array, type_name)?, array.bytes),
            Some(array) if pointee.is_some() => Argument::Buffer(array.bytes),
            Some(array) if size.parse() == Ok(array.bytes.len()) => Argument::Value(array.bytes),
            Some(array) => {
                return Err(format!("{type_name} has {size} bytes, and the array has {}", array.bytes.len()));
            }
        };
        self.layouts.push(layout.filter(|_| argument.contents().is_some()));
        self.arguments.push(argument);
        Ok(())
    }

    /// With the name of its type.
    fn image(&mut self, name: &str) -> Result<(&mut ImageLayout, &mut Vec<u8>, &'a str), String> {
        let index = position(self.parameters, name)?;
        match &mut self.arguments[index] {
            Argument::Image(layout, bytes) => Ok((layout, bytes, &self.parameters[index].type_name)),
            _ => Err(format!("`{name}` is not an image")),
        }
    }

    pub fn add_level(&mut self, name: &str, value: &str) -> Result<(), String> {
        let (layout, bytes, type_name) = self.image(name)?;
        let level =
            array(value)?.ok_or_else(|| format!("a level takes a .npy file or zeros:TYPE:COUNT, not `{value}`"))?;
        image::add_level(layout, &level, type_name).map_err(|why| format!("argument `{name}`: {why}"))?;
        bytes.extend(level.bytes);
        Ok(())
    }

    pub fn make_cube(&mut self, name: &str) -> Result<(), String> {
        let (layout, _, type_name) = self.image(name)?;
        image::make_cube(layout, type_name).map_err(|why| format!("argument `{name}`: {why}"))
    }

    /// The contents of a buffer, or the first level of an image, as a `.npy` file.
    pub fn save(&self, name: &str) -> Result<Vec<u8>, String> {
        let index = self.savable(name)?;
        let ((scalar, shape), bytes) =
            self.layouts[index].clone().zip(self.arguments[index].contents()).ok_or("nothing to save")?;
        let bytes = bytes[..shape.iter().product::<u64>() as usize * scalar.bytes()].to_vec();
        Array { scalar, shape, bytes }.to_file().map_err(|error| error.to_string())
    }

    pub fn savable(&self, name: &str) -> Result<usize, String> {
        let index = position(self.parameters, name)?;
        self.layouts[index]
            .as_ref()
            .map(|_| index)
            .ok_or_else(|| format!("`{name}` is not a buffer or an image, so it cannot be saved"))
    }
}

/// A render target's colours as a `.npy` file.
pub(crate) fn target_file((shape, colors): (Vec<u64>, Vec<f32>)) -> Result<Vec<u8>, String> {
    let bytes = colors.iter().flat_map(|color| color.to_le_bytes()).collect();
    Array { scalar: Scalar::Float, shape, bytes }.to_file().map_err(|error| error.to_string())
}

fn array(value: &str) -> Result<Option<Array>, String> {
    if value.to_ascii_lowercase().ends_with(".npy") {
        return Array::read(Path::new(value)).map(Some).map_err(|error| format!("cannot read {value}: {error}"));
    }
    let Some(zeros) = value.strip_prefix("zeros:") else { return Ok(None) };
    let (name, count) = zeros.split_once(':').ok_or("write zeros:TYPE:COUNT, as in zeros:float:1024")?;
    // NumPy's float16 and int8 would be vectors in OpenCL, so only its unambiguous names are taken.
    let numpy = ["float32", "float64", "int32", "int64", "uint32", "uint64"].contains(&name);
    let element =
        Element::parse(&if numpy { format!("{}{}", &name[..1], &name[name.len() - 2..]) } else { name.to_owned() })?;
    let extents = count.split('x').map(|extent| extent.parse().ok().filter(|extent| *extent > 0));
    let mut shape: Vec<u64> =
        extents.collect::<Option<_>>().ok_or_else(|| format!("`{count}` is not a positive count"))?;
    shape.extend(Some(element.width.next_power_of_two() as u64).filter(|width| *width > 1));
    let bytes = shape.iter().fold(element.scalar.bytes() as u64, |bytes, &extent| bytes.saturating_mul(extent));
    if bytes > MAX_ALLOCATION as u64 {
        return Err(format!("an array has at most {MAX_ALLOCATION} bytes"));
    }
    Ok(Some(Array { scalar: element.scalar, shape, bytes: vec![0; bytes as usize] }))
}

/// One number, or one for each component of a vector.
fn numbers(value: &str, element: Element) -> Result<Vec<u8>, String> {
    let scalar = element.scalar;
    let number = |text: &str| {
        if scalar.format().is_some() {
            return scalar.parse(text);
        }
        // Unlike in a test's header, a leading zero is not octal, and nothing wraps but a hexadecimal pattern.
        let decimal = text.parse::<i128>().ok();
        let bits = decimal.map_or_else(|| scalar.parse(text), |value| Ok(value as u64))?;
        let fits = decimal.map_or(
            scalar.bytes() == 8 || bits >> (8 * scalar.bytes()) == 0 || scalar.integer(bits) == i128::from(bits as i64),
            |value| scalar.integer(bits) == value,
        );
        if fits { Ok(bits) } else { Err(format!("{text} does not fit in {scalar}")) }
    };
    let values = value.split(',').map(|text| number(text.trim())).collect::<Result<Vec<_>, _>>()?;
    if values.len() != 1 && values.len() != element.width {
        return Err(format!("{} numbers are given for {} components", values.len(), element.width));
    }
    Ok(element.fill(1, values.into_iter()))
}
