// IEEE 754 doubles in integer arithmetic, for platforms that have none. src/llvm/soft_double.rs calls these.

#include "runtime.h"

// The last rounds toward zero, and sets the lowest bit if that lost anything.
enum { NEAREST, TO_ZERO, UP, DOWN, TO_ODD };

#define SIGN (1ul << 63)
#define INFINITE 0x7ff0000000000000ul
#define QUIET (1ul << 51)
#define NOT_A_NUMBER (INFINITE | QUIET)
#define ONE 0x3ff0000000000000ul

// The number `digits * 2^(exponent - 63)`. The top bit of `digits` is set.
typedef struct {
    ulong digits;
    int exponent;
} Parts;

HELPER ulong size(ulong x) { return x & ~SIGN; }
HELPER bool is_nan(ulong x) { return size(x) > INFINITE; }
// Neither zero, infinite nor NaN.
HELPER bool is_plain(ulong x) { return size(x) - 1 < INFINITE - 1; }

HELPER Parts normalized(ulong digits, int exponent) {
    int zeros = __builtin_clzl(digits);
    return (Parts){digits << zeros, exponent - zeros};
}

HELPER Parts unpack(ulong x) {
    int biased = size(x) >> 52;
    return biased ? (Parts){x << 11 | SIGN, biased - 1023} : normalized(x << 11, -1022);
}

// The lowest bit then says whether anything was shifted out.
HELPER ulong shift_sticky(ulong x, uint count) {
    count = min(count, 63u);
    return x >> count | (x >> count << count != x);
}

HELPER bool moves_away(bool negative, uint mode) { return mode == (negative ? DOWN : UP); }

// The size of a float with so many bits of fraction and this bias.
HELPER ulong rounded(bool negative, Parts x, uint mode, int fraction, int bias) {
    int biased = x.exponent + bias;
    ulong digits = biased > 2 * bias ? ~0ul : shift_sticky(x.digits, max(1 - biased, 0));
    ulong kept = digits >> 63 - fraction, rest = digits << fraction + 1;
    bool up = mode == NEAREST ? (rest | kept & 1) > SIGN : rest && moves_away(negative, mode);
    // The leading digit adds one to the exponent, as a carry out of the fraction does.
    return ((ulong)(max(min(biased, 2 * bias), 1) - 1) << fraction) + (kept | (mode == TO_ODD && rest)) + up;
}

HELPER ulong pack(ulong sign, Parts x, uint mode) { return sign & SIGN | rounded(sign >> 63, x, mode, 52, 1023); }
HELPER ulong cancelled(uint mode) { return mode == DOWN ? SIGN : 0; }

BUILTIN ulong __soft_add(ulong x, ulong y, uint mode) {
    ulong a = size(x) < size(y) ? y : x, b = x ^ y ^ a;
    if (size(a) >= INFINITE)
        return is_nan(a) || (a ^ b) == SIGN ? a | QUIET : a;
    if ((a ^ b) == SIGN)
        return cancelled(mode);
    if (!size(b))
        return a;
    Parts large = unpack(a), small = unpack(b);
    ulong aligned = shift_sticky(small.digits >> 1, large.exponent - small.exponent);
    ulong sum = (large.digits >> 1) + ((a ^ b) & SIGN ? -aligned : aligned);
    return pack(a, normalized(sum, large.exponent + 1), mode);
}

// The product of two numbers that are not both plain.
HELPER ulong special_product(ulong a, ulong b) {
    ulong large = max(size(a), size(b)), small = min(size(a), size(b));
    if (large > INFINITE || large == INFINITE && !small)
        return large | QUIET;
    return (a ^ b) & SIGN | (small ? INFINITE : 0);
}

BUILTIN ulong __soft_multiply(ulong a, ulong b, uint mode) {
    if (!is_plain(a) || !is_plain(b))
        return special_product(a, b);
    Parts x = unpack(a), y = unpack(b);
    ulong product = mul_hi(x.digits, y.digits) | (x.digits * y.digits != 0);
    return pack(a ^ b, normalized(product, x.exponent + y.exponent + 1), mode);
}

