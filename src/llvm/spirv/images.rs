//! Image operations.

use spirv::Op;

use super::builtins::{Argument, Call};
use super::instructions::copy;
use super::types::Kind;
use super::words::Id;
use super::{Result, Translator};

/// OpenCL C's first channel order and first channel type. SPIR-V counts each from 0.
const FIRST_ORDER: u32 = 0x10b0;
const FIRST_FORMAT: u32 = 0x10d0;
const LOD: u32 = 2;

impl Translator<'_> {
    /// The last letter of the builtin for texels of this type. Integers pass unchanged, so their sign does not matter.
    fn texel_letter(&self, ty: Id) -> Result<char> {
        Ok(match self.element(ty)?.kind {
            Kind::Float(16) => 'h',
            Kind::Float(_) => 'f',
            _ => 'i',
        })
    }

    /// The level of detail among an instruction's image operands, unless it is zero.
    fn level(&self, operands: &[u32]) -> Result<Option<Argument>> {
        match *operands {
            [mask, level, ..] if mask & 3 == LOD => {
                let text = &self.value(level)?.text;
                let is_zero = ["0", "zeroinitializer", "bitcast (i32 0 to float)"].contains(&text.as_str());
                if is_zero { Ok(None) } else { self.argument(level, true).map(Some) }
            }
            [mask, ..] if mask & 0xff != 0 => Err("these image operands are not supported".into()),
            _ => Ok(None),
        }
    }

    pub(super) fn write_image(&mut self, [image, place, texel]: [Id; 3], operands: &[u32]) -> Result<String> {
        let name = format!("write_image{}", self.texel_letter(self.value(texel)?.ty)?);
        let more = self.level(operands)?.into_iter().chain([self.argument(texel, true)?]);
        self.builtin(Call::of(&name, &[image, place]).with(more), "void")
    }

    pub(super) fn image_operation(&mut self, op: Op, ty: Id, operands: &[u32]) -> Result<String> {
        let (result, read) = (self.spelling(ty)?, format!("read_image{}", self.texel_letter(ty)?));
        let parts = |combined: &Id| self.sampled_images.get(combined).copied().ok_or("its image is chosen at run time");
        match (op, operands) {
            (Op::Image, [combined]) => Ok(copy(&self.typed(parts(combined)?[0])?)),
            (Op::ImageSampleExplicitLod, [combined, place, rest @ ..]) => {
                let [image, sampler] = parts(combined)?;
                self.builtin(Call::of(&read, &[image, sampler, *place]).with(self.level(rest)?), &result)
            }
            (Op::ImageRead, [_, _, rest @ ..]) => {
                self.builtin(Call::of(&read, &operands[..2]).with(self.level(rest)?), &result)
            }
            (Op::ImageQueryOrder, &[image]) => {
                Ok(format!("sub {}, {FIRST_ORDER}", self.query("channel_order", image, ty)?))
            }
            (Op::ImageQueryFormat, &[image]) => {
                Ok(format!("sub {}, {FIRST_FORMAT}", self.query("channel_data_type", image, ty)?))
            }
            (Op::ImageQueryLevels, &[image]) => Ok(copy(&self.query("num_mip_levels", image, ty)?)),
            (Op::ImageQuerySamples, &[image]) => Ok(copy(&self.query("num_samples", image, ty)?)),
            (Op::ImageQuerySize | Op::ImageQuerySizeLod, &[image, ref level @ ..]) => {
                if level.first().is_some_and(|&level| self.integer(level) != Ok(0)) {
                    return Err("only the size of level 0 is supported".into());
                }
                let Some(count) = self.ty(ty)?.lanes() else { return Ok(copy(&self.query("width", image, ty)?)) };
                let mut names: Vec<_> = ["width", "height", "depth"].into_iter().take(count as usize).collect();
                if matches!(&self.type_of(image)?.kind, Kind::Handle(name) if name.contains("array")) {
                    names.pop();
                    names.push("array_size");
                }
                let sizes = names.into_iter().map(|name| self.query(name, image, ty)).collect::<Result<_>>()?;
                self.construct(ty, sizes)
            }
            _ => Err("it is not supported".into()),
        }
    }

    /// A property as an element of `ty`, with its type.
    fn query(&mut self, property: &str, image: Id, ty: Id) -> Result<String> {
        let call = self.builtin(Call::of(&format!("get_image_{property}"), &[image]), "i32")?;
        let answer = format!("i32 {}", self.temporary(call));
        Ok(self.resized(&answer, self.bits(ty)?))
    }
}
