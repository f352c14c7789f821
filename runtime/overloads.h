// Forms of standard builtins that Intel's compiler has and clang's table lacks. A declaration hides the table's forms of
// its name, so this comes with clang's long header, which adds mip levels for images that are read and written.

#pragma clang system_header
#include <opencl-c.h>

#define __XE_INLINE static inline __attribute__((overloadable))
#define __XE_NATIVE(T, name) __XE_INLINE T native_##name(T x) { return name(x); }
#define __XE_NATIVES(T) \
    __XE_NATIVE(T, cos) __XE_NATIVE(T, sin) __XE_NATIVE(T, tan) __XE_NATIVE(T, sqrt) __XE_NATIVE(T, rsqrt) \
    __XE_NATIVE(T, exp) __XE_NATIVE(T, exp2) __XE_NATIVE(T, exp10) \
    __XE_NATIVE(T, log) __XE_NATIVE(T, log2) __XE_NATIVE(T, log10) \
    __XE_INLINE T native_recip(T x) { return (T)1 / x; } \
    __XE_INLINE T native_divide(T x, T y) { return x / y; } \
    __XE_INLINE T native_powr(T x, T y) { return powr(x, y); }
#define __XE_EACH_LENGTH(F, T) F(T) F(T##2) F(T##3) F(T##4) F(T##8) F(T##16)

#pragma OPENCL EXTENSION cl_khr_fp16 : enable
__XE_EACH_LENGTH(__XE_NATIVES, half)
#pragma OPENCL EXTENSION cl_khr_fp16 : disable
#ifdef cl_khr_fp64
__XE_EACH_LENGTH(__XE_NATIVES, double)
#endif

// It is standard from OpenCL C 2.0 on.
#define __XE_CTZ(T) __attribute__((overloadable, const)) T ctz(T);
#define __XE_BOTH_SIGNS(T) __XE_EACH_LENGTH(__XE_CTZ, T) __XE_EACH_LENGTH(__XE_CTZ, u##T)
__XE_BOTH_SIGNS(char) __XE_BOTH_SIGNS(short) __XE_BOTH_SIGNS(int) __XE_BOTH_SIGNS(long)
