//! What surrounds every meaning: bits become numbers by their types, and results become bits again.
//!
//! `PLAIN` is the common case, which the compiler then specializes: nothing saturates or converts, and floats are
//! singles in the modes of IEEE 754.

use rustc_apfloat::Round;

use super::element::{Class, Element, MOST_INPUTS, MOST_OUTPUTS};
use super::format::Format;
use super::math_error::MathError;
use super::mode::Mode;
use super::real::Unit;

/// What is known of an instruction before it runs.
#[derive(Clone, Debug)]
pub(super) struct Types {
    pub inputs: [Element; MOST_INPUTS],
    pub outputs: [Element; MOST_OUTPUTS],
    /// The first input that is the very same operand as each.
    pub origins: [u8; MOST_INPUTS],
    pub saturate: bool,
    /// What primitives round to.
    pub format: Format,
}

pub(super) struct Context<'a> {
    pub types: &'a Types,
    pub mode: Mode,
    pub math_error: MathError,
    /// A bit for each lane.
    pub predicate: u32,
    pub is_plain: bool,
}

impl Context<'_> {
    #[inline(always)]
    pub fn integer(&self, input: usize, bits: u64) -> i128 {
        // Without a branch, so that the upper half falls away where the result is cut to 64 bits.
        let may_be_negative = !matches!(self.types.inputs[input], Element { bits: 64, class: Class::Unsigned });
        let upper = bits as i64 >> 63 & -(may_be_negative as i64);
        (upper as i128) << 64 | bits as i128
    }

    #[inline(always)]
    pub fn unsigned(&self, input: usize, bits: u64) -> i128 {
        (bits & self.types.inputs[input].mask()) as i128
    }

    #[inline(always)]
    pub fn signed(&self, input: usize, bits: u64) -> i128 {
        let unused = 64 - self.types.inputs[input].bits;
        ((bits << unused) as i64 >> unused) as i128
    }

    #[inline(always)]
    pub fn real<const PLAIN: bool>(&self, input: usize, bits: u64) -> f64 {
        match self.types.inputs[input].format() {
            Some(format) if !PLAIN => format.widen(self.flushed(format, bits)),
            _ => Format::Single.widen(bits),
        }
    }

    #[inline(always)]
    pub fn unit<const PLAIN: bool>(&self) -> Unit {
        let (format, error, saturates) = (self.types.format, self.math_error, !PLAIN && self.types.saturate);
        match PLAIN {
            true => Unit { format: Format::Single, round: Round::NearestTiesToEven, flushes: false, error, saturates },
            false => Unit {
                format,
                round: self.mode.rounding(),
                flushes: !self.mode.keeps_denormals(format),
                error,
                saturates,
            },
        }
    }

    #[inline(always)]
    pub fn give_integer<const PLAIN: bool>(&self, output: usize, value: i128) -> u64 {
        if PLAIN {
            return value as u64;
        }
        let element = self.types.outputs[output];
        match element.format() {
            Some(format) => self.finish_float(format, format.of_integer(value, self.mode.rounding())),
            None if self.types.saturate => element.clamp(value),
            None => value as u64,
        }
    }

    #[inline(always)]
    pub fn give_real<const PLAIN: bool>(&self, output: usize, value: f64) -> u64 {
        if PLAIN {
            return (value as f32).to_bits() as u64;
        }
        let element = self.types.outputs[output];
        match element.format() {
            Some(format) => self.finish_float(format, format.narrow(value, self.mode.rounding())),
            None => element.clamp(self.mode.to_integral(value) as i128),
        }
    }

    #[inline(always)]
    fn flushed(&self, format: Format, bits: u64) -> u64 {
        if self.mode.keeps_denormals(format) { bits } else { format.flush(bits) }
    }

    #[inline]
    fn finish_float(&self, format: Format, bits: u64) -> u64 {
        let bits = self.flushed(format, bits);
        if !self.types.saturate {
            return bits;
        }
        let value = format.widen(bits);
        format.narrow(if value > 0.0 { value.min(1.0) } else { 0.0 }, Round::NearestTiesToEven)
    }
}