// 128 bits, the low half first.
HELPER ulong2 shift_sticky(ulong2 x, uint count) {
    if (count >= 64)
        return (ulong2)(shift_sticky(x.hi, count - 64) | (x.lo != 0), 0);
    return (ulong2)(shift_sticky(x.lo, count) | x.hi << 1 << 63 - count, x.hi >> count);
}

HELPER ulong2 negated(ulong2 x) { return (ulong2)(-x.lo, ~x.hi + !x.lo); }

BUILTIN ulong __soft_fma(ulong a, ulong b, ulong c, uint mode) {
    if (!is_plain(a) || !is_plain(b)) {
        ulong product = special_product(a, b);
        if (is_nan(product) || is_nan(c))
            return max(size(product), size(c)) | QUIET;
        if ((product ^ c) == SIGN)
            return size(c) ? NOT_A_NUMBER : cancelled(mode);
        return size(product) ? product : c;
    }
    if (size(c) >= INFINITE)
        return is_nan(c) ? c | QUIET : c;

    // Both terms count in units of 2^(exponent - 124), which leaves room for a carry and a sign.
    Parts x = unpack(a), y = unpack(b), z = size(c) ? unpack(c) : (Parts){0, -4096};
    ulong2 product = (ulong2)((x.digits >> 2) * y.digits, mul_hi(x.digits >> 2, y.digits));
    ulong2 addend = (ulong2)(0, z.digits >> 3);
    int lead = x.exponent + y.exponent - z.exponent;
    ulong2 large = lead < 0 ? addend : product, small = shift_sticky(lead < 0 ? product : addend, abs(lead));
    ulong sign = lead < 0 ? c : a ^ b;
    if ((a ^ b ^ c) & SIGN)
        small = negated(small);
    ulong2 sum = large + small;
    sum.hi += sum.lo < small.lo;
    if (sum.hi & SIGN)
        sum = negated(sum), sign = ~sign;
    int exponent = z.exponent + max(lead, 0) + 3;
    if (!sum.hi) {
        if (!sum.lo)
            return cancelled(mode);
        sum = (ulong2)(0, sum.lo), exponent -= 64;
    }
    Parts top = normalized(sum.hi, exponent);
    int zeros = exponent - top.exponent;
    top.digits |= sum.lo >> 1 >> 63 - zeros | (sum.lo << zeros != 0);
    return pack(sign, top, mode);
}

BUILTIN ulong __soft_divide(ulong a, ulong b) {
    if (!is_plain(a) || !is_plain(b))
        return special_product(a, is_plain(b) || is_nan(b) ? b : b ^ INFINITE);
    Parts x = unpack(a), y = unpack(b);
    ulong rest = x.digits >> 11, divisor = y.digits >> 11, quotient = 0;
    for (int bit = 0; bit < 56; bit++) {
        bool fits = rest >= divisor;
        quotient = quotient << 1 | fits;
        rest = (fits ? rest - divisor : rest) << 1;
    }
    return pack(a ^ b, normalized(quotient | (rest != 0), x.exponent - y.exponent + 8), NEAREST);
}

BUILTIN ulong __soft_sqrt(ulong a) {
    if (!is_plain(a) || a & SIGN)
        return !size(a) || a == INFINITE ? a : a | NOT_A_NUMBER;
    Parts x = unpack(a);
    // Each step takes two digits and gives one.
    ulong digits = x.digits >> (~x.exponent & 1), rest = 0, root = 0;
    for (int bit = 0; bit < 55; bit++, digits <<= 2) {
        rest = rest << 2 | digits >> 62;
        ulong trial = root << 2 | 1;
        root = root << 1 | (rest >= trial);
        rest -= rest >= trial ? trial : 0;
    }
    return pack(0, (Parts){root << 9 | (rest != 0), x.exponent >> 1}, NEAREST);
}

