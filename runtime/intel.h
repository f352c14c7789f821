// Intel's extensions to OpenCL C, which clang does not declare. The build makes a table of these prototypes.
// `#ifdef` and `#ifndef` may test an extension or `__XE_VERSION_2`. They hold for prototypes, and not for `#define`.

#define __XE_CALL __attribute__((overloadable, convergent))

#define __XE_SHUFFLE(T) \
    __XE_CALL T intel_sub_group_shuffle(T, uint), intel_sub_group_shuffle_xor(T, uint), \
        intel_sub_group_shuffle_down(T, T, uint), intel_sub_group_shuffle_up(T, T, uint);
#define __XE_VECTORS(F, T) F(T) F(T##2) F(T##3) F(T##4) F(T##8) F(T##16)
__XE_VECTORS(__XE_SHUFFLE, char) __XE_VECTORS(__XE_SHUFFLE, uchar)
__XE_VECTORS(__XE_SHUFFLE, short) __XE_VECTORS(__XE_SHUFFLE, ushort)
__XE_VECTORS(__XE_SHUFFLE, int) __XE_VECTORS(__XE_SHUFFLE, uint) __XE_VECTORS(__XE_SHUFFLE, float)
__XE_SHUFFLE(long) __XE_SHUFFLE(ulong)
__XE_SHUFFLE(half)
#ifdef cl_khr_fp64
__XE_SHUFFLE(double)
#endif

#define __XE_BROADCAST(T) __XE_CALL T intel_sub_group_broadcast(T, uint);
#define __XE_COMBINE(T, op) \
    __XE_CALL T intel_sub_group_reduce_##op(T), intel_sub_group_scan_inclusive_##op(T), intel_sub_group_scan_exclusive_##op(T);
#define __XE_NARROW(T) __XE_VECTORS(__XE_BROADCAST, T) __XE_COMBINE(T, add) __XE_COMBINE(T, min) __XE_COMBINE(T, max)
__XE_NARROW(char) __XE_NARROW(uchar) __XE_NARROW(short) __XE_NARROW(ushort)

#define __XE_BLOCK(T, suffix, n) \
    __XE_CALL T##n intel_sub_group_block_read##suffix##n(const __global T *), intel_sub_group_block_read##suffix##n(const __local T *); \
    __XE_CALL void intel_sub_group_block_write##suffix##n(__global T *, T##n), \
        intel_sub_group_block_write##suffix##n(__local T *, T##n), intel_sub_group_block_prefetch##suffix##n(const __global T *);
#define __XE_BLOCKS(T, suffix) __XE_BLOCK(T, suffix, ) __XE_BLOCK(T, suffix, 2) __XE_BLOCK(T, suffix, 4) __XE_BLOCK(T, suffix, 8)
__XE_BLOCKS(uint, ) __XE_BLOCKS(uint, _ui) __XE_BLOCKS(ulong, _ul) __XE_BLOCK(ulong, _ul, 16)
__XE_BLOCKS(ushort, _us) __XE_BLOCK(ushort, _us, 16) __XE_BLOCKS(uchar, _uc) __XE_BLOCK(uchar, _uc, 16)

#ifdef cl_khr_3d_image_writes
#define __XE_IMAGE_BLOCK(T, suffix, n) \
    __XE_CALL T##n intel_sub_group_block_read##suffix##n(__read_only image2d_t, int2); \
    __XE_CALL void intel_sub_group_block_write##suffix##n(__write_only image2d_t, int2, T##n); \
    __XE_CALL T##n intel_sub_group_block_read##suffix##n(__read_write image2d_t, int2); \
    __XE_CALL void intel_sub_group_block_write##suffix##n(__read_write image2d_t, int2, T##n);
#define __XE_IMAGE_BLOCKS(T, suffix) \
    __XE_IMAGE_BLOCK(T, suffix, ) __XE_IMAGE_BLOCK(T, suffix, 2) __XE_IMAGE_BLOCK(T, suffix, 4) __XE_IMAGE_BLOCK(T, suffix, 8)
