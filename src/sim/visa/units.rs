//! Decodes what goes to the systolic array, and to the units whose messages are only recorded.

use super::decoder::Decoder;
use super::frame::scalar_type;
use crate::meaning::Format;
use crate::sim::machine::code::{Dpas, Operation, PixelSources, Precision, Send, Source};
use crate::tables::OperandKind;
use crate::tables::behaviour::{Element, Kind, Role, Settings};
use crate::visa;

impl Decoder<'_> {
    fn precision(&self, element: Element, setting: &str, bits: i64) -> Result<Precision, String> {
        Ok(match element {
            Element::Unsigned | Element::Signed => Precision::Integer {
                bits: self.power_of_two(setting, bits, 1..=16)?,
                signed: element == Element::Signed,
            },
            Element::Half => Precision::Float(Format::Half),
            Element::Bfloat => Precision::Float(Format::BFloat),
            Element::Tf32 => Precision::Tf32,
            Element::Bf8 => Precision::Bf8,
            Element::Hf8 => Precision::Hf8,
            Element::E2m1 => Precision::E2m1,
        })
    }

    pub(super) fn matrix_product(&self, settings: &Settings) -> Result<Operation, String> {
        let depth = self.within("depth", settings.depth, 0..=255)?;
        let rows = self.within("height", settings.height, 0..=255)?;
        let matrix = |role| {
            let Some(ty) = self.operand(role).ty() else { return Ok(None) };
            self.raw(role, rows * self.count() * ty.bytes()).map(|offset| offset.zip(Some(scalar_type(ty))))
        };
        let missing = || format!("{} needs its matrices", self.instruction.opcode.name());
        let a = self.precision(settings.a_element, "a_bits", settings.a_bits)?;
        let b = self.precision(settings.b_element, "b_bits", settings.b_bits)?;
        let mut dpas = Dpas {
            result: matrix(Role::Data)?.ok_or_else(missing)?,
            accumulator: matrix(Role::Sum)?,
            a: (0, a),
            b: (0, b),
            scales: [None; 2],
            depth,
            rows,
            shares: None,
        };
        let [a_bytes, b_bytes] = dpas.share_out(self.count(), settings.shared);
        dpas.a.0 = self.raw(Role::A, a_bytes)?.ok_or_else(missing)?;
        dpas.b.0 = self.raw(Role::B, b_bytes)?.ok_or_else(missing)?;
        dpas.scales = [
            self.raw(Role::AScales, dpas.scale_bytes(rows))?,
            self.raw(Role::BScales, dpas.scale_bytes(self.count()))?,
        ];
        Ok(Operation::Dpas(Box::new(dpas)))
    }

    pub(super) fn lookup(&self) -> Result<Operation, String> {
        let source = |role| self.frame.source(self.operand(role), self.count());
        let result = self.frame.destination(self.operand(Role::Data), self.count())?;
        Ok(Operation::Lookup(Box::new([result, source(Role::Table)?, source(Role::Indices)?])))
    }

    /// An operand is recorded under its own name, and one of a variadic under its role's.
    fn recorded_name(&self, index: usize) -> Option<&'static str> {
        match self.instruction.opcode.operand(index)? {
            declared if declared.variadic => self.rest().find(|&(_, at)| at == index)?.0.map(Into::into),
            declared => Some(declared.name),
        }
    }

    pub(super) fn recorded(&self, kind: Kind, settings: &Settings) -> Result<Operation, String> {
        let (instruction, info) = (self.instruction, self.instruction.opcode.info());
        let name_of = |role| self.index_of(role).and_then(|index| self.recorded_name(index)).unwrap_or_default();
        let mut send = Send {
            opcode: info.name,
            fields: info.fields.iter().map(|field| (field.name, instruction.fields.get(field))).collect(),
            sources: Vec::new(),
            answer: 0..0,
            ignores_mask: settings.ignores_mask,
            pixel: (kind == Kind::TargetWrite).then(|| PixelSources {
                surface: name_of(Role::Surface),
                colors: [Role::Red, Role::Green, Role::Blue, Role::Alpha].map(name_of),
            }),
        };
        for (index, &operand) in instruction.operands.iter().enumerate() {
            let Some((declared, name)) = instruction.opcode.operand(index).zip(self.recorded_name(index)) else {
                continue;
            };
            let is_payload = declared.takes(OperandKind::Raw) || declared.takes(OperandKind::Payload);
            match operand {
                visa::Operand::Null => {}
                visa::Operand::Register(visa::Register { var, offset, .. }) if is_payload => {
                    let rest = self.frame.extent(var)?.1.saturating_sub(offset);
                    let bytes = instruction.stated_bytes(index, self.platform).unwrap_or(rest) / 4 * 4;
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
