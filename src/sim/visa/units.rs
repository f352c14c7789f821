//! The messages that are only recorded, and the order of the sampler's parameters.

use super::decoder::Decoder;
use crate::sim::machine::code::Operation;
use crate::sim::machine::code::{Send, Source};
use crate::tables::{Feature, Opcode, OperandKind};
use crate::visa;

/// Where each lane's own texel offsets are among a sampler message's parameters.
#[derive(Clone, Copy)]
pub(super) enum OffsetPlace {
    None,
    /// Two parameters, from this one on.
    Pair(usize),
    /// So many bits each, from the lowest bit of a parameter on.
    Low(usize, u32),
    /// So many bits each, above the twelve of an array's layer in the third coordinate.
    AboveLayer(u32),
}

impl Decoder<'_> {
    /// The places of the coordinates, of the reference and of the offsets. Images have one level, so no others matter.
    pub(super) fn sampler_parameters(&self) -> Option<([usize; 3], Option<usize>, OffsetPlace)> {
        use OffsetPlace::{AboveLayer, Low, Pair};
        use Opcode::*;
        let (packs, plain) = (self.platform.has(Feature::SamplerExtended), OffsetPlace::None);
        Some(match self.instruction.opcode {
            Sample3d | SampleLz | LoadLz | LoadL | Resinfo | Sample4 | Sample4I => ([0, 1, 2], None, plain),
            SampleL | SampleB | SampleMlod | Sample4L | Sample4B => ([1, 2, 3], None, plain),
            SampleD => ([0, 3, 6], None, plain),
            Load3d => ([0, 1, 3], None, plain),
            SampleC | SampleCLz | Sample4C | Sample4IC => ([1, 2, 3], Some(0), plain),
            SampleBC | SampleLC | Sample4LC => ([2, 3, 4], Some(0), plain),
            SampleCMlod => ([2, 3, 4], Some(1), plain),
            SampleDC => ([1, 4, 7], Some(0), plain),
            SamplePo => ([0, 1, 2], None, Low(3, 4)),
            SamplePoB | SamplePoL => ([1, 2, 3], None, Low(0, 4)),
            SamplePoD => ([0, 3, 6], None, AboveLayer(4)),
            SamplePoC => ([1, 2, 3], Some(0), AboveLayer(4)),
            SamplePoLC => ([2, 3, 4], Some(0), Low(1, 4)),
            Sample4Po if !packs => ([0, 1, 4], None, Pair(2)),
            Sample4PoC if !packs => ([1, 2, 5], Some(0), Pair(3)),
            Sample4Po | Sample4PoI => ([0, 1, 2], None, Low(3, 6)),
            Sample4PoB | Sample4PoL => ([1, 2, 3], None, Low(0, 6)),
            Sample4PoC | Sample4PoIC => ([1, 2, 3], Some(0), AboveLayer(6)),
            Sample4PoLC => ([2, 3, 4], Some(0), Low(1, 6)),
            _ => return None,
        })
    }

    /// The names of a render-target write's last operands, which its flags choose.
    fn target_values(&self) -> impl Iterator<Item = &'static str> {
        let order =
            "sample_index coarse_counter target_index source_alpha sample_mask red green blue alpha depth stencil";
        order.split(' ').filter(|name| self.field(name) != Some(0))
    }

    pub(super) fn recorded(&self) -> Result<Operation, String> {
        let info = self.instruction.opcode.info();
        let fields = info.fields.iter().enumerate().map(|(index, field)| (field.name, self.instruction.field(index)));
        let mut send = Send { opcode: info.name, fields: fields.collect(), sources: Vec::new(), answer: 0..0 };
        let fixed = info.operands.iter().filter(|operand| !operand.variadic).map(|operand| operand.name);
        let names = fixed.chain(self.target_values());
        for (index, (name, &operand)) in names.zip(&self.instruction.operands).enumerate() {
            let Some(declared) = self.instruction.opcode.operand(index) else { break };
            match operand {
                visa::Operand::Null => {}
                visa::Operand::Register(visa::Register { var, offset, .. }) if declared.takes(OperandKind::Raw) => {
                    let rest = self.frame.extent(var)?.1.saturating_sub(offset) / 4 * 4;
                    let length = self.field(&format!("{name}_length"));
                    let bytes = length.map_or(rest, |registers| registers as u32 * self.grf);
                    let start = self.frame.span(var, offset, bytes)?;
                    match declared.is_output {
                        true => send.answer = start..start + bytes,
                        false => send.sources.push((name, Source::Registers(start..start + bytes))),
                    }
                }
                _ => send.sources.push((name, Source::Scalar(self.frame.source(operand, 1)?))),
            }
        }
        Ok(Operation::Record(Box::new(send)))
    }
}
