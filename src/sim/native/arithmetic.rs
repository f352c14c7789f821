//! Decodes the instructions that the definitions give a meaning.

use super::operand::{Decoder, is_null, visa_type};
use crate::meaning::{Meaning, Output};
use crate::sim::machine::code::{Arithmetic, Class, Operand, Operation, Place, Scalar};
use crate::sim::visa::scalar_type;
use crate::tables::effects::PredicateUse;
use crate::tables::native::{self, Application, Argument, Kind, Mark, Reading, Subject};
use crate::tables::{NativeCondition, OperandPlace, Type};

impl Decoder<'_> {
    fn choose(&self, readings: &'static [Reading]) -> Result<&'static [Application], String> {
        let fits = |reading: &&Reading| reading.holds.is_none_or(|holds| holds(self.it, self.registers.platform));
        readings.iter().find(fits).map(|reading| reading.steps).ok_or_else(|| self.meaningless())
    }

    fn meaningless(&self) -> String {
        format!("the simulator does not model this `{}`: the definitions state no meaning", self.it.opcode)
    }

    pub fn arithmetic(&self) -> Result<Operation, String> {
        let (it, own) = (self.it, self.choose(self.form.means)?);
        let mut parts = own.iter().map(|step| self.apply(step, false, it.saturate)).collect::<Result<Vec<_>, _>>()?;
        let sets_flag =
            parts.iter().flat_map(|part| &part.results).any(|it| matches!(it.place, Place::Predicate { .. }));
        if it.condition != NativeCondition::None && !self.form.is(Mark::Chooses) && !sets_flag {
            let steps = own.iter().map(|step| (step, it.saturate));
            let tests = self.choose(self.encoding.condition)?.iter().map(|step| (step, false));
            parts = steps
                .chain(tests)
                .map(|(step, saturate)| self.apply(step, true, saturate))
                .collect::<Result<_, _>>()?;
        }
        if it.writes_accumulator && !self.form.is(Mark::WritesAccumulator) {
            let mut copy = parts[0].clone();
            copy.results[0] = self.argument(Argument::Accumulator, false, Type::Ud)?.0;
            parts.insert(0, copy);
        }
        parts.retain(|part| part.results.iter().any(|result| result.place != Place::Null));
        Ok(match parts.len() {
            0 => Operation::Nothing,
            1 => Operation::Arithmetic(parts.remove(0)),
            _ => Operation::Sequence(parts.into()),
        })
    }

    /// An accumulator keeps 64 bits of each dword that it is given.
    fn widened(&self, operand: Operand, ty: Type) -> (Operand, Type) {
        match (&operand.place, operand.ty) {
            (&Place::Strided { offset, stride }, Scalar { bytes: 4, class: Class::Signed | Class::Unsigned }) => (
                Operand::new(Place::Split { offset, stride, high: self.registers.high_halves }, scalar_type(Type::Q)),
                ty,
            ),
            _ => (operand, ty),
        }
    }

    /// With `keeps_result`, a destination that is `null` is a place all the same. `last` is the type before this one.
    fn argument(&self, argument: Argument, keeps_result: bool, last: Type) -> Result<(Operand, Type), String> {
        let (it, typed) =
            (self.it, |it: &native::Operand| Ok((self.operand(it, self.it.lanes)?, visa_type(it.r#type)?)));
        let accumulator = || {
            let number = self.encoding.first(Kind::Accumulator).ok_or("the encoding has no accumulator")?;
            let number = number + (self.encoding.implicit_accumulator)(it, self.registers.platform) as u32;
            typed(&native::Operand { place: OperandPlace::Architecture, number, ..it.operands[0] })
        };
        match argument {
            Argument::Dst if keeps_result && is_null(&it.operands[0]) => {
                let ty = visa_type(it.operands[0].r#type)?;
                Ok((
                    Operand::new(
                        Place::Strided { offset: self.registers.discarded, stride: ty.bytes() },
                        scalar_type(ty),
                    ),
                    ty,
                ))
            }
            Argument::Dst => typed(&it.operands[0]),
            Argument::High => {
                let (platform, low) = (self.registers.platform, it.operands[0]);
                typed(&native::Operand { number: low.number + it.half_bytes(platform) / platform.grf_bytes(), ..low })
            }
            Argument::Src0 => typed(&it.operands[1]),
            Argument::Src1 => typed(&it.operands[2]),
            Argument::Src2 => typed(&it.operands[3]),
            Argument::Flag => {
                Ok((Operand::new(Place::Predicate { offset: self.flag() }, Scalar::unsigned(1)), Type::Ud))
            }
            Argument::Accumulator => accumulator(),
            Argument::WideAccumulator => accumulator().map(|(operand, ty)| self.widened(operand, ty)),
            Argument::Zero => Ok((Operand::new(Place::Immediate(0), scalar_type(last)), last)),
        }
    }

    fn apply(&self, step: &Application, keeps_result: bool, saturate: bool) -> Result<Arithmetic, String> {
        let (mut results, mut sources, mut types, mut wide) = (Vec::new(), Vec::new(), Vec::new(), None);
        for &(argument, is_written) in step.operands {
            let (operand, ty) = self.argument(argument, keeps_result, types.last().copied().unwrap_or(Type::Ud))?;
            if is_written && argument == Argument::Dst && !saturate && self.is_accumulator(&self.it.operands[0]) {
                wide = Some((results.len(), self.widened(operand.clone(), ty).0));
            }
            if is_written { &mut results } else { &mut sources }.push(operand);
            types.push(ty);
        }
        let field =
            |index| step.fields.iter().find(|it| it.0 == index).map_or(0, |it| it.1(self.it, self.registers.platform));
        let (meaning, predicate) = match step.subject {
            Subject::Opcode(opcode) => (Meaning::of_opcode(opcode, &types, field), opcode.predicate_use()),
            Subject::Free(index) => (Meaning::of_machine_code(index, &types), PredicateUse::Masks),
        };
        let meaning = meaning.ok_or_else(|| self.meaningless())?;
        if meaning.outputs.contains(&Output::Predicate) {
            results.push(self.argument(Argument::Flag, false, Type::Ud)?.0);
        }
        sources.extend(meaning.fields.iter().map(|&index| Operand::constant(field(index) as u64)));
        let mut arithmetic = Arithmetic::new(meaning, results, sources, saturate);
        // The meaning sees the instruction's own type, which decides how many bits of a shift's count are used.
        if let Some((index, operand)) = wide {
            arithmetic.results[index] = operand;
        }
        Ok(Arithmetic { is_masked_by_predicate: predicate != PredicateUse::Chooses, ..arithmetic })
    }
}
