// Forms of standard builtins that Intel's compiler has and clang's table lacks. A declaration hides the table's forms of
// its name, so those are here too. It follows `intel.h`, and is of the same form.

#define __XE_CONST __attribute__((overloadable, const))
#define __XE_NATIVES(T) \
    __XE_CONST T native_cos(T), native_sin(T), native_tan(T), native_sqrt(T), native_rsqrt(T), native_exp(T), \
        native_exp2(T), native_exp10(T), native_log(T), native_log2(T), native_log10(T), native_recip(T), \
        native_divide(T, T), native_powr(T, T);

__XE_VECTORS(__XE_NATIVES, float) __XE_VECTORS(__XE_NATIVES, half)
#ifdef cl_khr_fp64
__XE_VECTORS(__XE_NATIVES, double)
#endif

// It is standard from OpenCL C 2.0 on.
#ifndef __XE_VERSION_2
#define __XE_CTZ(T) __XE_CONST T ctz(T);
#define __XE_BOTH_SIGNS(T) __XE_VECTORS(__XE_CTZ, T) __XE_VECTORS(__XE_CTZ, u##T)
__XE_BOTH_SIGNS(char) __XE_BOTH_SIGNS(short) __XE_BOTH_SIGNS(int) __XE_BOTH_SIGNS(long)
#endif

// The table has no mip levels for images that are both read and written. `n` counts coordinates, and `m` gradients.
#ifdef __XE_VERSION_2
#ifdef cl_khr_mipmap_image
#define __XE_READER __attribute__((overloadable, pure))
#define __XE_TEXELS(T, k, image, n) \
    __XE_READER T read_image##k(__read_only image, int##n), read_image##k(__read_write image, int##n); \
    __XE_CALL void write_image##k(__write_only image, int##n, T), write_image##k(__read_write image, int##n, T);
#define __XE_SAMPLES(T, k, image, n, m) \
    __XE_TEXELS(T, k, image, n) \
    __XE_READER T read_image##k(__read_only image, sampler_t, int##n), read_image##k(__read_only image, sampler_t, float##n);
#define __XE_LEVELS(T, k, image, n, m) \
    __XE_SAMPLES(T, k, image, n, m) \
    __XE_READER T read_image##k(__read_only image, sampler_t, float##n, float), \
        read_image##k(__read_write image, sampler_t, float##n, float), \
        read_image##k(__read_only image, sampler_t, float##n, float##m, float##m), \
        read_image##k(__read_write image, sampler_t, float##n, float##m, float##m); \
    __XE_CALL void write_image##k(__write_only image, int##n, int, T), write_image##k(__read_write image, int##n, int, T);
#define __XE_IMAGES(F, T, k) \
    __XE_TEXELS(T, k, image1d_buffer_t, ) F(T, k, image1d_t, , ) F(T, k, image1d_array_t, 2, ) \
    F(T, k, image2d_t, 2, 2) F(T, k, image2d_array_t, 4, 2) F(T, k, image3d_t, 4, 4)
__XE_IMAGES(__XE_LEVELS, float4, f) __XE_IMAGES(__XE_LEVELS, int4, i) __XE_IMAGES(__XE_LEVELS, uint4, ui)
__XE_IMAGES(__XE_SAMPLES, half4, h)
__XE_LEVELS(float, f, image2d_depth_t, 2, 2) __XE_LEVELS(float, f, image2d_array_depth_t, 4, 2)
#endif
#endif
