//! The fixed set of functions that meanings are made of. `src/meaning` has a Rust function for each.

/// What a value is: an exact integer, or a floating-point number.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sort {
    Integer,
    Real,
}

impl Sort {
    pub fn name(self) -> &'static str {
        if self == Self::Integer { "integer" } else { "real" }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Takes {
    Only(Sort),
    /// Of either sort, and the same throughout the primitive.
    Alike,
    /// A value of the enum `approximation`.
    Bound,
}

pub(super) struct Primitive {
    pub name: &'static str,
    pub operands: &'static [(&'static str, Takes)],
    pub result: Takes,
    /// Whether a format or a rounding mode changes what it makes of reals.
    pub rounds: bool,
    pub docs: &'static str,
}

const I: Takes = Takes::Only(Sort::Integer);
const R: Takes = Takes::Only(Sort::Real);
const T: Takes = Takes::Alike;

const fn exact(
    name: &'static str,
    operands: &'static [(&'static str, Takes)],
    result: Takes,
    docs: &'static str,
) -> Primitive {
    Primitive { name, operands, result, rounds: false, docs }
}

const fn rounded(
    name: &'static str,
    operands: &'static [(&'static str, Takes)],
    result: Takes,
    docs: &'static str,
) -> Primitive {
    Primitive { name, operands, result, rounds: true, docs }
}

#[rustfmt::skip]
pub(super) const PRIMITIVES: &[Primitive] = &[
    rounded("sum", &[("a", T), ("b", T)], T, "`a + b`."),
    rounded("difference", &[("a", T), ("b", T)], T, "`a - b`."),
    rounded("product", &[("a", T), ("b", T)], T, "`a * b`."),
    rounded("fused", &[("a", T), ("b", T), ("c", T)], T, "`a * b + c`, rounded once."),
    rounded("quotient", &[("a", T), ("b", T)], T, "`a / b`. Of integers it is truncated, and open if `b` is 0."),
    exact("remainder", &[("a", I), ("b", I)], I, "What `quotient` leaves, with the sign of `a`."),
    exact("negate", &[("a", T)], T, "`-a`."),
    exact("magnitude", &[("a", T)], T, "The absolute value."),
    exact("least", &[("a", T), ("b", T)], T, "The smaller. A NaN loses to any other, and -0 is below 0."),
    exact("greatest", &[("a", T), ("b", T)], T, "The larger, likewise."),
    exact("equal", &[("a", T), ("b", T)], I, "1 if `a = b`, else 0."),
    exact("less", &[("a", T), ("b", T)], I, "1 if `a < b`, else 0."),
    exact("choose", &[("condition", I), ("a", T), ("b", T)], T, "`b` if `condition` is 0, else `a`."),

    exact("and", &[("a", I), ("b", I)], I, "Bitwise, in two's complement."),
    exact("or", &[("a", I), ("b", I)], I, "Likewise."),
    exact("xor", &[("a", I), ("b", I)], I, "Likewise."),
    exact("not", &[("a", I)], I, "Likewise."),
    exact("lookup", &[("table", I), ("a", I), ("b", I), ("c", I)], I, "Each bit is bit `a + 2b + 4c` of `table`."),
    exact("shift_left", &[("a", I), ("count", I)], I, "`a * 2^count`, by the low seven bits of `count`."),
    exact("shift_right", &[("a", I), ("count", I)], I, "`a / 2^count` likewise, rounded down."),
    exact("zero_extend", &[("a", I), ("bits", I)], I, "So many low bits, up to 127, as an unsigned number."),
    exact("sign_extend", &[("a", I), ("bits", I)], I, "The same as a signed number."),
    exact("reverse", &[("a", I), ("bits", I)], I, "The same in reverse order."),
    exact("ones", &[("a", I)], I, "How many bits are set."),
    exact("length", &[("a", I)], I, "How many bits there are up to the highest set one."),
    exact("trailing_zeros", &[("a", I)], I, "How many bits lie below the lowest set one: 128 if there is none."),

    rounded("round", &[("a", R)], R, "`a`, rounded."),
    rounded("convert", &[("a", I)], R, "An integer as a real."),
    rounded("integral", &[("a", R)], R, "The whole number that `a` rounds to."),
    rounded("square_root", &[("a", R)], R, "The square root."),
    rounded("encode", &[("a", R)], I, "The bits of `a` in the format."),
    rounded("decode", &[("bits", I)], R, "The number that has these bits in the format."),
    exact("exp2", &[("a", R)], R, "`2^a`, as exactly as a double holds it."),
    exact("log2", &[("a", R)], R, "The logarithm to base 2, likewise."),
    exact("power", &[("a", R), ("b", R)], R, "`a^b`, likewise."),
    exact("sin", &[("a", R)], R, "The sine, likewise."),
    exact("cos", &[("a", R)], R, "The cosine, likewise."),
    exact("tanh", &[("a", R)], R, "The hyperbolic tangent, likewise."),
    rounded("approximate", &[("bound", Takes::Bound), ("operand", R), ("exact", R)], R,
        "A number within `bound` of `exact`: the nearest, unless `--math-error` asks for the farthest."),
    exact("approximates", &[], I, "1 if `--math-error` asks so, else 0."),
    exact("saturates", &[], I, "1 if the instruction saturates, else 0."),
];

impl Primitive {
    /// Whether it is one of the functions on reals, where its `Alike` operands are of sort `alike`.
    pub fn is_on_reals(&self, alike: Option<Sort>) -> bool {
        let mut sorts = self.operands.iter().map(|(_, takes)| *takes).chain([self.result]);
        alike == Some(Sort::Real) || sorts.any(|takes| takes == R) || self.operands.is_empty()
    }
}
