// Math on the hardware's math unit, where that meets OpenCL's error bounds.

#include "runtime.h"

BUILTIN float native_divide(float x, float y) { return x * native_recip(y); }
BUILTIN float native_tan(float x) { return native_divide(native_sin(x), native_cos(x)); }

// The half_ functions need 10 bits, but over a range that the hardware's sine and reciprocal do not cover.
BUILTIN float half_sin(float x) { return sin(x); }
BUILTIN float half_cos(float x) { return cos(x); }
BUILTIN float half_tan(float x) { return tan(x); }
BUILTIN float half_log(float x) { return log(x); }
BUILTIN float half_log2(float x) { return log2(x); }
BUILTIN float half_log10(float x) { return log10(x); }
BUILTIN float half_powr(float x, float y) { return powr(x, y); }
BUILTIN float half_divide(float x, float y) { return x / y; }

BUILTIN double rsqrt(double x) { return 1 / sqrt(x); }

// 2^t (1 + r), for an r so small that e^r is 1 + r. Where t is out of range the product is NaN and 2^t is right.
HELPER float corrected_exp2(float t, float r) {
    float power = exp2(t), result = fma(power, r, power);
    return result == result ? result : power;
}

#define LN2_HIGH 0x1.62e430p-1f
#define LN2_LOW -0x1.05c610p-29f

BUILTIN float exp(float x) {
    float t = x * M_LOG2E_F;
    return corrected_exp2(t, fma(t, -LN2_LOW, fma(t, -LN2_HIGH, x)));
}

BUILTIN float exp10(float x) {
    float t = x * 0x1.a934f0p+1f;
    return corrected_exp2(t, fma(x, 0x1.2f346ep-24f, fma(x, 0x1.a934f0p+1f, -t)) * LN2_HIGH);
}
