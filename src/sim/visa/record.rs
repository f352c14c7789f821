//! Decodes a message so that its fields and operands are recorded.

use super::decoder::Decoder;
use crate::sim::machine::code::{Operation, PixelSources, Reply, Send, Source};
use crate::tables::OperandKind;
use crate::tables::behaviour::{Kind, Role};
use crate::visa;

impl Decoder<'_> {
    /// For a trace. What moves plain bytes is also executed, since there are many right ways to split it into messages.
    pub(super) fn traced(&self) -> Result<Operation, String> {
        let reply = match self.operation() {
            Ok(arithmetic @ (Operation::Dpas(_) | Operation::Lookup(_))) => return Ok(arithmetic),
            Ok(moving @ (Operation::Access(_) | Operation::Block2d(_) | Operation::MediaBlock(_))) => {
                Reply::Effect(moving)
            }
            _ => Reply::Noise,
        };
        Ok(Operation::Record(Box::new(Send { reply, ..self.recorded(Kind::Recorded)? })))
    }

    /// An operand is recorded under its own name, and one of a variadic under its role's.
    fn recorded_name(&self, index: usize) -> Option<&'static str> {
        match self.instruction.opcode.operand(index)? {
            declared if declared.variadic => self.rest().find(|&(_, at)| at == index)?.0.map(Into::into),
            declared => Some(declared.name),
        }
    }

    pub(super) fn recorded(&self, kind: Kind) -> Result<Send, String> {
        let (instruction, info) = (self.instruction, self.instruction.opcode.info());
        let name_of = |role| self.index_of(role).and_then(|index| self.recorded_name(index)).unwrap_or_default();
        let mut send = Send {
            opcode: info.name,
            fields: info.fields.iter().map(|field| (field.name, instruction.fields.get(field))).collect(),
            sources: Vec::new(),
            answer: 0..0,
            reply: Reply::Counting,
            ignores_mask: false,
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
                // A predefined surface, such as local memory, may have no value.
                visa::Operand::State { var, index } if var.predefined_name().is_some() => {
                    let start = self.frame.span(var, 4 * u32::from(index), 4)?;
                    send.fields.insert(name, var.0.into());
                    send.sources.push((name, Source::Registers(start..start + 4)));
                }
                _ => send.sources.push((name, Source::Scalar(self.frame.source(operand, 1)?))),
            }
        }
        Ok(send)
    }
}