__XE_IMAGE_BLOCKS(uint, ) __XE_IMAGE_BLOCKS(uint, _ui) __XE_IMAGE_BLOCKS(ulong, _ul)
__XE_IMAGE_BLOCKS(ushort, _us) __XE_IMAGE_BLOCK(ushort, _us, 16) __XE_IMAGE_BLOCKS(uchar, _uc) __XE_IMAGE_BLOCK(uchar, _uc, 16)
#endif

#ifdef cl_intel_media_block_io
#define __XE_MEDIA_ACCESS(T, name, read, write) \
    __XE_CALL T intel_sub_group_media_block_read##name(int2, int, int, read image2d_t); \
    __XE_CALL void intel_sub_group_media_block_write##name(int2, int, int, T, write image2d_t);
#define __XE_MEDIA(T, name) \
    __XE_MEDIA_ACCESS(T, name, __read_only, __write_only) __XE_MEDIA_ACCESS(T, name, __read_write, __read_write)
#define __XE_MEDIAS(T, name) __XE_MEDIA(T, name) __XE_MEDIA(T##2, name##2) __XE_MEDIA(T##4, name##4) __XE_MEDIA(T##8, name##8)
__XE_MEDIAS(uint, _ui) __XE_MEDIAS(ushort, _us) __XE_MEDIA(ushort16, _us16) __XE_MEDIAS(uchar, _uc) __XE_MEDIA(uchar16, _uc16)
#endif

#define __XE_BFLOAT(n) \
    __XE_CALL ushort##n intel_convert_bfloat16##n##_as_ushort##n(float##n); \
    __XE_CALL float##n intel_convert_as_bfloat16##n##_float##n(ushort##n), intel_convert_tfloat32##n##_as_float##n(float##n);
__XE_BFLOAT() __XE_BFLOAT(2) __XE_BFLOAT(3) __XE_BFLOAT(4) __XE_BFLOAT(8) __XE_BFLOAT(16)

// Matrix products, for sub-groups of 8 and of 16. Each comes in 1, 2, 4 and 8 rows.
#define __XE_MAD(name, Sum, A, B) \
    __XE_CALL Sum intel_sub_group_##name(A, B, Sum); \
    __XE_CALL Sum##2 intel_sub_group_##name(A##2, B, Sum##2); \
    __XE_CALL Sum##4 intel_sub_group_##name(A##4, B, Sum##4); \
    __XE_CALL Sum##8 intel_sub_group_##name(A##8, B, Sum##8);
