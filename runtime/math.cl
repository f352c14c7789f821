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

// 2 to the power of x (factor + factor_rest). The hardware's power is exact for a whole number, and for a fraction uses
// up all the error that exp may have. The fraction leaves its range only where the whole part decides the result.
HELPER float scaled_exp2(float x, float factor, float factor_rest) {
    float whole = floor(x * factor), fraction = fmin(fmax(fma(x, factor_rest, fma(x, factor, -whole)), -1.0f), 2.0f);
    return exp2(whole) * POLYNOMIAL(fraction, 0x1.c92078p-13f, 0x1.456ddp-10f, 0x1.3d3c36p-7f, 0x1.c68322p-5f, 0x1.ebfda8p-3f,
                                    0x1.62e42ap-1f, 1.0f);
}

BUILTIN float exp(float x) { return scaled_exp2(x, M_LOG2E_F, 0x1.4ae0cp-26f); }
BUILTIN float exp10(float x) { return scaled_exp2(x, 0x1.a934f0p+1f, 0x1.2f346ep-24f); }

// With x = n ln 2 + r, it is 2^n (e^r - 1) + 2^n - 1. Half of that cannot overflow early.
BUILTIN float expm1(float x) {
    x = x > 89 ? 89 : x < -20 ? -20 : x;
    float n = rint(x * M_LOG2E_F), r = fma(n, -LN2_LOW, fma(n, -LN2_HIGH, x)), halved = as_float(((int)n + 126) << 23);
    float small = fma(r * POLYNOMIAL(r, 0x1.6ba6b8p-10f, 0x1.122a6cp-7f, 0x1.5556eep-5f, 0x1.5554aep-3f, 0x1.fffffep-2f), r, r);
    return n == 0 ? copysign(small, x) : 2 * fma(halved, small, halved - 0.5f);
}

// A positive finite number as 2^exponent (1 + f), with 1 + f within a factor of the square root of 2 from 1.
typedef struct { float exponent, f; } scaled;

HELPER scaled take_apart(float x) {
    const int root_of_half = 0x3f3504f3;
    bool is_tiny = x < FLT_MIN;
    int bits = as_uint(is_tiny ? x * 0x1p23f : x) - root_of_half;
    return (scaled){(bits >> 23) - (is_tiny ? 23 : 0), as_float((bits & 0x7fffff) + root_of_half) - 1};
}

// The hardware's logarithm is too rough near 1, but right for zero, infinity, NaN and negative numbers.
HELPER float or_special(float x, float logarithm) { return x > 0 && x < INFINITY ? logarithm : native_log2(x); }

HELPER float log_near_one(float f) {
    return fma(f * POLYNOMIAL(f, 0x1.66032ap-4f, -0x1.25112cp-3f, 0x1.317ee8p-3f, -0x1.535aaap-3f, 0x1.98d33p-3f,
                              -0x1.0004aep-2f, 0x1.5556f2p-2f, -0x1.fffffap-2f), f, f);
}

BUILTIN float log(float x) {
    scaled s = take_apart(x);
    return or_special(x, fma(s.exponent, LN2_HIGH, log_near_one(s.f)));
}

// What rounding took from 1 + x goes back in through the logarithm's slope.
BUILTIN float log1p(float x) {
    float sum = 1 + x;
    scaled s = take_apart(sum);
    float near = log_near_one(s.exponent == 0 ? x : s.f), mended = fma(x - (sum - 1), native_recip(sum), near);
    return or_special(sum, s.exponent == 0 ? near : fma(s.exponent, LN2_HIGH, mended));
}

BUILTIN float log2(float x) {
    scaled s = take_apart(x);
    return or_special(x, fma(log_near_one(s.f), M_LOG2E_F, s.exponent));
}

BUILTIN float log10(float x) {
    scaled s = take_apart(x);
    float fraction = fma(log_near_one(s.f), M_LOG10E_F, s.exponent * -0x1.ec10cp-27f);
    return or_special(x, fma(s.exponent, 0x1.344136p-2f, fraction));
}

