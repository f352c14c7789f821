//! Decodes what goes to the systolic array, and the lookup in a table.

use super::decoder::Decoder;
use super::frame::scalar_type;
use crate::meaning::Format;
use crate::sim::machine::code::{Dpas, Operation, Precision};
use crate::tables::behaviour::{Element, Role, Settings};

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
}
