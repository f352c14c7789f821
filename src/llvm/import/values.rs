//! The parts of LLVM's types, constants and values.

use smallvec::{SmallVec, smallvec};

use super::{Importer, Parts, PointerUses, Step, refuse};
use crate::ir::{Op, Scalar, Type, Value, extend_short};
use crate::llvm::api::{Kind, Shape, Ty, Val, space};

/// The most scalars that one value may hold.
const MOST_PARTS: u64 = 1 << 15;
/// A longer vector stays whole until its elements are asked for.
const LONGEST_SPLIT: u16 = 16;

/// A range of `Importer::parts`, or the vector that holds them, or both.
#[derive(Clone, Copy)]
pub(super) struct Imported {
    start: u32,
    count: u32,
    whole: Option<Value>,
}

pub(super) type Types = SmallVec<[Type; 4]>;

/// Local addresses, and the handles in IGC's own address spaces, take 32 bits.
pub(super) fn pointer_type(address_space: u32) -> Type {
    if address_space == space::LOCAL || address_space > space::GENERIC { Type::I32 } else { Type::I64 }
}

/// The type that holds a value of one part.
pub(super) fn scalar_type(ty: Ty) -> Step<Type> {
    Ok(match ty.shape() {
        Shape::Int(bits @ ..=64) => Scalar::int(bits).into(),
        Shape::Float(16) => Type::F16,
        Shape::Float(32) => Type::F32,
        Shape::Float(_) => Type::F64,
        Shape::BFloat => Type::I16,
        Shape::Pointer(address_space) => pointer_type(address_space),
        Shape::Handle => Type::I32,
        _ => return refuse(format!("this use of the type `{ty}`")),
    })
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

pub(super) fn part_types(ty: Ty) -> Step<Types> {
    fn collect(ty: Ty, types: &mut Types) -> Step {
        match ty.shape() {
            Shape::Void => {}
            Shape::Int(bits @ 65..) => types.extend((0..bits.div_ceil(64)).map(|_| Type::I64)),
            Shape::Vector(element, count) => (0..count).try_for_each(|_| collect(element, types))?,
            Shape::Array(element, _) if part_count(element) == 0 => {}
            Shape::Array(element, count) => (0..count).try_for_each(|_| collect(element, types))?,
            Shape::Struct => (0..ty.field_count()).try_for_each(|n| collect(ty.field(n), types))?,
            _ => types.push(scalar_type(ty)?),
        }
        Ok(())
    }
    if let Shape::Int(..=64) | Shape::Float(_) | Shape::Pointer(_) = ty.shape() {
        return Ok(smallvec![scalar_type(ty)?]);
    }
    if part_count(ty) > MOST_PARTS {
        return refuse(format!("a value of more than {MOST_PARTS} elements"));
    }
    let mut types = Types::new();
    collect(ty, &mut types)?;
    Ok(types)
}

/// The type that holds all of a vector, or of a struct of like fields. It may have one element.
pub(super) fn whole_type(ty: Ty) -> Step<Type> {
    let (element, count) = match ty.shape() {
        Shape::Vector(element, count) if u64::from(count) <= MOST_PARTS => (element, count as u16),
        _ => (ty, 1),
    };
    if let Shape::Int(8..=64) | Shape::Float(_) | Shape::Pointer(_) | Shape::Handle = element.shape() {
        return Ok(Type::vector(scalar_type(element)?.scalar, count));
    }
    let types = part_types(ty)?;
    match types[..] {
        [] => Ok(Type::VOID),
        [only] => Ok(only),
        [first, ..] if first != Type::I1 && types.iter().all(|&other| other == first) => {
            Ok(Type::vector(first.scalar, types.len() as u16))
        }
        _ => refuse(format!("this use of the type `{ty}`")),
    }
}

impl Importer<'_, '_> {
    #[inline]
    pub(super) fn define(&mut self, source: Val, parts: &[Value]) {
        self.record(source, parts, None);
    }

    /// Defines a value that is one scalar or one vector.
    pub(super) fn define_whole(&mut self, source: Val, whole: Value) {
        match self.ty(whole).count {
            1 => self.define(source, &[whole]),
            ..=LONGEST_SPLIT => {
                let parts = self.split(whole);
                self.record(source, &parts, Some(whole));
            }
            _ => self.keep_whole(source, whole),
        }
    }

    pub(super) fn keep_whole(&mut self, source: Val, whole: Value) {
        self.record(source, &[], Some(whole));
    }

    fn record(&mut self, source: Val, parts: &[Value], whole: Option<Value>) {
        self.values.insert(source, Imported { start: self.parts.len() as u32, count: parts.len() as u32, whole });
        extend_short(&mut self.parts, parts);
    }

    fn recorded(&self, imported: Imported) -> &[Value] {
        &self.parts[imported.start as usize..][..imported.count as usize]
    }

    /// The vector that holds a value which has not been split.
    pub(super) fn unsplit(&self, source: Val) -> Option<Value> {
        self.values.get(&source).filter(|imported| imported.count == 0)?.whole
    }

    pub(super) fn split(&mut self, whole: Value) -> Parts {
        match self.ty(whole).count {
            1 => smallvec![whole],
            count => (0..count).map(|index| self.element(whole, index.into())).collect(),
        }
    }

    pub(super) fn element(&mut self, vector: Value, index: u64) -> Value {
        let index = self.constant(Type::I32, index);
        self.emit(Op::Extract, self.ty(vector).element(), &[vector, index])
    }

    /// One scalar, or a vector of several of one type.
    pub(super) fn gather(&mut self, parts: &[Value]) -> Value {
        match parts {
            [only] => *only,
            _ => self.emit(Op::Build, Type::vector(self.ty(parts[0]).scalar, parts.len() as u16), parts),
        }
    }

    pub(super) fn parts(&mut self, source: Val) -> Step<Parts> {
        match self.values.get(&source) {
            Some(&Imported { count: 0, whole: Some(whole), .. }) => Ok(self.split(whole)),
            Some(&imported) => Ok(match *self.recorded(imported) {
                [only] => Parts::from_buf_and_len([only; 4], 1),
                ref parts => Parts::from_slice(parts),
            }),
            None => {
                let parts = self.constant_parts(source)?;
                if parts.iter().all(|&part| self.function[part].op == Op::Constant) {
                    self.define(source, &parts);
                }
                Ok(parts)
            }
        }
    }

    /// The part of a value that is known and has only one.
    #[inline]
    pub(super) fn known_scalar(&self, source: Val) -> Option<Value> {
        self.values.get(&source).filter(|imported| imported.count == 1).map(|it| self.parts[it.start as usize])
    }

    pub(super) fn scalar(&mut self, source: Val) -> Step<Value> {
        if let Some(only) = self.known_scalar(source) {
            return Ok(only);
        }
        match self.parts(source)?[..] {
            [only] => Ok(only),
            _ => refuse(format!("this use of the type `{}`", source.ty())),
        }
    }

    pub(super) fn whole(&mut self, source: Val) -> Step<Value> {
        match self.values.get(&source) {
            Some(&Imported { whole: Some(whole), .. }) => return Ok(whole),
            Some(&Imported { start, count: 1, .. }) => return Ok(self.parts[start as usize]),
            _ => {}
        }
        let parts = self.parts(source)?;
        if parts.len() != 1 && whole_type(source.ty())? == Type::VOID {
            return refuse("an empty operand");
        }
        Ok(self.gather(&parts))
    }

    /// Addresses take instructions, so constants are made anew where they are used.
    #[inline(never)]
    fn constant_parts(&mut self, source: Val) -> Step<Parts> {
        let ty = source.ty();
        let value = match source.kind() {
            Kind::LLVMConstantIntValueKind | Kind::LLVMConstantFPValueKind if ty.lanes().is_some() => {
                return self.member_parts(source);
            }
            Kind::LLVMConstantIntValueKind => match source.as_int() {
                Some(bits) => self.constant(scalar_type(ty)?, bits),
                None => return Ok(source.limbs().map(|limb| self.constant(Type::I64, limb)).collect()),
            },
            Kind::LLVMConstantFPValueKind => self.constant(scalar_type(ty)?, source.float_bits()),
            Kind::LLVMConstantPointerNullValueKind
            | Kind::LLVMConstantAggregateZeroValueKind
            | Kind::LLVMConstantTargetNoneValueKind => {
                if ty.space() == Some(space::LOCAL) && !self.context.from_igc {
                    self.context.found |= PointerUses::NULL_LOCAL;
                }
                match ty
                    .space()
                    .filter(|_| ty.lanes().is_none())
                    .and_then(|address_space| self.bound_handle(address_space))
                {
                    Some(handle) => handle,
                    None => return self.zeros(ty),
                }
            }
            Kind::LLVMUndefValueValueKind | Kind::LLVMPoisonValueKind => return self.zeros(ty),
            Kind::LLVMConstantVectorValueKind
            | Kind::LLVMConstantDataVectorValueKind
            | Kind::LLVMConstantArrayValueKind
            | Kind::LLVMConstantDataArrayValueKind
            | Kind::LLVMConstantStructValueKind => return self.member_parts(source),
            Kind::LLVMGlobalVariableValueKind => self.variable_address(source)?,
            Kind::LLVMFunctionValueKind => {
                let address = self.context.function_address(source)?;
                self.constant(scalar_type(ty)?, address)
            }
            Kind::LLVMConstantExprValueKind => {
                self.instruction(source)?;
                let parts = self.parts(source);
                self.values.remove(&source);
                return parts;
            }
            _ => return refuse(format!("the operand `{source}`")),
        };
        Ok(smallvec![value])
    }

    fn member_parts(&mut self, source: Val) -> Step<Parts> {
        let count = source.ty().lanes().filter(|&lanes| lanes <= 16).map(|_| part_count(source.ty()) as usize);
        let count = if let Some(count) = count { count } else { part_types(source.ty())?.len() };
        let mut parts = Parts::new();
        for member in (0..).map_while(|index| source.member(index)) {
            if parts.len() == count {
                break;
            }
            parts.extend(self.constant_parts(member)?);
        }
        Ok(parts)
    }

    pub(super) fn zeros(&mut self, ty: Ty) -> Step<Parts> {
        Ok(part_types(ty)?.into_iter().map(|ty| self.constant(ty, 0)).collect())
    }
}