// x to the power y + y_rest, with the logarithm as the sum of two floats: log2(1 + f) is (2 / ln 2) atanh(f / (2 + f)).
HELPER float power(float x, float y, float y_rest) {
    const float factor = 0x1.715476p+1f, factor_rest = 0x1.4ae0cp-25f;
    scaled m = take_apart(x);
    float inverse = native_recip(m.f + 2), s = m.f * inverse, z = s * s;
    float s_rest = fma(-s, m.f, fma(-2.0f, s, m.f)) * inverse;
    float tail = s * fma(z, POLYNOMIAL(z, 0x1.58915cp-2f, 0x1.a5d04p-2f, 0x1.2776ep-1f, 0x1.ec709ep-1f), factor_rest);
    float head = fma(s, factor, m.exponent);
    float rest = fma(s_rest, fma(z, factor, factor), fma(s, factor, m.exponent - head)) + tail;
    float high = head + rest, low = rest - (high - head);
    float t = y * or_special(x, high), t_rest = fma(y, low, fma(y, high, -t));
    if (y_rest != 0)
        t_rest = fma(y_rest, high, t_rest);
    // A t that rounds up to 128 may stand for a finite result.
    float lowered = t > 127 ? 1 : 0, result = corrected_exp2(t - lowered, t_rest * LN2_HIGH);
    return t > 127 ? result + result : result;
}

BUILTIN float powr(float x, float y) { return power(x, y, 0); }

HELPER bool is_odd(float y) { return (trunc(y) == y) & (trunc(y * 0.5f) != y * 0.5f); }

BUILTIN float pow(float x, float y) {
    // With no branch, neighbouring calls overlap.
    bool is_whole = trunc(y) == y;
    float usual = power(fabs(x), y, 0), size = (y == 0) | (x == 1) | ((x == -1) & is_whole) ? 1 : usual;
    float result = is_odd(y) ? copysign(size, x) : size;
    return (x < 0) & (x > -INFINITY) & !is_whole ? NAN : result;
}

// What `pow` may be with unsafe math. OpenCL C has no function of this name.
BUILTIN float native_pow(float x, float y) {
    float size = y == 0 ? 1 : native_powr(fabs(x), y);
    return is_odd(y) ? copysign(size, x) : size;
}

BUILTIN float pown(float x, int n) {
    int rest = abs(n) < 1 << 24 ? 0 : n % 256;
    float size = n == 0 ? 1 : power(fabs(x), n - rest, rest);
    return n & 1 ? copysign(size, x) : size;
}

BUILTIN float rootn(float x, int n) {
    float y = native_recip(n), size = power(fabs(x), y, fma(-(float)n, y, 1.0f) * y);
    return n & 1 ? copysign(size, x) : n == 0 || x < 0 ? NAN : size;
}

// One Newton step from the hardware's estimate.
BUILTIN float cbrt(float x) {
    bool is_tiny = fabs(x) < FLT_MIN;
    float size = fabs(is_tiny ? x * 0x1p24f : x), root = exp2(native_log2(size) * (1.0f / 3));
    root = fma(fma(size, native_recip(root * root), -root), 1.0f / 3, root);
    return root == root ? copysign(is_tiny ? root * 0x1p-8f : root, x) : x;
}

BUILTIN float hypot(float x, float y) {
    float larger = fmax(fabs(x), fabs(y));
    float scale = larger > 0x1p60f ? 0x1p-70f : larger < 0x1p-50f ? 0x1p100f : 1;
    float restore = larger > 0x1p60f ? 0x1p70f : larger < 0x1p-50f ? 0x1p-100f : 1;
    x *= scale, y *= scale;
    return larger == INFINITY ? INFINITY : sqrt(fma(x, x, y * y)) * restore;
}
