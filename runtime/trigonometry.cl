// The trigonometric functions and their inverses in single precision. The hardware's own are too rough for anything but native_.

#include "runtime.h"

// A word of zeros, and then the fraction of 1 / pi.
static constant uint inverse_pi[8] = {0, 0x517cc1b7, 0x27220a94, 0xfe13abe8, 0xfa9a6ee0, 0x6db14acc, 0x9e21c820, 0xff28b1d5};

// An angle as so many quarter turns and a rest of at most an eighth of a turn.
typedef struct { uint quarters; float rest; } angle;

// Multiplies the significand by the 96 bits of 1 / pi that reach the last two bits of the quarters, and below.
HELPER angle reduce_large(float x) {
    uint start = (as_uint(x) >> 23) - 119, significand = as_uint(x) & 0x7fffff | 0x800000;
    uint4 words = vload4(0, inverse_pi + start / 32);
    uint3 window = words.xyz << start % 32 | words.yzw >> 1 >> (31 - start % 32);
    uint carried = mul_hi(significand, window.z), low = significand * window.y + carried;
    uint high = significand * window.x + mul_hi(significand, window.y) + (low < carried);
    float fraction = fma((float)(int)(high << 2 | low >> 30), 0x1p32f, (float)(low << 2));
    // Infinity and NaN give NaN.
    return (angle){(high + (1u << 29)) >> 30, fma(fraction, M_PI_2_F * 0x1p-64f, x * 0)};
}

HELPER angle reduce(float x) {
    if (!(x < 0x1p15f))
        return reduce_large(x);
    float quarters = rint(x * M_2_PI_F);
    return (angle){(int)quarters, fma(quarters, 0x1.ee59dap-50f, fma(quarters, 0x1.777a5cp-25f, fma(quarters, -M_PI_2_F, x)))};
}

HELPER float sine_of(angle a) {
    float z = a.rest * a.rest;
    float sine = fma(a.rest * z, POLYNOMIAL(z, -0x1.99122ap-13f, 0x1.1106b4p-7f, -0x1.555544p-3f), a.rest);
    float cosine = POLYNOMIAL(z, 0x1.999116p-16f, -0x1.6c0af4p-10f, 0x1.555548p-5f, -0.5f, 1.0f);
    return as_float(as_uint(a.quarters & 1 ? cosine : sine) ^ a.quarters << 30 & 0x80000000);
}

HELPER float sine(float x, angle of_size) { return as_float(as_uint(sine_of(of_size)) ^ as_uint(x) & 0x80000000); }
HELPER float cosine(angle a) { return sine_of((angle){a.quarters + 1, a.rest}); }

BUILTIN float sin(float x) { return sine(x, reduce(fabs(x))); }
BUILTIN float cos(float x) { return cosine(reduce(fabs(x))); }

BUILTIN float sincos(float x, private float *cos) {
    angle a = reduce(fabs(x));
    *cos = cosine(a);
    return sine(x, a);
}

// Without the correction, the reciprocal's error would take the worst cases past 5 ulp.
BUILTIN float tan(float x) {
    angle a = reduce(fabs(x));
    float above = sine_of(a), below = cosine(a), inverse = native_recip(below), rough = above * inverse;
    return as_float(as_uint(fma(fma(-rough, below, above), inverse, rough)) ^ as_uint(x) & 0x80000000);
}

// What rounding took from the floats for pi and for its reciprocal.
#define PI_REST -0x1.777a5cp-24f
#define INVERSE_PI_REST 0x1.b9391p-27f

// From 2^24 on, every float is whole turns.
HELPER angle reduce_half_turns(float x) {
    float size = fabs(x) < 0x1p24f ? fabs(x) : x * 0, quarters = rint(2 * size), rest = fma(quarters, -0.5f, size);
    return (angle){(int)quarters, fma(rest, M_PI_F, rest * PI_REST)};
}

// Adding zero makes a zero positive.
BUILTIN float sinpi(float x) { return as_float(as_uint(sine_of(reduce_half_turns(x)) + 0.0f) ^ as_uint(x) & 0x80000000); }
BUILTIN float cospi(float x) { return cosine(reduce_half_turns(x)) + 0.0f; }
BUILTIN float tanpi(float x) { return sinpi(x) * native_recip(cospi(x)); }

// The arc tangent of t, or of its reciprocal, for t from 0 to 1.
HELPER float octant(float t, bool is_inverted) {
    float z = t * t;
    float arc = fma(t * z, POLYNOMIAL(z, 0x1.7ec704p-9f, -0x1.0c262ap-6f, 0x1.61f8bcp-5f, -0x1.355464p-4f, 0x1.b4dffep-4f,
                                      -0x1.230ab2p-3f, 0x1.9978eep-3f, -0x1.5554dcp-2f), t);
    // The product is nearer to half of pi than any float.
    return is_inverted ? fma(0x1.92dp0f, 0x1.ff1fecp-1f, -arc) : arc;
}

BUILTIN float atan(float x) { return copysign(octant(fabs(x) > 1 ? native_recip(fabs(x)) : fabs(x), fabs(x) > 1), x); }

BUILTIN float atan2(float y, float x) {
    bool is_steep = fabs(y) > fabs(x);
    float smaller = is_steep ? fabs(x) : fabs(y), larger = is_steep ? fabs(y) : fabs(x);
    float arc = octant(smaller == larger ? (larger == 0 ? 0 : 1) : smaller / larger, is_steep);
    return copysign(signbit(x) ? M_PI_F - arc : arc, y);
}

#define STEEP 0.5625f

// The arc sine of a size up to STEEP. For a larger one, half of its arc cosine.
HELPER float arc_of(float size) {
    float z = size > STEEP ? fma(size, -0.5f, 0.5f) : size * size, sine = size > STEEP ? native_sqrt(z) : size;
    return fma(sine * z, POLYNOMIAL(z, 0x1.a44d82p-5f, 0x1.2dfc8ap-6f, 0x1.7ea37p-5f, 0x1.329496p-4f, 0x1.555732p-3f), sine);
}

BUILTIN float asin(float x) {
    float arc = arc_of(fabs(x));
    return copysign(fabs(x) > STEEP ? fma(arc, -2.0f, M_PI_2_F) + PI_REST / 2 : arc, x);
}

BUILTIN float acos(float x) {
    float arc = arc_of(fabs(x));
    return x > STEEP ? 2 * arc : x < -STEEP ? fma(arc, -2.0f, M_PI_F) : M_PI_2_F - copysign(arc, x);
}

HELPER float in_half_turns(float arc) { return fma(arc, M_1_PI_F, arc * INVERSE_PI_REST); }
BUILTIN float asinpi(float x) { return in_half_turns(asin(x)); }
BUILTIN float acospi(float x) { return in_half_turns(acos(x)); }
BUILTIN float atanpi(float x) { return in_half_turns(atan(x)); }
