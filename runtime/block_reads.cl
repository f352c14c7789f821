// `cl_intel_subgroup_extended_block_read`: older names for some 2D block reads, which return their data.

#include "runtime.h"

#define MATRIX global void *base, int width, int height, int pitch

#define READ(name, shape, T, n) \
    BUILTIN void intel_sub_group_2d_block_read_##shape(MATRIX, int2, private T *); \
    BUILTIN T##n intel_subgroup_block_read_##name(MATRIX, int2 corner) { \
        T##n data; \
        intel_sub_group_2d_block_read_##shape(base, width, height, pitch, corner, (private T *)&data); \
        return data; \
    }
#define ROWS(rows, n) READ(u8_m##rows##k32v2, 8b_##rows##r32x2c, ushort, n) READ(u16_m##rows##k16v2, 16b_##rows##r16x2c, ushort, n)
ROWS(1, 2) ROWS(2, 4) ROWS(4, 8) ROWS(8, 16)
READ(transform_u8_k32, transform_8b_32r16x1c, uint, 8)
READ(transform_u16_k16, transform_16b_16r16x1c, uint, 8)
READ(transpose_u32_k8, transpose_32b_16r8x1c, uint, 8)

BUILTIN void intel_sub_group_2d_block_read_transpose_64b_8r4x1c(MATRIX, int2, private ulong *);

// The hardware transposes eight rows of these at a time, and gives two columns to each sixteen lanes.
BUILTIN ulong4 intel_subgroup_block_read_transpose_u64_k4(MATRIX, int2 corner) {
    ulong2 upper, lower;
    intel_sub_group_2d_block_read_transpose_64b_8r4x1c(base, width, height, pitch, corner, (private ulong *)&upper);
    intel_sub_group_2d_block_read_transpose_64b_8r4x1c(base, width, height, pitch, corner + (int2)(0, 8), (private ulong *)&lower);
    bool is_upper = get_sub_group_local_id() < 8;
    ulong2 own = is_upper ? upper : lower, given = is_upper ? lower : upper;
    ulong2 taken = (ulong2)(sub_group_shuffle_xor(given.x, 8), sub_group_shuffle_xor(given.y, 8));
    return is_upper ? (ulong4)(own.x, taken.x, own.y, taken.y) : (ulong4)(taken.x, own.x, taken.y, own.y);
}
