// Integer functions that take more than one operation.

#include "runtime.h"

#define COMMON(T, Unsigned) \
    BUILTIN Unsigned abs_diff(T a, T b) { return (Unsigned)max(a, b) - (Unsigned)min(a, b); } \
    BUILTIN T hadd(T a, T b) { return (a & b) + ((a ^ b) >> 1); } \
    BUILTIN T rhadd(T a, T b) { return (a | b) - ((a ^ b) >> 1); } \
    BUILTIN T clamp(T x, T low, T high) { return min(max(x, low), high); } \
    BUILTIN T mad_hi(T a, T b, T c) { return (Unsigned)mul_hi(a, b) + (Unsigned)c; } \
    BUILTIN T bitselect(T a, T b, T mask) { return (a & ~mask) | (b & mask); } \
    BUILTIN T bitfield_insert(T base, T insert, uint offset, uint count) { \
        Unsigned mask = count ? (Unsigned)((Unsigned)~0ul >> (8 * sizeof(T) - count)) << offset : 0; \
        return bitselect(base, (T)((Unsigned)insert << offset), (T)mask); \
    }

#define EXTRACT(T, Result, name) \
    BUILTIN Result name(T base, uint offset, uint count) { \
        return count ? (Result)(base << (8 * sizeof(T) - offset - count)) >> (8 * sizeof(T) - count) : 0; \
    }

#define PAIR(T) \
    COMMON(T, u##T) COMMON(u##T, u##T) \
    BUILTIN u##T abs(u##T x) { return x; } \
    EXTRACT(T, T, bitfield_extract_signed) EXTRACT(u##T, T, bitfield_extract_signed) \
    EXTRACT(T, u##T, bitfield_extract_unsigned) EXTRACT(u##T, u##T, bitfield_extract_unsigned)
PAIR(char) PAIR(short) PAIR(int) PAIR(long)

#define WIDENING(T, Low, Wide) \
    BUILTIN T mad_sat(T a, T b, T c) { return convert_##T##_sat((Wide)((Wide)a * (Wide)b + (Wide)c)); } \
    BUILTIN Wide upsample(T high, Low low) { return (ulong)high << 8 * sizeof(T) | low; }
WIDENING(char, uchar, short) WIDENING(uchar, uchar, ushort)
WIDENING(short, ushort, int) WIDENING(ushort, ushort, uint)
WIDENING(int, uint, long) WIDENING(uint, uint, ulong)

BUILTIN ulong mad_sat(ulong a, ulong b, ulong c) { return mul_hi(a, b) ? ULONG_MAX : add_sat(a * b, c); }

BUILTIN long mad_sat(long a, long b, long c) {
    ulong low = (ulong)a * (ulong)b + (ulong)c;
    long high = mul_hi(a, b) + (c >> 63) + (low < (ulong)c);
    return high == (long)low >> 63 ? (long)low : high < 0 ? LONG_MIN : LONG_MAX;
}

// The result is unspecified for operands beyond 24 bits.
#define SHORT_MULTIPLY(T) \
    BUILTIN T mul24(T a, T b) { return (uint)a * (uint)b; } \
    BUILTIN T mad24(T a, T b, T c) { return (uint)a * (uint)b + (uint)c; }
SHORT_MULTIPLY(int) SHORT_MULTIPLY(uint)

#define DOT(A, B, Result, letters) \
    BUILTIN Result dot(A##4 a, B##4 b) { return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; } \
    BUILTIN Result dot_acc_sat(A##4 a, B##4 b, Result sum) { return add_sat(dot(a, b), sum); } \
    BUILTIN Result dot_4x8packed_##letters##_##Result(uint a, uint b) { return dot(AS(A##4, a), AS(B##4, b)); } \
    BUILTIN Result dot_acc_sat_4x8packed_##letters##_##Result(uint a, uint b, Result sum) { \
        return dot_acc_sat(AS(A##4, a), AS(B##4, b), sum); \
    }
DOT(uchar, uchar, uint, uu) DOT(char, char, int, ss) DOT(uchar, char, int, us) DOT(char, uchar, int, su)
