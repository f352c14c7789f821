//! Specialization constants: the values that the user gives them, and the constants computed from them.

use std::collections::BTreeMap;
use std::str::FromStr;

use spirv::{Decoration, Op};

use super::types::Kind;
use super::words::{Id, take};
use super::{Result, Translator};

/// The value of one of SPIR-V's specialization constants.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum SpecConstant {
    /// For an integer that it fits, with or without a sign; for a float; or 0 or 1 for a truth value.
    Integer(i128),
    /// For a float of any width, to which it is rounded.
    Float(f64),
    /// The bits of a constant of any type, as `clSetProgramSpecializationConstant` takes them.
    Bits(u64),
}

impl FromStr for SpecConstant {
    type Err = String;

    /// Reads a decimal number, `true`, `false`, or bits in hexadecimal after `0x`.
    fn from_str(text: &str) -> Result<Self> {
        let value = match text.strip_prefix("0x").or(text.strip_prefix("0X")) {
            Some(digits) => u64::from_str_radix(digits, 16).ok().map(Self::Bits),
            None => (text.parse().ok().or(text.parse::<bool>().ok().map(i128::from)).map(Self::Integer))
                .or(text.parse().ok().map(Self::Float)),
        };
        value.ok_or_else(|| format!("`{text}` is no number, and neither `true` nor `false`"))
    }
}

impl SpecConstant {
    /// Nothing if it does not fit the type.
    fn bits(self, kind: &Kind) -> Option<u64> {
        match (self, kind) {
            (Self::Bits(bits), Kind::Int(1)) => Some((bits != 0).into()),
            (Self::Bits(bits), &(Kind::Int(width) | Kind::Float(width))) => {
                // A negative number may come with its sign extended.
                (bits.unbounded_shr(width) == 0 || bits as i64 >> (width - 1) == -1)
                    .then_some(bits << (64 - width) >> (64 - width))
            }
            (Self::Integer(value), &Kind::Int(width)) => {
                let least = if width == 1 { 0 } else { -1 << (width - 1) };
                (least..1 << width).contains(&value).then_some(value as u64)
            }
            (Self::Integer(value), Kind::Float(_)) => Self::Float(value as f64).bits(kind),
            (Self::Float(value), &Kind::Float(width)) => {
                let (single, half) = (value as f32, half::f16::from_f64(value));
                let (bits, is_finite) = match width {
                    16 => (half.to_bits().into(), half.is_finite()),
                    32 => (single.to_bits().into(), single.is_finite()),
                    _ => (value.to_bits(), value.is_finite()),
                };
                (is_finite == value.is_finite()).then_some(bits)
            }
            _ => None,
        }
    }
}

/// The values for a module's specialization constants, by `SpecId`.
#[derive(Clone, Debug, Default)]
pub(crate) struct Specialization {
    pub values: BTreeMap<u32, SpecConstant>,
    /// `ocloc` wants every id from 0 on, whether or not the module has it.
    pub allows_unknown_ids: bool,
}

impl Translator<'_> {
    /// The bits that the user gives a constant, if any.
    pub(super) fn specialized(&mut self, ty: Id, id: Id) -> Result<Option<u64>> {
        let Some(number) = self.decoration(id, Decoration::SpecId) else { return Ok(None) };
        self.spec_ids.insert(number);
        let Some(value) = self.specialization.values.get(&number) else { return Ok(None) };
        let bits = value.bits(&self.ty(ty)?.kind);
        if bits.is_none() {
            let name = if self.bits(ty)? == 1 { "bool".into() } else { self.source_name(ty, true)? };
            self.misuse =
                Some(format!("specialization constant {number} has the type {name}, which cannot hold its value"));
        }
        Ok(bits)
    }

    /// What is wrong with the user's values, once all constants are read.
    pub(super) fn check_specialization(&mut self) -> Option<String> {
        let mut given = self.specialization.values.keys().filter(|_| !self.specialization.allows_unknown_ids);
        let unknown = given.find(|number| !self.spec_ids.contains(number)).map(|number| {
            let known: Vec<_> = self.spec_ids.iter().map(u32::to_string).collect();
            let known = if known.is_empty() { "none".into() } else { known.join(", ") };
            format!("it has no specialization constant {number}; it has: {known}")
        });
        self.misuse.take().or(unknown)
    }

    /// The member of a constant that `OpSpecConstantOp` picks, if it only picks one.
    pub(super) fn picked(&self, words: &[u32]) -> Option<Id> {
        match (Op::from_u32(*words.first()?)?, &words[1..]) {
            (Op::CompositeExtract, &[whole, ref path @ ..]) => {
                path.iter().try_fold(whole, |whole, &index| self.members.get(&whole)?.get(index as usize).copied())
            }
            (Op::Select, &[condition, a, b]) => Some(if *self.integers.get(&condition)? != 0 { a } else { b }),
            _ => None,
        }
    }

    /// The result of `OpSpecConstantOp` on integers, which may be the length of an array or a size of a kernel.
    pub(super) fn folded(&self, words: &[u32]) -> Option<u64> {
        use Op::*;
        let ([opcode, first], rest) = take(words).ok()?;
        let number = |id: Id| {
            let Kind::Int(width) = self.type_of(id).ok()?.kind else { return None };
            let bits = *self.integers.get(&id)?;
            Some((bits, (bits << (64 - width)) as i64 >> (64 - width)))
        };
        let ((a, signed_a), (b, signed_b)) = (number(first)?, number(*rest.first().unwrap_or(&first))?);
        // SPIR-V leaves the result of a division by zero open.
        let signed_remainder = signed_a.checked_rem(signed_b).unwrap_or(0);
        Some(match Op::from_u32(opcode)? {
            UConvert => a,
            SConvert => signed_a as u64,
            SNegate => a.wrapping_neg(),
            Not | LogicalNot => !a,
            IAdd => a.wrapping_add(b),
            ISub => a.wrapping_sub(b),
            IMul => a.wrapping_mul(b),
            UDiv => a.checked_div(b).unwrap_or(0),
            UMod => a.checked_rem(b).unwrap_or(0),
            SDiv => signed_a.checked_div(signed_b).unwrap_or(0) as u64,
            SMod if signed_remainder != 0 && signed_remainder ^ signed_b < 0 => (signed_remainder + signed_b) as u64,
            SRem | SMod => signed_remainder as u64,
            ShiftLeftLogical => a.wrapping_shl(b as u32),
            ShiftRightLogical => a.wrapping_shr(b as u32),
            ShiftRightArithmetic => signed_a.wrapping_shr(b as u32) as u64,
            BitwiseAnd | LogicalAnd => a & b,
            BitwiseOr | LogicalOr => a | b,
            BitwiseXor => a ^ b,
            IEqual | LogicalEqual => (a == b).into(),
            INotEqual | LogicalNotEqual => (a != b).into(),
            ULessThan => (a < b).into(),
            ULessThanEqual => (a <= b).into(),
            UGreaterThan => (a > b).into(),
            UGreaterThanEqual => (a >= b).into(),
            SLessThan => (signed_a < signed_b).into(),
            SLessThanEqual => (signed_a <= signed_b).into(),
            SGreaterThan => (signed_a > signed_b).into(),
            SGreaterThanEqual => (signed_a >= signed_b).into(),
            _ => return None,
        })
    }
}
