//! The operands and the predicate of one instruction.

use std::sync::Arc;

use super::registers::Registers;
use crate::sim::machine::code::{Combine, Guard, Modifier, Operand, Place, Region};
use crate::sim::visa::{immediate, scalar_type};
use crate::tables::native::{self, Encoding, Form, Instruction, Kind, Mark, NULL};
use crate::tables::{NativePredicate, NativeType, OperandPlace, Type};

/// One instruction, while it is decoded.
pub(super) struct Decoder<'a> {
    pub it: &'a Instruction,
    pub form: &'static Form,
    pub address: u32,
    pub encoding: &'static Encoding,
    pub registers: &'a Arc<Registers>,
}

/// vISA has no types for the narrow floats, and holds them in integers.
pub(super) fn visa_type(ty: NativeType) -> Result<Type, String> {
    match ty {
        NativeType::Tf32 => Ok(Type::Ud),
        NativeType::Bf8 => Ok(Type::Ub),
        NativeType::Hf8 => Ok(Type::B),
        _ => ty.to_string().parse().map_err(|_| format!("only a matrix can be of `{ty}`")),
    }
}

pub(super) fn is_null(operand: &native::Operand) -> bool {
    (operand.place, operand.number) == (OperandPlace::Architecture, NULL)
}

impl Decoder<'_> {
    pub fn is_accumulator(&self, operand: &native::Operand) -> bool {
        let file = self.encoding.register(operand.number).filter(|_| operand.place == OperandPlace::Architecture);
        file.is_some_and(|file| file.kind == Kind::Accumulator)
    }

    /// Where `size` bytes of a direct operand start.
    pub fn start(&self, operand: &native::Operand, size: u32) -> Result<u32, String> {
        match operand.place {
            OperandPlace::General => self.registers.general(operand.number, operand.start(), size),
            OperandPlace::Architecture => {
                self.registers.architecture(self.encoding, operand.number, operand.start(), size)
            }
            _ => Err("the operand must be a register".into()),
        }
    }

    /// `operand` need not be one of the instruction's own.
    pub fn operand(&self, operand: &native::Operand, lanes: u32) -> Result<Operand, String> {
        let (ty, region) = (visa_type(operand.r#type)?, operand.region());
        let [vertical, horizontal] = [region[0], region[2]].map(|elements| elements * ty.bytes());
        let region = Region { vertical, width: region[1], horizontal };
        let is_counter = self.encoding.register(operand.number).is_some_and(|file| file.name == "ip");
        let place = match operand.place {
            _ if is_null(operand) => Place::Null,
            OperandPlace::Immediate => match immediate(operand.bits & u64::MAX >> (64 - 8 * ty.bytes()), ty) {
                // A vector is spread over words, and a lane gets the one where its result lies.
                Place::Packed(words) if ty != Type::Vf => {
                    let result = &self.it.operands[0];
                    let step = (u32::from(result.stride) * result.r#type.bytes() / 2).max(1);
                    Place::Packed(words.into_iter().step_by(step as usize).collect())
                }
                other => other,
            },
            OperandPlace::Architecture if is_counter => Place::Immediate(self.address.into()),
            OperandPlace::Indirect => Place::Addressed {
                address: self.registers.addresses + 2 * u32::from(operand.slot),
                offset: operand.offset,
                region,
                per_row: operand.address_per_row,
                file: self.registers.file(),
            },
            _ => {
                let last = (0..lanes as usize).map(|lane| region.position(lane)).max().unwrap_or(0);
                Place::of_region(self.start(operand, last + ty.bytes())?, region, lanes)
            }
        };
        let (invert, negate) =
            (operand.negated && self.form.is(Mark::Bitwise), operand.negated && !self.form.is(Mark::Bitwise));
        Ok(Operand { place, ty: scalar_type(ty), modifier: Modifier { absolute: operand.absolute, negate, invert } })
    }

    /// The flag of the predicate and of the condition.
    pub fn flag(&self) -> u32 {
        self.registers.flags + 4 * u32::from(self.it.flag) + 2 * u32::from(self.it.flag_half)
    }

    pub fn guard(&self) -> Result<Option<Guard>, String> {
        use NativePredicate::*;
        let combine = match self.it.predicate {
            None => return Ok(Option::None),
            Plain => Combine::EachLane,
            Any => Combine::Any,
            All => Combine::All,
            Any2h => Combine::AnyOf(2),
            Any4h => Combine::AnyOf(4),
            Any8h => Combine::AnyOf(8),
            Any16h => Combine::AnyOf(16),
            Any32h => Combine::AnyOf(32),
            All2h => Combine::AllOf(2),
            All4h => Combine::AllOf(4),
            All8h => Combine::AllOf(8),
            All16h => Combine::AllOf(16),
            All32h => Combine::AllOf(32),
            other => return Err(format!("the simulator does not model the predicate `{other}`")),
        };
        Ok(Some(Guard { offset: self.flag(), invert: self.it.inverted, combine }))
    }
}
