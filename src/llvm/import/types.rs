//! The parts that LLVM's types fall into.

use smallvec::{SmallVec, smallvec};

use super::refusal::{Step, refuse};
use crate::ir::{Flags, Scalar, Type, Value};
use crate::llvm::api::{Layout, Shape, Ty, Val};
use crate::llvm::names::space;
use crate::tables::{Feature, Platform};

/// The most scalars that one value may hold.
pub(super) const MOST_PARTS: u64 = 1 << 15;

pub(super) type Types = SmallVec<[Type; 4]>;

/// Chooses the types that hold LLVM's values.
#[derive(Clone, Copy)]
pub(super) struct Typing {
    /// Of a surface or a sampler: the address of its state, or an offset.
    pub handle: Type,
}

impl Typing {
    pub fn of(platform: Platform) -> Self {
        Self { handle: if platform.has(Feature::AddressedStates) { Type::I64 } else { Type::I32 } }
    }

    /// The type that holds a value of one part.
    pub fn scalar(self, ty: Ty) -> Step<Type> {
        Ok(match ty.shape() {
            Shape::Int(bits @ ..=64) => Scalar::int(bits).into(),
            Shape::Float(16) => Type::F16,
            Shape::Float(32) => Type::F32,
            Shape::Float(_) => Type::F64,
            Shape::BFloat => Type::I16,
            Shape::Pointer(space::LOCAL) => Type::I32,
            Shape::Pointer(..=space::GENERIC) => Type::I64,
            // IGC's own address spaces hold handles.
            Shape::Pointer(_) | Shape::Handle => self.handle,
            _ => return refuse(format!("this use of the type `{ty}`")),
        })
    }

    pub fn parts(self, ty: Ty) -> Step<Types> {
        if let Shape::Int(..=64) | Shape::Float(_) | Shape::Pointer(_) = ty.shape() {
            return Ok(smallvec![self.scalar(ty)?]);
        }
        if part_count(ty) > MOST_PARTS {
            return refuse(format!("a value of more than {MOST_PARTS} elements"));
        }
        let mut types = Types::new();
        self.collect(ty, &mut types)?;
        Ok(types)
    }

    /// The type that holds all of a vector, or of a struct of like fields. It may have one element.
    pub fn whole(self, ty: Ty) -> Step<Type> {
        let (element, count) = match ty.shape() {
            Shape::Vector(element, count) if u64::from(count) <= MOST_PARTS => (element, count as u16),
            _ => (ty, 1),
        };
        if let Shape::Int(8..=64) | Shape::Float(_) | Shape::Pointer(_) | Shape::Handle = element.shape() {
            return Ok(Type::vector(self.scalar(element)?.scalar, count));
        }
        let types = self.parts(ty)?;
        match types[..] {
            [] => Ok(Type::VOID),
            [only] => Ok(only),
            [first, ..] if first != Type::I1 && types.iter().all(|&other| other == first) => {
                Ok(Type::vector(first.scalar, types.len() as u16))
            }
            _ => refuse(format!("this use of the type `{ty}`")),
        }
    }

    /// The type and the width of each part of a number, a pointer or a vector.
    pub fn bit_layout(self, ty: Ty) -> Step<impl Iterator<Item = (Type, u32)> + Clone> {
        let one: SmallVec<[(Type, u32); 2]> = match ty.element().shape() {
            Shape::Int(bits) => limbs(bits).collect(),
            _ => self.scalar(ty.element()).map(|held| smallvec![(held, held.scalar.bits())])?,
        };
        Ok(one.into_iter().cycle().take(part_count(ty) as usize))
    }

    fn collect(self, ty: Ty, types: &mut Types) -> Step {
        match ty.shape() {
            Shape::Void => {}
            Shape::Int(bits @ 65..) => types.extend((0..bits.div_ceil(64)).map(|_| Type::I64)),
            Shape::Vector(element, count) => (0..count).try_for_each(|_| self.collect(element, types))?,
            Shape::Array(element, _) if part_count(element) == 0 => {}
            Shape::Array(element, count) => (0..count).try_for_each(|_| self.collect(element, types))?,
            Shape::Struct => (0..ty.field_count()).try_for_each(|n| self.collect(ty.field(n), types))?,
            _ => types.push(self.scalar(ty)?),
        }
        Ok(())
    }
}

pub(super) fn part_count(ty: Ty) -> u64 {
    match ty.shape() {
        Shape::Void => 0,
        Shape::Int(bits) => bits.div_ceil(64).into(),
        Shape::Vector(element, count) => part_count(element) * u64::from(count),
        Shape::Array(element, count) => part_count(element).saturating_mul(count),
        Shape::Struct => (0..ty.field_count()).map(|n| part_count(ty.field(n))).fold(0, u64::saturating_add),
        _ => 1,
    }
}

pub(super) type Parts = SmallVec<[Value; 4]>;

/// Whether integers of this width have a type of their own, with arithmetic.
pub(super) fn is_plain(bits: u32) -> bool {
    matches!(bits, 8 | 16 | 32 | 64)
}

/// The type and the width of each part of an integer.
pub(super) fn limbs(bits: u32) -> impl Iterator<Item = (Type, u32)> + Clone {
    (0..bits.div_ceil(64)).map(move |n| (Scalar::int(bits).into(), (bits - n * 64).min(64)))
}

pub(super) fn low_mask(bits: u32) -> u64 {
    u64::MAX >> (64 - bits)
}

/// The bits that the highest limb holds.
pub(super) fn top_bits(bits: u32) -> u32 {
    (bits - 1) % 64 + 1
}

pub(super) fn mantissa_bits(ty: Type) -> u32 {
    match ty.scalar {
        Scalar::F16 => 10,
        Scalar::F32 => 23,
        _ => 52,
    }
}

pub(super) fn flag_if(condition: bool, flags: Flags) -> Flags {
    if condition { flags } else { Flags::empty() }
}

/// Calls `variable` with each index of an address computation that is no constant and its stride, and gives the
/// offset of the others.
pub(super) fn constant_offset(layout: Layout, source: Val, mut variable: impl FnMut(Val, u64)) -> u64 {
    let (mut ty, mut offset) = (source.indexed_type(), 0u64);
    for (position, index) in source.operands().enumerate().skip(1) {
        match ty.shape() {
            _ if position == 1 => {}
            Shape::Array(element, _) | Shape::Vector(element, _) => ty = element,
            _ => {
                let field = index.as_int().or_else(|| index.member(0)?.as_int()).unwrap_or(0) as u32;
                offset = offset.wrapping_add(layout.field_offset(ty, field));
                ty = ty.field(field);
                continue;
            }
        }
        match index.as_signed() {
            Some(known) => offset = offset.wrapping_add(layout.stride(ty).wrapping_mul(known as u64)),
            None => variable(index, layout.stride(ty)),
        }
    }
    offset
}
