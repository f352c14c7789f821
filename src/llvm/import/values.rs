//! The parts of LLVM's types, constants and values.

use smallvec::smallvec;

use super::refusal::{Step, refuse};
use super::state::{Imported, Importer, PointerUses};
use super::types::{Parts, part_count};
use crate::ir::{Op, Type, Value, extend_short};
use crate::llvm::api::{Kind, Ty, Val};
use crate::llvm::names::space;

/// A longer vector stays whole until its elements are asked for.
const LONGEST_SPLIT: u16 = 16;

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
        if parts.len() != 1 && self.typing.whole(source.ty())? == Type::VOID {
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
                Some(bits) => self.constant(self.typing.scalar(ty)?, bits),
                None => return Ok(source.limbs().map(|limb| self.constant(Type::I64, limb)).collect()),
            },
            Kind::LLVMConstantFPValueKind => self.constant(self.typing.scalar(ty)?, source.float_bits()),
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
                self.constant(self.typing.scalar(ty)?, address)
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
        let count = if let Some(count) = count { count } else { self.typing.parts(source.ty())?.len() };
        let mut parts = Parts::new();
        for member in (0..).map_while(|index| source.member(index)) {
            if parts.len() == count {
                break;
            }
            parts.extend(self.constant_parts(member)?);
        }
        Ok(parts)
    }

    pub(super) fn define_zeros(&mut self, source: Val) -> Step {
        self.zeros(source.ty()).map(|zeros| self.define(source, &zeros))
    }

    pub(super) fn zeros(&mut self, ty: Ty) -> Step<Parts> {
        Ok(self.typing.parts(ty)?.into_iter().map(|ty| self.constant(ty, 0)).collect())
    }
}
