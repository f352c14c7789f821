//! The steps of exact division and square roots. Their values have a wider exponent than their type.

use rustc_apfloat::ieee::{Double, Quad, Single};
use rustc_apfloat::{Float, FloatConvert, Round, Status};

use super::code::{Exact, ExactKind, Extended, Lanes, each_lane, predefined};
use super::running::Running;
use crate::meaning::{Format, Mode};

fn convert<A: FloatConvert<B>, B: Float>(value: A, round: Round) -> B {
    value.convert_r(round, &mut false).value
}

fn wide(value: f64) -> Quad {
    convert(Double::from_bits(value.to_bits().into()), Round::TowardZero)
}

fn narrow(value: Quad, format: Format, round: Round) -> u64 {
    let bits = match format {
        Format::Double => convert::<_, Double>(value, round).to_bits(),
        _ => convert::<_, Single>(value, round).to_bits(),
    };
    bits as u64
}

/// Rounded to odd, so that rounding it again gives what rounding once would.
fn fused(a: Quad, b: Quad, c: Quad, round: Round) -> Quad {
    let cut = a.mul_add_r(b, c, Round::TowardZero);
    match cut.status.contains(Status::INEXACT) {
        true => Quad::from_bits(cut.value.to_bits() | 1),
        false => a.mul_add_r(b, c, round).value,
    }
}

/// The value, and whether it is already the result of the whole sequence.
fn compute(kind: ExactKind, [a, b, c]: [Quad; 3], round: Round) -> (Quad, bool) {
    match kind {
        ExactKind::MultiplyAdd => (fused(b, c, a, round), false),
        ExactKind::Reciprocal if a.is_finite_non_zero() && b.is_finite_non_zero() => ((wide(1.0) / b).value, false),
        ExactKind::Reciprocal => ((a / b).value, true),
        ExactKind::ReciprocalRoot => {
            let root = f64::from_bits(narrow(a, Format::Double, round)).sqrt();
            // One of Newton's steps gives the bits that decide how the reciprocal is cut.
            let twice = (wide(root) + (a / wide(root)).value).value;
            if root.is_normal() { ((wide(2.0) / twice).value, false) } else { (wide(root), true) }
        }
    }
}

impl Running<'_> {
    pub fn exact(&mut self, it: &Exact, lanes: Lanes, active: u32) -> Result<(), String> {
        let (registers, [vector, result, ..]) = (&mut self.thread.registers, &mut self.operands.sources);
        let mode = Mode(registers.get(predefined::CR0 as usize, 4).0 as u32);
        let scale_of = |scales: u32, lane: usize| scales as usize + 4 * lane;
        let flushed = |bits| if mode.keeps_denormals(it.format) { bits } else { it.format.flush(bits) };
        let (mut inputs, mut unknown) = ([[Quad::ZERO; 3]; 32], 0);
        for (index, Extended { operand, scales }) in it.sources.iter().enumerate() {
            registers.read(operand, lanes, active, vector)?;
            for lane in each_lane(active) {
                let (scale, undefined) = scales.map_or((0, 0), |scales| registers.get(scale_of(scales, lane), 4));
                unknown |= u32::from(undefined | vector.undefined[lane] != 0) << lane;
                inputs[lane][index] = wide(it.format.widen(flushed(vector.value[lane]))).scalbn((scale as i16).into());
            }
        }
        let mut finished = 0;
        for lane in each_lane(active) {
            let (mut value, is_final) = compute(it.kind, inputs[lane], mode.rounding());
            if let Some(scales) = it.result.scales {
                let scale = if value.is_finite_non_zero() { value.ilogb() } else { 0 };
                value = value.scalbn(-scale);
                registers.set(scale_of(scales, lane), 4, scale as u64, 0);
            }
            // With these first values, the finalizer's sequences round correctly even next to a power of two.
            let round = match it.kind {
                ExactKind::MultiplyAdd => mode.rounding(),
                ExactKind::Reciprocal => Round::NearestTiesToEven,
                ExactKind::ReciprocalRoot => Round::TowardZero,
            };
            result.value[lane] = flushed(narrow(value, it.format, round));
            result.undefined[lane] = u64::from(unknown >> lane & 1).wrapping_neg();
            finished |= u64::from(is_final) << lane;
        }
        if it.kind != ExactKind::MultiplyAdd {
            // A lane without a value takes the long way, so that only its result is unknown.
            registers.set_predicate(it.flag, lanes, active, finished & !u64::from(unknown), 0);
        }
        registers.write(&it.result.operand, lanes, active, result)
    }
}
