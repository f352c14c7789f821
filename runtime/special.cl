// The functions that libclc gets wrong for some inputs.

#include "runtime.h"

// |x| modulo |y| and the low bits of the quotient, 20 bits a trip. Every step is exact.
typedef struct { float rest; uint quotient; } division;

HELPER division divide(float x, float y) {
    if (!(x >= y))
        return (division){x, 0};
    int x_exponent, y_exponent;
    float rest = frexp(x, &x_exponent), divisor = frexp(y, &y_exponent), inverse = native_recip(divisor);
    uint quotient = 0;
    int left = x_exponent - y_exponent;
    do {
        int step = min(left, 20);
        rest *= as_float((127 + step) << 23);
        float digits = rint(rest * inverse);
        rest = fma(-digits, divisor, rest);
        quotient = (quotient << step) + (uint)digits - (rest < 0);
        rest += rest < 0 ? divisor : 0;
        left -= step;
    } while (left > 0);
    // The divisor's power of two, in halves that are normal numbers.
    int first = y_exponent >> 1;
    return (division){rest * as_float((127 + first) << 23) * as_float((127 + y_exponent - first) << 23), quotient};
}

HELPER bool divides(float x, float y) { return isfinite(x) && fabs(y) > 0; }

BUILTIN float fmod(float x, float y) { return divides(x, y) ? copysign(divide(fabs(x), fabs(y)).rest, x) : NAN; }

BUILTIN float remquo(float x, float y, private int *quotient) {
    *quotient = 0;
    if (!divides(x, y))
        return NAN;
    division d = divide(fabs(x), fabs(y));
    float short_by = fabs(y) - d.rest;
    bool rounds_up = d.rest > short_by || d.rest == short_by && d.quotient & 1;
    int low_bits = (d.quotient + rounds_up) & 0x7f;
    *quotient = signbit(x) == signbit(y) ? low_bits : -low_bits;
    float rest = rounds_up ? -short_by : d.rest;
    return signbit(x) ? -rest : rest;
}

BUILTIN float remainder(float x, float y) {
    int quotient;
    return remquo(x, y, &quotient);
}

// 1 / gamma(1 + f) for f within a half of 0.
HELPER float inverse_gamma(float f) {
    return POLYNOMIAL(f,
        -0x1.daa5p-13f, -0x1.1ea1f4p-10f, 0x1.d93c68p-8f, -0x1.3bbbaap-7f, -0x1.59af5cp-5f, 0x1.5512bp-3f,
        -0x1.5815e8p-5f, -0x1.4fcf4p-1f, 0x1.2788dp-1f, 1.0f);
}

HELPER double inverse_gamma(double f) {
    return POLYNOMIAL(f,
        -0x1.42573dabf02fap-30, 0x1.5f2f4a66138f5p-28, 0x1.a4086626a7121p-28, -0x1.b9b247305bb0bp-23,
        0x1.3025198700036p-20, -0x1.4fac8273dcaf8p-20, -0x1.51ce8b15c1b3p-16, 0x1.0c8a789b15a59p-13,
        -0x1.c364fe6ec563ep-13, -0x1.317112cdc107cp-10, 0x1.d919c527f5f1ap-8, -0x1.3b4af284847c2p-7,
        -0x1.59af103c34092p-5, 0x1.5512320b43fc1p-3, -0x1.5815e8fa27048p-5, -0x1.4fcf4026afa2ep-1,
        0x1.2788cfc6fb619p-1, 1.0);
}

// Steps from 1 + f to x by the recurrence, whose factors are exact. The product carries its own rounding error, and is
// scaled by 1 / BIG to stay in range.
#define GAMMA(T, LIMIT, BIG) \
    BUILTIN T tgamma(T x) { \
        T whole = rint(x), f = x - whole; \
        if (!(x < LIMIT) || x == 0) \
            return x == x ? copysign((T)INFINITY, x) : x; \
        if (x < 0 && x == whole) \
            return NAN; \
        T scale = fabs(x) > 2 ? 1 / BIG : 1, product = scale, error = 0; \
        T first = whole > 0 ? 1 : fmax(whole, (T)-LIMIT), last = whole > 0 ? whole - 1 : 0; \
        for (T k = first; k <= last; k++) { \
            T next = product * (f + k); \
            error = fma(error, f + k, fma(product, f + k, -next)); \
            product = next; \
        } \
        product += error; \
        if (whole > 0) \
            return product / inverse_gamma(f) * (fabs(x) > 2 ? BIG : 1); \
        T result = 1 / (product * inverse_gamma(f)) * scale; \
        return whole < -LIMIT && (long)whole & 1 ? -result : result; \
    }
GAMMA(float, 50, 0x1p100f)
GAMMA(double, 200, 0x1p600)

// Beyond 2^64 every exponent is even and every power but that of 1 is out of range.
PURE double __libclc_pow(double, double);
PURE double __libclc_powr(double, double);
HELPER double bounded(double y) { return isfinite(y) ? clamp(y, -0x1p64, 0x1p64) : y; }
BUILTIN double pow(double x, double y) { return __libclc_pow(x, bounded(y)); }
BUILTIN double powr(double x, double y) { return __libclc_powr(x, bounded(y)); }