// Rounds to a whole number.
BUILTIN ulong __soft_whole(ulong a, uint mode) {
    int exponent = (int)(size(a) >> 52) - 1023;
    bool away = moves_away(a >> 63, mode);
    if (exponent >= 52)
        return is_nan(a) ? a | QUIET : a;
    if (exponent < 0)
        return a & SIGN | ((mode == NEAREST ? size(a) > ONE - (1ul << 52) : away && size(a)) ? ONE : 0);
    ulong fraction = (1ul << 52 - exponent) - 1;
    ulong step = mode == NEAREST ? (fraction >> 1) + (a >> 52 - exponent & 1) : away ? fraction : 0;
    return a + step & ~fraction;
}

// Truncates, and saturates at `most`, or at `least` below zero. NaN gives 0.
BUILTIN ulong __soft_to_integer(ulong a, ulong least, ulong most) {
    int exponent = (int)(size(a) >> 52) - 1023;
    if (exponent < 0 || is_nan(a))
        return 0;
    ulong whole = exponent > 63 ? ~0ul : (a << 11 | SIGN) >> 63 - exponent;
    return a & SIGN ? -min(whole, -least) : min(whole, most);
}

BUILTIN ulong __soft_from_integer(ulong x, uint is_signed, uint mode) {
    ulong sign = is_signed ? x & SIGN : 0;
    return x ? pack(sign, normalized(sign ? -x : x, 63), mode) : 0;
}

BUILTIN uint __soft_to_float(ulong a, uint mode) {
    uint sign = a >> 32 & 0x80000000;
    if (is_plain(a))
        return sign | rounded(sign, unpack(a), mode, 23, 127);
    return sign | (is_nan(a) ? (uint)(a >> 29) & 0x7fffff | 0x7fc00000 : size(a) ? 0x7f800000 : 0);
}

BUILTIN ulong __soft_from_float(uint a) {
    ulong sign = (ulong)(a >> 31) << 63, fraction = a & 0x7fffff;
    int biased = a >> 23 & 0xff;
    if (biased == 0xff)
        return sign | INFINITE | fraction << 29 | (fraction ? QUIET : 0);
    if (!biased && !fraction)
        return sign;
    Parts x = biased ? (Parts){fraction << 40 | SIGN, biased - 127} : normalized(fraction << 40, -126);
    return sign | ((ulong)(x.exponent + 1022) << 52) + (x.digits >> 11);
}

BUILTIN ushort __genisa_simdLaneId(void);
BUILTIN uint __genisa_WaveBallot(bool, int);
BUILTIN ulong __genisa_WaveBroadcast(ulong, uint, int);

// The numbers of the sub-group operations.
enum { SUM = 9, PRODUCT, MINIMUM, MAXIMUM };

HELPER long rank(ulong x) { return x & SIGN ? ~size(x) : x; }

// Combines the live lanes of this one's cluster that are a multiple of `step` away, and less than `reach` after it.
BUILTIN ulong __soft_combine(ulong value, uint op, uint cluster, uint step, uint reach) {
    uint self = __genisa_simdLaneId();
    ulong total = op == SUM ? 0 : op == PRODUCT ? ONE : op == MINIMUM ? INFINITE : INFINITE | SIGN;
    bool is_first = true;
    for (uint live = __genisa_WaveBallot(true, 0); live; live &= live - 1) {
        uint lane = __builtin_ctz(live);
        ulong other = __genisa_WaveBroadcast(value, lane, 0);
        if ((lane ^ self) >= cluster || (lane ^ self) & step - 1 || lane >= self + reach)
            continue;
        if (is_first)
            total = other;
        else if (op == SUM)
            total = __soft_add(total, other, NEAREST);
        else if (op == PRODUCT)
            total = __soft_multiply(total, other, NEAREST);
        else if (is_nan(total) || !is_nan(other) && rank(other) < rank(total) == (op == MINIMUM))
            total = other;
        is_first = false;
    }
    return total;
}
