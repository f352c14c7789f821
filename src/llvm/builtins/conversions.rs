//! `convert_TYPE[_sat][_ROUNDING]`.

use super::call::Call;
use crate::llvm::api::{Builder, FloatTest, IntTest, Opcode, Ty, Val};
use crate::llvm::names::ROUNDINGS;
use crate::llvm::signature::{NUMBERS, Number};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Rounding {
    Nearest,
    Zero,
    Up,
    Down,
}

impl Rounding {
    /// The mode that a builtin's name ends in.
    pub fn of(name: &str) -> Option<Self> {
        let place = ROUNDINGS.iter().position(|suffix| name.ends_with(suffix))?;
        Some([Self::Nearest, Self::Zero, Self::Up, Self::Down][place])
    }
}

impl Call<'_> {
    pub(super) fn convert(&self) -> Option<Val> {
        let (name, build, ty) = (&self.signature.name, &self.build, self.result);
        let target = name.split('_').nth(1)?.trim_end_matches(|c: char| c.is_ascii_digit());
        let &(_, to, bits, _) = NUMBERS.iter().find(|number| number.0 == target)?;
        let (from, x) = (self.signature.parameters.first()?.kind()?, self.arguments[0]);
        if x.ty().lanes() != ty.lanes() || ty.element_bits() != bits || ty.is_float() != (to == Number::Float) {
            return None;
        }
        let (rounding, saturates) = (Rounding::of(name), name.contains("_sat"));
        Some(match (from, to) {
            (Number::Float, Number::Float) => float_to_float(build, x, ty, rounding),
            (_, Number::Float) => int_to_float(build, x, from == Number::Signed, ty, rounding),
            (Number::Float, _) => {
                let whole = match rounding {
                    None | Some(Rounding::Zero) => x,
                    Some(Rounding::Nearest) => build.intrinsic("rint", &[x]),
                    Some(Rounding::Up) => build.intrinsic("ceil", &[x]),
                    Some(Rounding::Down) => build.intrinsic("floor", &[x]),
                };
                saturating_to_int(build, whole, ty, to == Number::Signed)
            }
            _ if saturates => build.resize_int(clamp_int(build, x, from, to, bits), ty, from == Number::Signed),
            _ => build.resize_int(x, ty, from == Number::Signed),
        })
    }
}

/// The hardware always saturates, so this is also the plain conversion.
fn saturating_to_int(build: &Builder, x: Val, ty: Ty, signed: bool) -> Val {
    let name = format!("llvm.fpto{}i.sat.{}.{}", if signed { 's' } else { 'u' }, ty.suffix(), x.ty().suffix());
    build.call_named(&name, ty, &[x])
}

fn clamp_int(build: &Builder, mut x: Val, from: Number, to: Number, bits: u32) -> Val {
    let range = |kind, bits: u32| {
        if kind == Number::Signed { (-1i128 << (bits - 1), (1 << (bits - 1)) - 1) } else { (0, (1i128 << bits) - 1) }
    };
    let (held, wanted) = (range(from, x.ty().element_bits()), range(to, bits));
    if wanted.0 > held.0 {
        x = build.intrinsic("smax", &[x, x.ty().int(wanted.0 as u64)]);
    }
    if wanted.1 < held.1 {
        x = build.intrinsic(if from == Number::Signed { "smin" } else { "umin" }, &[x, x.ty().int(wanted.1 as u64)]);
    }
    x
}

pub(super) fn float_to_float(build: &Builder, x: Val, ty: Ty, rounding: Option<Rounding>) -> Val {
    let nearest = build.resize_float(x, ty);
    let Some(rounding) =
        rounding.filter(|&mode| mode != Rounding::Nearest && ty.element_bits() < x.ty().element_bits())
    else {
        return nearest;
    };
    let back = build.resize_float(nearest, x.ty());
    let [above, below] =
        [FloatTest::LLVMRealOGT, FloatTest::LLVMRealOLT].map(|test| build.compare_floats(test, back, x));
    redirect(build, nearest, above, below, rounding)
}

fn int_to_float(build: &Builder, x: Val, signed: bool, ty: Ty, rounding: Option<Rounding>) -> Val {
    let nearest = build.cast(if signed { Opcode::LLVMSIToFP } else { Opcode::LLVMUIToFP }, x, ty);
    let bits = x.ty().element_bits();
    // A float twice as wide holds every integer exactly.
    let Some(rounding) = rounding.filter(|&mode| mode != Rounding::Nearest && bits * 2 > ty.element_bits()) else {
        return nearest;
    };
    let back = saturating_to_int(build, nearest, x.ty(), signed);
    let tests =
        if signed { [IntTest::LLVMIntSGT, IntTest::LLVMIntSLT] } else { [IntTest::LLVMIntUGT, IntTest::LLVMIntULT] };
    let [above, below] = tests.map(|test| build.compare(test, back, x));
    // Saturation hides a result beyond the integer type.
    let limit = ty.float(2f64.powi((bits - u32::from(signed)) as i32));
    let past_top = build.compare_floats(FloatTest::LLVMRealOGE, nearest, limit);
    let past_bottom = build.compare_floats(FloatTest::LLVMRealOEQ, nearest, ty.float(f64::NEG_INFINITY));
    let [above, below] = [(above, past_top), (below, past_bottom)].map(|(a, b)| build.binary(Opcode::LLVMOr, a, b));
    redirect(build, nearest, above, below, rounding)
}

/// Steps to the next float where the nearest lies on the wrong side of the exact value. This spares two changes of
/// the thread's rounding mode, each of which drains the pipeline.
fn redirect(build: &Builder, nearest: Val, above: Val, below: Val, rounding: Rounding) -> Val {
    let int = nearest.ty().as_int();
    let bits = build.bitcast(nearest, int);
    let negative = build.compare(IntTest::LLVMIntSLT, bits, int.zero());
    let (grow, shrink) = (int.int(1), int.int(u64::MAX));
    let (wrong, step) = match rounding {
        Rounding::Up => (below, build.select(negative, shrink, grow)),
        Rounding::Down => (above, build.select(negative, grow, shrink)),
        _ => (build.select(negative, below, above), shrink),
    };
    build.bitcast(build.binary(Opcode::LLVMAdd, bits, build.select(wrong, step, int.zero())), nearest.ty())
}
