// Float functions that are exact or nearly so, alike in every precision.

#include "runtime.h"

#define COMMON(T, Bits, LEAST_NORMAL, MANTISSA) \
    BUILTIN T clamp(T x, T low, T high) { return fmin(fmax(x, low), high); } \
    BUILTIN T mix(T x, T y, T a) { return fma(y - x, a, x); } \
    BUILTIN T step(T edge, T x) { return x < edge ? (T)0 : (T)1; } \
    BUILTIN T sign(T x) { return x > (T)0 ? (T)1 : x < (T)0 ? (T)-1 : x == x ? x : (T)0; } \
    BUILTIN T fdim(T x, T y) { return x <= y ? (T)0 : x - y; } \
    BUILTIN T maxmag(T x, T y) { return fabs(x) > fabs(y) ? x : fabs(y) > fabs(x) ? y : fmax(x, y); } \
    BUILTIN T minmag(T x, T y) { return fabs(x) < fabs(y) ? x : fabs(y) < fabs(x) ? y : fmin(x, y); } \
    BUILTIN T bitselect(T a, T b, T mask) { return AS(T, (Bits)((AS(Bits, a) & ~AS(Bits, mask)) | (AS(Bits, b) & AS(Bits, mask)))); } \
    BUILTIN T nan(u##Bits code) { return (T)NAN; } \
    BUILTIN int isequal(T x, T y) { return x == y; } \
    BUILTIN int isnotequal(T x, T y) { return x != y; } \
    BUILTIN int isgreater(T x, T y) { return x > y; } \
    BUILTIN int isgreaterequal(T x, T y) { return x >= y; } \
    BUILTIN int isless(T x, T y) { return x < y; } \
    BUILTIN int islessequal(T x, T y) { return x <= y; } \
    BUILTIN int islessgreater(T x, T y) { return x < y || x > y; } \
    BUILTIN int isordered(T x, T y) { return x == x && y == y; } \
    BUILTIN int isunordered(T x, T y) { return x != x || y != y; } \
    BUILTIN int isnan(T x) { return x != x; } \
    BUILTIN int isinf(T x) { return fabs(x) == (T)INFINITY; } \
    BUILTIN int isfinite(T x) { return fabs(x) < (T)INFINITY; } \
    BUILTIN int isnormal(T x) { return isfinite(x) && fabs(x) >= (T)LEAST_NORMAL; } \
    BUILTIN int signbit(T x) { return AS(Bits, x) < 0; } \
    BUILTIN T modf(T x, private T *whole) { \
        *whole = trunc(x); \
        return copysign(isinf(x) ? (T)0 : x - *whole, x); \
    } \
    BUILTIN T fract(T x, private T *whole) { \
        *whole = floor(x); \
        T below_one = AS(T, (Bits)(AS(Bits, (T)1) - 1)), part = x - *whole; \
        return isinf(x) || x == (T)0 ? copysign((T)0, x) : part > below_one ? below_one : part; \
    } \
    BUILTIN T nextafter(T x, T y) { \
        Bits moved = AS(Bits, x) + (x < y == x > (T)0 ? 1 : -1); \
        return isunordered(x, y) ? x + y : x == y ? y : x == (T)0 ? copysign(AS(T, (Bits)1), y) : AS(T, moved); \
    } \
    BUILTIN T frexp(T x, private int *exponent) { \
        bool is_tiny = fabs(x) < (T)LEAST_NORMAL, is_plain = isfinite(x) && x != (T)0; \
        Bits bits = AS(Bits, is_tiny ? x * (T)(1L << MANTISSA) : x), field = AS(Bits, (T)INFINITY), one_half = AS(Bits, (T)0.5f); \
        *exponent = is_plain ? (int)(((bits & field) - one_half) >> MANTISSA) - (is_tiny ? MANTISSA : 0) : 0; \
        return is_plain ? AS(T, (Bits)((bits & ~field) | one_half)) : x; \
    } \
    BUILTIN int ilogb(T x) { \
        int exponent; \
        frexp(x, &exponent); \
        return x == (T)0 ? FP_ILOGB0 : isnan(x) ? FP_ILOGBNAN : isinf(x) ? INT_MAX : exponent - 1; \
    } \
    BUILTIN T logb(T x) { return x == (T)0 ? (T)-INFINITY : isfinite(x) ? (T)ilogb(x) : fabs(x); }
COMMON(half, short, HALF_MIN, 10) COMMON(float, int, FLT_MIN, 23) COMMON(double, long, DBL_MIN, 52)

#define ROUNDED(T) \
    BUILTIN T degrees(T x) { return x * (T)(180 / M_PI); } \
    BUILTIN T radians(T x) { return x * (T)(M_PI / 180); } \
    BUILTIN T smoothstep(T low, T high, T x) { \
        T t = clamp((x - low) / (high - low), (T)0, (T)1); \
        return t * t * fma(t, (T)-2, (T)3); \
    }
ROUNDED(float) ROUNDED(double)
