// The `native_` functions of halves and doubles, which are the ordinary ones.

#include "runtime.h"

#define NATIVE(T, name) BUILTIN T native_##name(T x) { return name(x); }
#define NATIVES(T) \
    NATIVE(T, cos) NATIVE(T, sin) NATIVE(T, tan) NATIVE(T, sqrt) NATIVE(T, rsqrt) NATIVE(T, exp) NATIVE(T, exp2) \
    NATIVE(T, exp10) NATIVE(T, log) NATIVE(T, log2) NATIVE(T, log10) \
    BUILTIN T native_recip(T x) { return 1 / x; } \
    BUILTIN T native_divide(T x, T y) { return x / y; } \
    BUILTIN T native_powr(T x, T y) { return powr(x, y); }
NATIVES(half) NATIVES(double)
