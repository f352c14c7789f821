//! GenISA's memory accesses that only some lanes make, and those on a surface that is no argument of the kernel.

use smallvec::{SmallVec, smallvec};

use super::values::whole_type;
use super::{Importer, Step, refuse};
use crate::ir::{Intrinsic, Op, Type, Value};
use crate::llvm::api::{Val, space};
use crate::tables::Feature;

fn alignment(operand: Val) -> u32 {
    operand.as_int().filter(|align| align.is_power_of_two()).map_or(1, |align| align.min(64) as u32)
}

impl Importer<'_, '_> {
    /// Gives whether the call was one of these.
    pub(super) fn guarded_access(&mut self, source: Val, intrinsic: Intrinsic) -> Step<bool> {
        let operands: SmallVec<[Val; 16]> = source.arguments().collect();
        let ty = whole_type(source.ty())?;
        let is_pointer = |value: Val| value.ty().space().is_some();
        let is_flag = |value: Val| whole_type(value.ty()).is_ok_and(|ty| ty == Type::I1);
        let result = match (intrinsic, &operands[..]) {
            (Intrinsic::PredicatedLoad, &[pointer, align, condition, otherwise])
                if is_pointer(pointer) && is_flag(condition) && otherwise.ty() == source.ty() =>
            {
                let target = self.target(pointer, alignment(align))?;
                let (condition, otherwise) = (self.scalar(condition)?, self.whole(otherwise)?);
                self.either(condition, |this, holds| {
                    smallvec![if holds { this.access(target, Op::Load, ty, &[]) } else { otherwise }]
                })[0]
            }
            (Intrinsic::PredicatedStore, &[pointer, data, align, condition])
                if is_pointer(pointer) && is_flag(condition) =>
            {
                let target = self.target(pointer, alignment(align))?;
                let (condition, data) = (self.scalar(condition)?, self.whole(data)?);
                self.either(condition, |this, holds| {
                    holds.then(|| this.access(target, Op::Store, Type::VOID, &[data]));
                    smallvec![]
                });
                return Ok(true);
            }
            (Intrinsic::Intatomicrawsinglelane, &[buffer, ..]) if buffer.ty().space() == Some(space::LOCAL) => {
                let values = operands.iter().map(|&operand| self.whole(operand)).collect::<Step<Vec<_>>>()?;
                self.in_one_lane(Intrinsic::Intatomicraw, ty, &values)?
            }
            (Intrinsic::LdrawIndexed | Intrinsic::LdrawvectorIndexed, &[buffer, offset, align, _]) => {
                self.on_surface(Op::LoadBuffer, ty, &[buffer, offset], align)?
            }
            (Intrinsic::StorerawIndexed | Intrinsic::StorerawvectorIndexed, &[buffer, offset, data, align, _]) => {
                self.on_surface(Op::StoreBuffer, ty, &[buffer, offset, data], align)?
            }
            _ => return Ok(false),
        };
        if ty != Type::VOID {
            self.define_whole(source, result);
        }
        Ok(true)
    }

    /// The first live lane makes the call, and all lanes get its result.
    fn in_one_lane(&mut self, intrinsic: Intrinsic, ty: Type, operands: &[Value]) -> Step<Value> {
        let types: Vec<_> = operands.iter().map(|&it| (self.ty(it), self.function[it].op == Op::Constant)).collect();
        intrinsic
            .signature()
            .check(&types, ty)
            .or_else(|why| refuse(format!("a malformed atomic operation ({why})")))?;
        let [yes, zero, nothing] = [(Type::I1, 1), (Type::I32, 0), (ty, 0)].map(|(ty, bits)| self.constant(ty, bits));
        let live = self.emit(Op::Intrinsic(Intrinsic::WaveBallot), Type::I32, &[yes, zero]);
        let (first, lane) = (self.emit(Op::Cttz, Type::I32, &[live]), self.emit(Op::LaneId, Type::I16, &[]));
        let lane = self.resize(lane, Type::I32, false);
        let is_first = self.emit(Op::Ieq, Type::I1, &[lane, first]);
        let call = |this: &mut Self, holds| {
            smallvec![if holds { this.emit(Op::Intrinsic(intrinsic), ty, operands) } else { nothing }]
        };
        let result = self.either(is_first, call)[0];
        Ok(self.emit(Op::Intrinsic(Intrinsic::WaveBroadcast), ty, &[result, first, zero]))
    }

    fn on_surface(&mut self, op: Op, ty: Type, operands: &[Val], align: Val) -> Step<Value> {
        let is_resource = operands[0].ty().space().is_some_and(|number| number > space::GENERIC);
        if !is_resource || !self.context.platform.has(Feature::BindlessImages) && !self.context.is_survey {
            return refuse("an access to a buffer that is neither the kernel's argument nor bindless".to_owned());
        }
        let mut values = operands.iter().map(|&operand| self.whole(operand)).collect::<Step<Vec<_>>>()?;
        values[0] = self.resize(values[0], Type::I32, false);
        let types: Vec<_> = values.iter().map(|&value| (self.ty(value), false)).collect();
        let data = types.get(2).map_or(ty, |(data, _)| *data);
        if op.signature().check(&types, ty).is_err()
            || data.is_vector() && data.scalar.bytes().min(alignment(align)) < 4
        {
            return refuse(format!("an access of {data} to a bindless buffer at this alignment"));
        }
        let value = self.emit(op, ty, &values);
        self.function[value].align_log2 = alignment(align).ilog2() as u8;
        Ok(value)
    }
}
