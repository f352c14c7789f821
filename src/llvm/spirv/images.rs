//! Image operations.

use rspirv::spirv::Op;

use super::translator::Translator;
use super::types::{Kind, Ty, Value};
use super::words::Result;

const LOD: u32 = 2;

/// The last letter of the builtin for texels of this type. Integers pass unchanged, so their sign does not matter.
fn texel_letter(ty: Ty) -> char {
    match ty.element().kind {
        Kind::Float(16) => 'h',
        Kind::Float(_) => 'f',
        _ => 'i',
    }
}

impl<'a> Translator<'a> {
    /// The level of detail among an instruction's image operands, unless it is zero.
    fn level(&self, operands: &[u32]) -> Result<Option<Value<'a>>> {
        match *operands {
            [mask, level, ..] if mask & 3 == LOD => {
                Ok(Some(self.value(level)?).filter(|it| it.bits != Some(0) && it.text != "bitcast (i32 0 to float)"))
            }
            [mask, ..] if mask & 0xff != 0 => Err("these image operands are not supported".into()),
            _ => Ok(None),
        }
    }

    pub(super) fn image_operation(
        &mut self,
        op: Op,
        operands: &[Value<'a>],
        rest: &[u32],
        ty: Ty<'a>,
    ) -> Result<String> {
        let parts = |combined: Value| match combined.members {
            [_, _] => self.each_value(combined.members),
            _ => Err("its image is chosen at run time".into()),
        };
        let (mut arguments, texel) = match (op, operands) {
            (Op::Image, &[combined]) => return Ok(parts(combined)?[0].copy()),
            (Op::ImageSampleExplicitLod, &[combined, place]) => ([parts(combined)?, vec![place]].concat(), None),
            (Op::ImageRead, _) => (operands.to_vec(), None),
            (Op::ImageWrite, &[image, place, texel]) => (vec![image, place], Some(texel)),
            (Op::ImageQuerySizeLod, [_, level]) if level.bits != Some(0) => {
                return Err("only the size of level 0 is supported".into());
            }
            (Op::ImageQuerySize | Op::ImageQuerySizeLod, &[image, ..]) => return self.image_size(image, ty),
            _ => return Err("it is not supported".into()),
        };
        arguments.extend(self.level(rest)?.into_iter().chain(texel));
        let (action, texels) = texel.map_or(("read", ty), |texel| ("write", texel.ty));
        self.builtin(&format!("{action}_image{}", texel_letter(texels)), ty, &arguments)
    }

    fn image_size(&mut self, image: Value<'a>, ty: Ty<'a>) -> Result<String> {
        let Some(count) = ty.lanes() else { return Ok(self.ask("get_image_width", 32, &[image], ty)?.copy()) };
        let mut names: Vec<_> = ["width", "height", "depth"].into_iter().take(count as usize).collect();
        if matches!(image.ty.kind, Kind::Handle(name) if name.contains("array")) {
            names.pop();
            names.push("array_size");
        }
        let sizes = names.into_iter().map(|name| self.ask(&format!("get_image_{name}"), 32, &[image], ty));
        let sizes = sizes.collect::<Result<Vec<_>>>()?;
        self.construct(ty, &sizes)
    }
}