#define __XE_SIGNS(a, b, k, A, B) \
    __XE_MAD(i##a##_i##b##_matrix_mad_k##k, int, A, B) __XE_MAD(i##a##_u##b##_matrix_mad_k##k, int, A, u##B) \
    __XE_MAD(u##a##_i##b##_matrix_mad_k##k, int, u##A, B) __XE_MAD(u##a##_u##b##_matrix_mad_k##k, int, u##A, u##B)
#define __XE_PRECISIONS(A, Half) \
    __XE_SIGNS(8, 8, 32, A, int8) __XE_SIGNS(8, 4, 32, A, int4) __XE_SIGNS(8, 2, 32, A, int2) __XE_SIGNS(4, 8, 32, Half, int8) \
    __XE_SIGNS(4, 4, 64, A, int8) __XE_SIGNS(4, 2, 64, A, int4) __XE_SIGNS(2, 4, 64, Half, int8) __XE_SIGNS(2, 2, 64, Half, int4) \
    __XE_MAD(f16_f16_matrix_mad_k16, float, A, int8) __XE_MAD(bf16_bf16_matrix_mad_k16, float, A, int8)
__XE_PRECISIONS(int, short) __XE_PRECISIONS(short, char) __XE_SIGNS(2, 8, 32, char, int8)
__XE_MAD(f16_f16_matrix_mad_k16, half, short, int8) __XE_MAD(bf16_bf16_matrix_mad_k16, short, short, int8)
__XE_CALL float intel_sub_group_tf32_tf32_matrix_mad_k8(float, float8, float);
__XE_CALL float2 intel_sub_group_tf32_tf32_matrix_mad_k8(float, float8, float2);
__XE_CALL float4 intel_sub_group_tf32_tf32_matrix_mad_k8(float2, float8, float4);
__XE_CALL float8 intel_sub_group_tf32_tf32_matrix_mad_k8(float4, float8, float8);

// Each sub-group of a pair gives half the rows of the first matrix.
#ifdef cl_intel_subgroup_split_matrix_multiply_accumulate
#define __XE_SPLIT(kinds, k, Sum, A, B) \
    __XE_CALL Sum##2 intel_sub_group_##kinds##_split_matrix_mad_k##k(A, B, Sum##2); \
    __XE_CALL Sum##4 intel_sub_group_##kinds##_split_matrix_mad_k##k(A##2, B, Sum##4); \
    __XE_CALL Sum##8 intel_sub_group_##kinds##_split_matrix_mad_k##k(A##4, B, Sum##8);
__XE_SPLIT(i8_i8, 32, int, int, int8) __XE_SPLIT(i8_u8, 32, int, int, uint8)
__XE_SPLIT(u8_i8, 32, int, uint, int8) __XE_SPLIT(u8_u8, 32, int, uint, uint8)
__XE_SPLIT(f16_f16, 16, float, int, int8) __XE_SPLIT(bf16_bf16, 16, float, int, int8)
#endif

// 2D blocks, named by element size, rows, columns and the number of blocks.
#define __XE_2D(name, T) __XE_CALL void intel_sub_group_2d_block_##name(__global void *, int, int, int, int2, __private T *);
#define __XE_PREFETCH(shape) __XE_CALL void intel_sub_group_2d_block_prefetch_##shape(__global void *, int, int, int, int2);
#define __XE_READ(shape, T) __XE_2D(read_##shape, T) __XE_PREFETCH(shape)
#define __XE_READS(rows) \
    __XE_READ(8b_##rows##32x1c, ushort) __XE_READ(8b_##rows##32x2c, ushort) __XE_READ(16b_##rows##16x1c, ushort) \
    __XE_READ(16b_##rows##16x2c, ushort) __XE_READ(32b_##rows##8x1c, uint) __XE_READ(32b_##rows##8x2c, uint) \
    __XE_READ(32b_##rows##16x1c, uint)
#define __XE_WRITES(rows) \
    __XE_2D(write_8b_##rows##16x1c, uchar) __XE_2D(write_8b_##rows##32x1c, ushort) \
    __XE_2D(write_16b_##rows##16x1c, ushort) __XE_2D(write_32b_##rows##16x1c, uint)
__XE_READS(1r) __XE_READS(2r) __XE_READS(4r) __XE_READS(8r) __XE_READS(16r) __XE_READS(32r)
__XE_WRITES(1r) __XE_WRITES(2r) __XE_WRITES(4r) __XE_WRITES(8r)
__XE_READ(8b_8r16x4c, uchar) __XE_READ(8b_16r16x4c, uchar) __XE_READ(8b_32r16x4c, uchar)
__XE_PREFETCH(8b_32r16x1c) __XE_PREFETCH(8b_32r16x2c)
__XE_2D(read_transform_8b_32r16x1c, uint) __XE_2D(read_transform_8b_32r16x2c, uint) __XE_2D(read_transform_8b_32r16x4c, uint)
__XE_2D(read_transform_16b_16r16x1c, uint) __XE_2D(read_transform_16b_16r16x2c, uint)
__XE_2D(read_transform_16b_32r16x1c, uint) __XE_2D(read_transform_16b_32r16x2c, uint)
__XE_2D(read_transpose_32b_16r8x1c, uint) __XE_2D(read_transpose_32b_32r8x1c, uint)

#ifdef cl_intel_subgroup_extended_block_read
#define __XE_EXTENDED(T, name) __attribute__((convergent)) T intel_subgroup_block_read_##name(__global void *, int, int, int, int2);
#define __XE_EXTENDED_ROWS(T, rows) __XE_EXTENDED(T, u8_m##rows##k32v2) __XE_EXTENDED(T, u16_m##rows##k16v2)
__XE_EXTENDED_ROWS(ushort2, 1) __XE_EXTENDED_ROWS(ushort4, 2) __XE_EXTENDED_ROWS(ushort8, 4) __XE_EXTENDED_ROWS(ushort16, 8)
__XE_EXTENDED(uint8, transform_u8_k32) __XE_EXTENDED(uint8, transform_u16_k16)
__XE_EXTENDED(uint8, transpose_u32_k8) __XE_EXTENDED(ulong4, transpose_u64_k4)
#endif
