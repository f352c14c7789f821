// Geometric functions.

#include "runtime.h"

#define REDUCTIONS(T) \
    BUILTIN T dot(T a, T b) { return a * b; } \
    BUILTIN T dot(T##2 a, T##2 b) { return fma(a.y, b.y, a.x * b.x); } \
    BUILTIN T dot(T##3 a, T##3 b) { return fma(a.z, b.z, dot(a.xy, b.xy)); } \
    BUILTIN T dot(T##4 a, T##4 b) { return fma(a.w, b.w, dot(a.xyz, b.xyz)); } \
    BUILTIN T##3 cross(T##3 a, T##3 b) { return fma(a.yzx, b.zxy, -(a.zxy * b.yzx)); } \
    BUILTIN T##4 cross(T##4 a, T##4 b) { return (T##4)(cross(a.xyz, b.xyz), 0); } \
    BUILTIN T length(T x) { return fabs(x); } \
    BUILTIN T distance(T a, T b) { return fabs(a - b); } \
    BUILTIN T normalize(T x) { return x == 0 || x != x ? x : copysign((T)1, x); }
REDUCTIONS(float) REDUCTIONS(double)

// Where the sum of squares leaves the normal range, the vector is first scaled by `BIG` or its reciprocal. A direction
// is scaled down only by `SMALL`, so that its lesser components keep their bits.
#define SCALED(T, V, TINY, BIG, SMALL) \
    BUILTIN T length(V v) { \
        T squares = dot(v, v); \
        T scale = squares < TINY ? BIG : isinf(squares) ? 1 / BIG : 1; \
        T restore = squares < TINY ? 1 / BIG : isinf(squares) ? BIG : 1; \
        return sqrt(dot(v * scale, v * scale)) * restore; \
    } \
    BUILTIN T distance(V a, V b) { return length(a - b); } \
    BUILTIN V normalize(V v) { \
        T squares = dot(v, v); \
        if (!(squares >= TINY && squares < INFINITY)) { \
            v *= squares < TINY ? BIG : SMALL; \
            if (any(isinf(v))) \
                v = select(v * 0, copysign((V)1, v), isinf(v)); \
            squares = dot(v, v); \
            squares = squares == 0 ? 1 : squares; \
        } \
        return v * rsqrt(squares); \
    }
#define EACH_LENGTH(n) \
    SCALED(float, float##n, 0x1p-100f, 0x1p100f, 0x1p-66f) SCALED(double, double##n, 0x1p-900, 0x1p600, 0x1p-514)
EACH_LENGTH(2) EACH_LENGTH(3) EACH_LENGTH(4)

#define FAST(V) \
    BUILTIN float fast_length(V v) { return native_sqrt(dot(v, v)); } \
    BUILTIN float fast_distance(V a, V b) { return fast_length(a - b); } \
    BUILTIN V fast_normalize(V v) { return dot(v, v) == 0 ? v : v * native_rsqrt(dot(v, v)); }
FAST(float) FAST(float2) FAST(float3) FAST(float4)
