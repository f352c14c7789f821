//! The rows that `build.rs` makes of the meanings.

use super::context::Context;
use super::element::{Bits, Inputs, MOST_INPUTS, MOST_OUTPUTS, Outputs};

/// A meaning, for one way in which the operands can be integers and floats.
#[derive(Debug)]
pub(crate) struct Meaning {
    /// For each operand, a bit for each type that it may have. An operation's result comes first.
    pub(super) types: &'static [u32],
    /// The fields that must have a value.
    pub(super) settings: &'static [(usize, i64)],
    /// The fields that are inputs, after the operands.
    pub fields: &'static [usize],
    pub outputs: &'static [Output],
    pub(super) code: &'static Code,
    /// The same on bits, where it only copies floats. That keeps denormals and the payloads of NaNs.
    pub(super) on_bits: Option<&'static Code>,
    pub(super) is_folded: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Output {
    /// The next operand that is written.
    Operand(View),
    /// The high half of the output before it, which starts in the register after its low half.
    HighHalf,
    /// The instruction's predicate.
    Predicate,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum View {
    Typed,
    Unsigned,
    Signed,
}

#[derive(Debug)]
pub(super) struct Code {
    /// A bit for each input and output that is a real.
    pub real_inputs: u8,
    pub real_outputs: u8,
    pub has_reals: bool,
    /// Computes one lane, with the bits that are unknown.
    pub partial: fn(&Context, &[Bits; MOST_INPUTS], &mut [Bits; MOST_OUTPUTS], usize),
    /// Computes the values of the active lanes quickly. Only opcodes have it.
    pub lanes: Option<fn(&Context, &Inputs, &mut Outputs, u32)>,
}
