//! The primitives on integers, which have 128 bits and wrap.

macro_rules! primitives {
    ($($name:ident($($operand:ident),*) => $value:expr;)*) => {$(
        #[inline(always)]
        pub(super) fn $name($($operand: i128),*) -> i128 {
            $value
        }
    )*};
}

primitives! {
    sum(a, b) => a.wrapping_add(b);
    difference(a, b) => a.wrapping_sub(b);
    product(a, b) => a.wrapping_mul(b);
    fused(a, b, c) => sum(product(a, b), c);
    quotient(a, b) => a.checked_div(b).unwrap_or(0);
    remainder(a, b) => a.checked_rem(b).unwrap_or(0);
    negate(a) => a.wrapping_neg();
    magnitude(a) => a.wrapping_abs();
    least(a, b) => if a < b { a } else { b };
    greatest(a, b) => if a < b { b } else { a };
    equal(a, b) => (a == b) as i128;
    less(a, b) => (a < b) as i128;
    and(a, b) => a & b;
    or(a, b) => a | b;
    xor(a, b) => a ^ b;
    not(a) => !a;
    lookup(table, a, b, c) => {
        let among = |selector: i128, zero: i128, one: i128| zero ^ selector & (zero ^ one);
        let pair = |row: u8| among(a, -(table >> row & 1), -(table >> (row + 1) & 1));
        among(c, among(b, pair(0), pair(2)), among(b, pair(4), pair(6)))
    };
    shift_left(a, count) => a << (count & 127);
    shift_right(a, count) => a >> (count & 127);
    zero_extend(a, bits) => a & !(-1 << (bits & 127));
    sign_extend(a, bits) => if bits & 127 == 0 { 0 } else { shift_right(shift_left(a, negate(bits)), negate(bits)) };
    reverse(a, bits) => zero_extend(shift_right(a.reverse_bits(), negate(bits)), bits);
    ones(a) => a.count_ones() as i128;
    length(a) => 128 - a.leading_zeros() as i128;
    trailing_zeros(a) => a.trailing_zeros() as i128;
}
