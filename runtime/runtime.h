// Shared by the files of the run-time library.
//
// A function here defines the OpenCL builtin of the same name and parameters. The resolver spreads a scalar function
// over vectors, passes half through float, casts pointers to the generic space, and gives a private pointer a
// temporary. The library may call any builtin, and these prefixes reach the backend with the types of the prototype:
//
//   __genisa_NAME    the GenISA intrinsic NAME
//   __xegen_NAME     a marker that the importer knows, with dots for double underscores
//   __has_FEATURE    whether the platform has a feature

#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL FP_CONTRACT OFF

#define BUILTIN __attribute__((overloadable))
#define PURE __attribute__((overloadable, const))
#define HELPER static inline __attribute__((overloadable, always_inline))

#define EACH_INT(F) F(char) F(uchar) F(short) F(ushort) F(int) F(uint) F(long) F(ulong)
#define EACH_FLOAT(F) F(half) F(float) F(double)
#define EACH_NUMBER(F) EACH_INT(F) EACH_FLOAT(F)

#define AS(T, x) __builtin_astype(x, T)

// The coefficients come highest first.
#define POLYNOMIAL(x, ...) ({ \
    const __typeof__(x) at_ = (x), terms_[] = {__VA_ARGS__}; \
    __typeof__(x) sum_ = terms_[0]; \
    _Pragma("unroll") for (uint n_ = 1; n_ < sizeof terms_ / sizeof *terms_; n_++) sum_ = fma(sum_, at_, terms_[n_]); \
    sum_; \
})
