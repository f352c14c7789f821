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

/// A number, and the power of two that it is multiplied by.
type Scaled = (f64, i32);

/// Products of numbers with smaller exponents than this, and what they leave of a sum, are normal doubles.
const MODEST_EXPONENT: i32 = 400;

fn exponent(value: f64) -> i32 {
    (value.to_bits() >> 52 & 0x7ff) as i32 - 1023
}

fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// Rounded toward zero. Nothing if it is too near a double to tell.
fn reciprocal_root(a: f64) -> Option<f64> {
    let guess = 1.0 / a.sqrt();
    let square = guess * guess;
    let correction = 0.5 * guess * ((-a).mul_add(square, 1.0) - a * guess.mul_add(guess, -square));
    let nearest = guess + correction;
    let rest = guess - nearest + correction;
    (rest.abs() > guess * power_of_two(-90)).then(|| if rest < 0.0 { nearest.next_down() } else { nearest })
}

/// What [`in_quads`] gives for doubles that are rounded to nearest, where the host's own arithmetic gives the same.
fn in_doubles(kind: ExactKind, inputs: [Scaled; 3], is_scaled: bool) -> Option<(u64, i32, bool)> {
    let modest = |(value, scale): Scaled| match value {
        0.0 => Some(value),
        _ if exponent(value).abs() + scale.abs() < MODEST_EXPONENT => Some(value * power_of_two(scale)),
        _ => None,
    };
    let [a, b, c] = [modest(inputs[0])?, modest(inputs[1])?, modest(inputs[2])?];
    let value = match kind {
        ExactKind::MultiplyAdd => b.mul_add(c, a),
        ExactKind::Reciprocal if a != 0.0 && b != 0.0 => 1.0 / b,
        ExactKind::ReciprocalRoot if a > 0.0 => reciprocal_root(a)?,
        _ => return None,
    };
    match exponent(value) {
        _ if !is_scaled || value == 0.0 => Some((value.to_bits(), 0, false)),
        // It may have been rounded up to this, and the scale is taken before rounding.
        scale if value.abs() == power_of_two(scale) => None,
        scale => Some(((value * power_of_two(-scale)).to_bits(), scale, false)),
    }
}

/// The bits of the result, its scale, and whether it is already that of the whole sequence.
fn in_quads(kind: ExactKind, inputs: [Scaled; 3], is_scaled: bool, format: Format, round: Round) -> (u64, i32, bool) {
    let (value, is_final) = compute(kind, inputs.map(|(value, scale)| wide(value).scalbn(scale)), round);
    let scale = if is_scaled && value.is_finite_non_zero() { value.ilogb() } else { 0 };
    // With these first values, the finalizer's sequences round correctly even next to a power of two.
    let round = match kind {
        ExactKind::MultiplyAdd => round,
        ExactKind::Reciprocal => Round::NearestTiesToEven,
        ExactKind::ReciprocalRoot => Round::TowardZero,
    };
    (narrow(if is_scaled { value.scalbn(-scale) } else { value }, format, round), scale, is_final)
}

impl Running<'_> {
    pub fn exact(&mut self, it: &Exact, lanes: Lanes, active: u32) -> Result<(), String> {
        let (registers, [vector, result, ..]) = (&mut self.thread.registers, &mut self.operands.sources);
        let mode = Mode(registers.get(predefined::CR0 as usize, 4).0 as u32);
        let scale_of = |scales: u32, lane: usize| scales as usize + 4 * lane;
        let flushed = |bits| if mode.keeps_denormals(it.format) { bits } else { it.format.flush(bits) };
        let (mut inputs, mut unknown) = ([[(0.0, 0); 3]; 32], 0);
        for (index, Extended { operand, scales }) in it.sources.iter().enumerate() {
            registers.read(operand, lanes, active, vector)?;
            for lane in each_lane(active) {
                let (scale, undefined) = scales.map_or((0, 0), |scales| registers.get(scale_of(scales, lane), 4));
                unknown |= u32::from(undefined | vector.undefined[lane] != 0) << lane;
                inputs[lane][index] = (it.format.widen(flushed(vector.value[lane])), (scale as i16).into());
            }
        }
        let (mut finished, is_scaled) = (0, it.result.scales.is_some());
        let is_usual = matches!((it.format, mode.rounding()), (Format::Double, Round::NearestTiesToEven));
        for lane in each_lane(active) {
            let quick = is_usual.then(|| in_doubles(it.kind, inputs[lane], is_scaled)).flatten();
            let (bits, scale, is_final) =
                quick.unwrap_or_else(|| in_quads(it.kind, inputs[lane], is_scaled, it.format, mode.rounding()));
            if let Some(scales) = it.result.scales {
                registers.set(scale_of(scales, lane), 4, scale as u64, 0);
            }
            result.value[lane] = flushed(bits);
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn doubles_give_what_quads_do() {
        let (mut rng, mut compared) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..20_000 {
            let mut inputs = [(); 3].map(|()| {
                let edges =
                    [0.0, -0.0, 1.0, 2.0 - f64::EPSILON, -1.0 - f64::EPSILON, f64::MIN_POSITIVE / 2.0, f64::NAN];
                let value = if rng.u8(..4) == 0 { edges[rng.usize(..edges.len())] } else { rng.f64() * 4.0 - 2.0 };
                (value, if rng.bool() { rng.i32(-450..450) } else { 0 })
            });
            if rng.bool() {
                inputs[0] = (-inputs[1].0 * inputs[2].0, inputs[1].1 + inputs[2].1);
            }
            let (kind, is_scaled) = (
                [ExactKind::MultiplyAdd, ExactKind::Reciprocal, ExactKind::ReciprocalRoot][rng.usize(..3)],
                rng.bool(),
            );
            if let Some(quick) = in_doubles(kind, inputs, is_scaled) {
                assert_eq!(quick, in_quads(kind, inputs, is_scaled, Format::Double, Round::NearestTiesToEven));
                compared += 1;
            }
        }
        assert!(compared > 5_000);
    }
}
