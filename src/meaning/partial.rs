//! The primitives on numbers of which some bits are unknown. Bit operations are exact, so masking garbage away is
//! legal; a carry takes an unknown bit to all above it; anything else leaves no bit known.

use super::context::Context;
use super::element::Bits;
use super::integer as exact;

const ALL: i128 = -1;

#[derive(Clone, Copy)]
pub(super) struct Partial<T> {
    pub value: T,
    pub unknown: i128,
    /// The input that it is, unchanged.
    origin: Option<u8>,
}

type Integer = Partial<i128>;

impl<T> Partial<T> {
    fn new(value: T, unknown: i128) -> Self {
        Self { value, unknown, origin: None }
    }

    pub fn known(value: T) -> Self {
        Self::new(value, 0)
    }

    /// A value of which every bit depends on each of the `unknown` ones.
    pub fn opaque(value: T, unknown: i128) -> Self {
        Self::new(value, if unknown == 0 { 0 } else { ALL })
    }
}

pub(super) fn integer(cx: &Context, input: usize, bits: Bits) -> Integer {
    let [value, unknown] = [bits.value, bits.undefined].map(|bits| cx.integer(input, bits));
    Partial { value, unknown, origin: Some(cx.types.origins[input]) }
}

pub(super) fn unsigned(cx: &Context, input: usize, bits: Bits) -> Integer {
    Partial::new(cx.unsigned(input, bits.value), cx.unsigned(input, bits.undefined))
}

pub(super) fn signed(cx: &Context, input: usize, bits: Bits) -> Integer {
    Partial::new(cx.signed(input, bits.value), cx.signed(input, bits.undefined))
}

pub(super) fn real(cx: &Context, input: usize, bits: Bits) -> Partial<f64> {
    Partial::opaque(cx.real::<false>(input, bits.value), bits.undefined.into())
}

pub(super) fn give_integer(cx: &Context, output: usize, result: Integer) -> Bits {
    let keeps_bits = !cx.types.saturate && cx.types.outputs[output].format().is_none();
    let unknown = if keeps_bits || result.unknown == 0 { result.unknown } else { ALL };
    Bits { value: cx.give_integer::<false>(output, result.value), undefined: unknown as u64 }
}

pub(super) fn give_real(cx: &Context, output: usize, result: Partial<f64>) -> Bits {
    Bits { value: cx.give_real::<false>(output, result.value), undefined: result.unknown as u64 }
}

fn carried(unknown: i128) -> i128 {
    unknown | unknown.wrapping_neg()
}

/// `$unknown` gives the unknown bits of what the exact primitive of that name gives.
macro_rules! primitives {
    ($($name:ident($($operand:ident),*) => $unknown:expr;)*) => {$(
        pub(super) fn $name($($operand: Integer),*) -> Integer {
            Partial::new(exact::$name($($operand.value),*), $unknown)
        }
    )*};
}

fn all_if(is_unknown: bool) -> i128 {
    if is_unknown { ALL } else { 0 }
}

/// For a primitive that only moves or clears the bits of `a`, in a way that `by` decides.
fn moved(primitive: fn(i128, i128) -> i128, a: Integer, by: Integer) -> i128 {
    if by.unknown & 127 == 0 { primitive(a.unknown, by.value) } else { ALL }
}

/// Comparing a register with itself is how code reads the execution mask.
fn are_one(a: Integer, b: Integer) -> bool {
    a.origin.is_some() && a.origin == b.origin
}

primitives! {
    sum(a, b) => carried(a.unknown | b.unknown);
    difference(a, b) => carried(a.unknown | b.unknown);
    product(a, b) => if a.value | a.unknown == 0 || b.value | b.unknown == 0 { 0 } else { carried(a.unknown | b.unknown) };
    fused(a, b, c) => sum(product(a, b), c).unknown;
    quotient(a, b) => all_if(a.unknown | b.unknown != 0 || b.value == 0);
    remainder(a, b) => quotient(a, b).unknown;
    negate(a) => carried(a.unknown);
    magnitude(a) => all_if(a.unknown != 0);
    least(a, b) => all_if(a.unknown | b.unknown != 0);
    greatest(a, b) => all_if(a.unknown | b.unknown != 0);
    equal(a, b) => {
        let unknown = a.unknown | b.unknown;
        (unknown != 0 && (a.value ^ b.value) & !unknown == 0 && !are_one(a, b)).into()
    };
    less(a, b) => (a.unknown | b.unknown != 0 && !are_one(a, b)).into();
    and(a, b) => (a.unknown | b.unknown) & (a.value | a.unknown) & (b.value | b.unknown);
    or(a, b) => (a.unknown | b.unknown) & (!a.value | a.unknown) & (!b.value | b.unknown);
    xor(a, b) => a.unknown | b.unknown;
    not(a) => a.unknown;
    lookup(table, a, b, c) => {
        let flipped = |flips: u8| {
            let flip = |it: Integer, bit: u8| if flips & bit == 0 { it.value } else { it.value ^ it.unknown };
            exact::lookup(table.value, flip(a, 1), flip(b, 2), flip(c, 4))
        };
        (1..8).fold(all_if(table.unknown & 0xff != 0), |differing, flips| differing | flipped(flips) ^ flipped(0))
    };
    shift_left(a, count) => moved(exact::shift_left, a, count);
    shift_right(a, count) => moved(exact::shift_right, a, count);
    zero_extend(a, bits) => moved(exact::zero_extend, a, bits);
    sign_extend(a, bits) => moved(exact::sign_extend, a, bits);
    reverse(a, bits) => moved(exact::reverse, a, bits);
    ones(a) => all_if(a.unknown != 0);
    length(a) => all_if(a.unknown != 0);
    trailing_zeros(a) => all_if((a.value & !a.unknown).trailing_zeros() > a.unknown.trailing_zeros());
}

pub(super) fn choose<T>(condition: Integer, a: Partial<T>, b: Partial<T>) -> Partial<T> {
    let chosen = if condition.value != 0 { a } else { b };
    let is_decided = condition.unknown == 0 || condition.value & !condition.unknown != 0;
    if is_decided { chosen } else { Partial::new(chosen.value, ALL) }
}
