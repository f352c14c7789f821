//! A pixel shader's intrinsics, and its inputs.

use std::collections::BTreeMap;

use smallvec::smallvec;

use super::helpers::variable;
use super::refusal::{Step, refuse};
use super::state::{Importer, Pixels};
use super::types::Parts;
use crate::ir::{ImplicitArg, Intrinsic, Op, Slot, Type, Value};
use crate::llvm::api::{Kind, Val};
use crate::tables::Feature;

const CONSTANT_INTERPOLATION: u64 = 1;
/// IGC's numbers for the modes of interpolation, in the order of their barycentric pairs.
const INTERPOLATIONS: [u64; 6] = [2, 3, 6, 4, 5, 7];

impl Importer<'_, '_> {
    pub(super) fn begin_pixels(&mut self) -> Step {
        self.expect_feature(Feature::Graphics, "a pixel shader")?;
        let (alive, end) = (self.function.add_slot(Slot::new(4, 4)), self.function.add_block());
        let (mask, lane) = (self.function.implicit(ImplicitArg::PixelMask, 0), self.lane());
        let own = self.apply(Op::Lshr, mask, lane);
        let own = self.apply_constant(Op::And, own, 1);
        self.access(variable(alive), Op::Store, Type::VOID, &[own]);
        self.pixels =
            Some(Pixels { alive, outputs: BTreeMap::new(), discards: false, reads_sample_offsets: false, end });
        Ok(())
    }

    pub(super) fn pixel_intrinsic(&mut self, source: Val, intrinsic: Intrinsic, operands: &[Val]) -> Step {
        let (signature, ty) = (intrinsic.signature(), self.typing.whole(source.ty())?);
        let Some(&Pixels { alive, end, .. }) = self.pixels.as_ref() else {
            return refuse(format!("`{}` outside a pixel shader's own body", signature.name));
        };
        let has_source_alpha = operands
            .first()
            .is_some_and(|it| !matches!(it.kind(), Kind::LLVMUndefValueValueKind | Kind::LLVMPoisonValueKind));
        let operands = self.wholes(operands)?;
        self.check_call(intrinsic, &operands, ty)?;
        let number = |this: &Self, index: usize| this.function[operands[index]].immediate;
        let parts = match intrinsic {
            Intrinsic::Output => return self.output(&operands[..4], [4, 5, 6].map(|index| number(self, index))),
            Intrinsic::RtWrite | Intrinsic::RtDualBlendSource => {
                return self.lowered_output(intrinsic, &operands, has_source_alpha, alive);
            }
            Intrinsic::Discard => return self.discard(operands[0], alive, end),
            Intrinsic::InitDiscardMask | Intrinsic::GetPixelMask => smallvec![self.liveness(alive, Op::Ine)],
            Intrinsic::UpdateDiscardMask => {
                self.drop_pixels(operands[1], alive);
                smallvec![self.is_square_gone(alive)]
            }
            Intrinsic::SampleOffsetX => smallvec![self.sample_offset(0, operands[0])],
            Intrinsic::SampleOffsetY => smallvec![self.sample_offset(1, operands[0])],
            Intrinsic::IsHelperInvocation => smallvec![self.liveness(alive, Op::Ieq)],
            Intrinsic::Interpolant => self.plane(number(self, 0))?,
            Intrinsic::Interpolate => smallvec![self.interpolate(number(self, 0), operands[1])?],
            _ => {
                let (first, mode) = (number(self, 0), number(self, 1));
                (first..first + u64::from(ty.count))
                    .map(|index| self.attribute(index, mode, ty))
                    .collect::<Step<_>>()?
            }
        };
        self.define(source, &parts);
        Ok(())
    }

    /// As `Interpolate2` takes it.
    fn plane(&mut self, attribute: u64) -> Step<Parts> {
        let count = u64::from(ImplicitArg::Planes.ty().count / 3);
        if attribute >= count {
            return refuse(format!("attribute {attribute} of at most {count}"));
        }
        let [du, dv, base] = [0, 1, 2].map(|n| self.function.implicit(ImplicitArg::Planes, 3 * attribute as u32 + n));
        Ok(smallvec![du, dv, self.single(0.0), base])
    }

    fn interpolate(&mut self, attribute: u64, point: Value) -> Step<Value> {
        let plane = self.plane(attribute)?;
        let plane = self.gather(&plane);
        Ok(self.emit(Op::Intrinsic(Intrinsic::Interpolate2), Type::F32, &[plane, point]))
    }

    fn attribute(&mut self, index: u64, mode: u64, ty: Type) -> Step<Value> {
        let value = match INTERPOLATIONS.iter().position(|&known| known == mode) {
            Some(pair) => {
                let point = [0, 1].map(|n| self.function.implicit(ImplicitArg::Barycentrics, 2 * pair as u32 + n));
                let point = self.gather(&point);
                self.interpolate(index, point)?
            }
            None if mode == CONSTANT_INTERPOLATION => self.plane(index)?[3],
            None => return refuse(format!("the interpolation mode {mode}")),
        };
        match ty.element() {
            Type::F32 => Ok(value),
            Type::F16 => Ok(self.emit(Op::Fptrunc, Type::F16, &[value])),
            Type::I32 if mode == CONSTANT_INTERPOLATION => Ok(self.reinterpret(value, Type::I32)),
            other => refuse(format!("an attribute of type {other} in this mode")),
        }
    }

    /// In 16ths of a pixel.
    pub(super) fn sample_offset(&mut self, axis: u32, sample: Value) -> Value {
        self.pixels.iter_mut().for_each(|pixels| pixels.reads_sample_offsets = true);
        let table = [0, 1, 2, 3].map(|dword| self.function.implicit(ImplicitArg::SampleOffsets, 4 * axis + dword));
        let (table, sample) = (self.gather(&table), self.apply_constant(Op::And, sample, 15));
        let (index, shift) = (self.apply_constant(Op::Lshr, sample, 2), self.apply_constant(Op::Shl, sample, 3));
        let (dword, shift) =
            (self.emit(Op::Extract, Type::I32, &[table, index]), self.apply_constant(Op::And, shift, 24));
        let byte = self.apply(Op::Lshr, dword, shift);
        let byte = self.apply_constant(Op::And, byte, 0xff);
        self.emit(Op::Uitofp, Type::F32, &[byte])
    }
}
