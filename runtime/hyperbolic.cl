// The hyperbolic functions and their inverses in single precision, without tables or branches.

#include "runtime.h"

// (e^size + sign e^-size) / 2. That is finite for a little while after e^size has overflowed.
HELPER float mean_of_powers(float size, float sign) {
    const float half_e_squared = 0x1.d8e64cp+1f;
    float power = exp(size > 80 ? size - 2 : size);
    return fma(power, size > 80 ? half_e_squared : 0.5f, 0.5f * sign * native_recip(power));
}

BUILTIN float cosh(float x) { return mean_of_powers(fabs(x), 1); }

BUILTIN float sinh(float x) {
    float size = fabs(x), z = x * x;
    float small = fma(size * z, POLYNOMIAL(z, 0x1.ab5438p-13f, 0x1.10f6fap-7f, 0x1.55559ap-3f), size);
    float large = mean_of_powers(size, -1);
    return copysign(size < 1 ? small : large, x);
}

BUILTIN float tanh(float x) {
    float size = fabs(x), z = x * x;
    float small = fma(size * z, POLYNOMIAL(z, 0x1.0042a8p-6f, -0x1.abe132p-5f, 0x1.10a93ap-3f, -0x1.555378p-2f), size);
    float large = fma(-2.0f, native_recip(exp2(size * (2 * M_LOG2E_F)) + 1), 1.0f);
    return copysign(size < 0.6f ? small : large, x);
}

// The logarithm of 1 + rest; or of 2 size, where that is the same and `rest` may have overflowed.
HELPER float logarithm(float size, float rest) { return log1p(size > 0x1p25f ? size : rest) + (size > 0x1p25f ? M_LN2_F : 0); }

BUILTIN float asinh(float x) {
    return copysign(logarithm(fabs(x), fma(x * x, native_recip(1 + native_sqrt(fma(x, x, 1.0f))), fabs(x))), x);
}

BUILTIN float acosh(float x) {
    float t = x - 1;
    return logarithm(x, x < 1 ? NAN : t + native_sqrt(fma(t, t, t + t)));
}

BUILTIN float atanh(float x) { return copysign(0.5f * log1p(2 * fabs(x) * native_recip(1 - fabs(x))), x); }
