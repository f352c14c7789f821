//! Conversions between numbers.

use smallvec::{SmallVec, smallvec};

use super::bits::Piece;
use super::refusal::{Step, refuse};
use super::state::Importer;
use super::types::{Parts, Typing, flag_if, is_plain, low_mask, top_bits};
use crate::ir::{Flags, Op, Type, Value};
use crate::llvm::api::{Opcode, Shape, Ty, Val};

fn integer_width(typing: Typing, ty: Ty) -> Step<u32> {
    match ty.element_bits() {
        0 => Ok(typing.scalar(ty.element())?.scalar.bits()),
        bits => Ok(bits),
    }
}

impl Importer<'_, '_> {
    pub(super) fn integer_cast(&mut self, source: Val, opcode: Opcode) -> Step {
        let (from, to) =
            (integer_width(self.typing, source.operand(0).ty())?, integer_width(self.typing, source.ty())?);
        let signed = opcode == Opcode::LLVMSExt;
        if opcode == Opcode::LLVMZExt && is_plain(from) && is_plain(to) {
            let (ty, flags) =
                (self.typing.scalar(source.ty().element())?, flag_if(source.is_non_negative(), Flags::NUW));
            return self.elementwise(source, 1, |this, operands| this.flagged(Op::Zext, ty, operands, flags));
        }
        let mut parts = Parts::new();
        for limbs in self.parts(source.operand(0))?.chunks(from.div_ceil(64) as usize) {
            parts.extend(self.change_width(limbs, from, to, signed));
        }
        self.define(source, &parts);
        Ok(())
    }

    pub(super) fn change_width(&mut self, limbs: &[Value], from: u32, to: u32, signed: bool) -> Parts {
        let mut limbs = Parts::from_slice(limbs);
        let top = limbs.len() - 1;
        if signed && from > 1 {
            limbs[top] = self.promote(limbs[top], top_bits(from), true);
        }
        if to <= 64 {
            return smallvec![self.wrap(limbs[0], to, signed)];
        }
        limbs[top] = self.resize(limbs[top], Type::I64, signed);
        let fill = if signed { self.apply_constant(Op::Ashr, limbs[top], 63) } else { self.constant(Type::I64, 0) };
        limbs.resize(to.div_ceil(64) as usize, fill);
        let top = limbs.len() - 1;
        limbs[top] = self.keep_low(limbs[top], top_bits(to));
        limbs
    }

    pub(super) fn float_cast(&mut self, source: Val, opcode: Opcode) -> Step {
        let (from, to) = (source.operand(0).ty().element(), source.ty().element());
        let (from_bits, to_bits) = (from.element_bits(), to.element_bits());
        if from_bits > 64 && to.is_float() {
            return self.wide_to_float(source, opcode == Opcode::LLVMSIToFP);
        }
        self.typing.scalar(from)?;
        if to_bits > 64 {
            return self.float_to_wide(source, opcode == Opcode::LLVMFPToSI);
        }
        let to_bfloat = to.shape() == Shape::BFloat;
        if to_bfloat && from_bits > 16 && from.shape() != Shape::Float(32) {
            return refuse(format!("a conversion from `{from}` to `bfloat`"));
        }
        let ty = if to_bfloat { Type::F32 } else { self.typing.scalar(to)? };
        let flags = flag_if(opcode == Opcode::LLVMUIToFP && source.is_non_negative(), Flags::NUW);
        self.elementwise(source, 1, |this, operands| {
            let result = match opcode {
                Opcode::LLVMFPToSI | Opcode::LLVMFPToUI => {
                    let value = this.widen_bfloat(operands[0]);
                    this.float_to_int(value, to_bits, opcode == Opcode::LLVMFPToSI)
                }
                Opcode::LLVMUIToFP => this.flagged(Op::Uitofp, ty, operands, flags),
                Opcode::LLVMSIToFP => {
                    let value = if from_bits == 1 { operands[0] } else { this.promote(operands[0], from_bits, true) };
                    this.emit(Op::Sitofp, ty, &[value])
                }
                _ => {
                    let value = this.widen_bfloat(operands[0]);
                    this.resize_float(value, ty)
                }
            };
            if to_bfloat { this.narrow_to_bfloat(result) } else { result }
        })
    }

    pub(super) fn resize_float(&mut self, value: Value, ty: Type) -> Value {
        match self.ty(value).bytes().cmp(&ty.bytes()) {
            std::cmp::Ordering::Equal => value,
            std::cmp::Ordering::Less => self.emit(Op::Fpext, ty, &[value]),
            std::cmp::Ordering::Greater => self.emit(Op::Fptrunc, ty, &[value]),
        }
    }

    /// Truncates and saturates.
    pub(super) fn float_to_int(&mut self, value: Value, bits: u32, signed: bool) -> Value {
        let op = if signed { Op::Fptosi } else { Op::Fptoui };
        if is_plain(bits) {
            return self.emit(op, crate::ir::Scalar::int(bits).into(), &[value]);
        }
        let wide = self.emit(op, if bits < 32 { Type::I32 } else { Type::I64 }, &[value]);
        self.saturate(wide, bits, signed)
    }

    /// Clamps a number of a wider type to `bits` bits.
    pub(super) fn saturate(&mut self, value: Value, bits: u32, signed: bool) -> Value {
        let most = low_mask(bits) >> u32::from(signed);
        let mut clamped = self.apply_constant(if signed { Op::Smin } else { Op::Umin }, value, most);
        if signed {
            clamped = self.apply_constant(Op::Smax, clamped, !most);
        }
        self.wrap(clamped, bits, false)
    }

    /// A `bfloat` is held as its bits. This leaves other floats alone.
    pub(super) fn widen_bfloat(&mut self, value: Value) -> Value {
        if self.ty(value) != Type::I16 {
            return value;
        }
        let low = self.constant(Type::I16, 0);
        let bits = self.emit(Op::Join, Type::I32, &[low, value]);
        self.reinterpret(bits, Type::F32)
    }

    /// Rounds to nearest even.
    pub(super) fn narrow_to_bfloat(&mut self, value: Value) -> Value {
        let bits = self.as_bits(value);
        let upper = self.apply_constant(Op::Lshr, bits, 16);
        let odd = self.apply_constant(Op::And, upper, 1);
        let biased = self.apply_constant(Op::Add, bits, 0x7fff);
        let rounded = self.apply(Op::Add, biased, odd);
        let quiet = self.apply_constant(Op::Or, bits, 0x40_0000);
        let is_nan = self.test(Op::Fune, value, value);
        let (chosen, high) = (self.select(is_nan, quiet, rounded), self.constant(Type::I32, 1));
        self.emit(Op::Part, Type::I16, &[chosen, high])
    }

    pub(super) fn pieces(&mut self, source: Val) -> Step<SmallVec<[Piece; 4]>> {
        Ok(self
            .parts(source)?
            .into_iter()
            .zip(self.typing.bit_layout(source.ty())?)
            .map(|(part, (_, bits))| (part, bits))
            .collect())
    }

    pub(super) fn bit_cast(&mut self, source: Val) -> Step {
        if source.ty() == source.operand(0).ty() {
            return self.alias(source, source.operand(0));
        }
        let pieces = self.pieces(source.operand(0))?;
        let parts = self.repack(&pieces, self.typing.bit_layout(source.ty())?);
        self.define(source, &parts);
        Ok(())
    }
}
