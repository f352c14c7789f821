// erf and erfc in single precision, without tables or branches.

#include "runtime.h"

BUILTIN float erf(float x) {
    float size = fabs(x) > 4 ? 4 : fabs(x);
    float small = POLYNOMIAL(x * x, -0x1.273ce8p-11f, 0x1.4245bp-8f, -0x1.b5a302p-6f, 0x1.ce0936p-4f, -0x1.812674p-2f, 0x1.06eba2p-3f);
    float log2_of_rest = POLYNOMIAL(size, -0x1.b31578p-10f, 0x1.5d5008p-6f, -0x1.05e1d6p-3f, -0x1.e371d6p-1f, -0x1.9cb418p+0f,
                                    -0x1.f9355ep-9f);
    return copysign(size < 1 ? fma(size, small, size) : 1 - exp2(log2_of_rest), x);
}

// e^(-x^2) / (x + 2) times a polynomial in (x - 2) / (x + 2). The power is taken in halves that are normal numbers.
BUILTIN float erfc(float x) {
    float size = fabs(x) > 11 ? 11 : fabs(x), inverse = native_recip(size + 2), square = size * size;
    float factor = inverse * POLYNOMIAL((size - 2) * inverse, -0x1.e7aa0ap-12f, -0x1.8ddfbap-11f, 0x1.86d848p-9f, 0x1.a6183ap-8f,
                                        -0x1.600188p-6f, -0x1.2a7beap-5f, 0x1.1e2d5cp-2f, -0x1.5fd38ep-1f, 0x1.058672p+0f);
    float root = exp(-0.5f * square), tail = root * fma(factor, fma(-size, size, square), factor) * root;
    return x < 0 ? 2 - tail : tail;
}
