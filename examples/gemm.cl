// C = A * B for row-major matrices of halves, summed in floats on the systolic array.
// Each sub-group makes 32 rows and 32 columns of C. Launch n / 32 * 16 by m / 32 work-items, in groups of 16 by 1.
// The block messages read zeros outside a matrix and drop writes there, so the sizes need only keep rows a multiple of
// 16 bytes and at least 64.

__attribute__((intel_reqd_sub_group_size(16)))
kernel void gemm(global half *a, global half *b, global float *c, int m, int n, int k) {
    int column = get_group_id(0) * 32, row = get_group_id(1) * 32;
    float8 sums[4][2] = {0};
    for (int depth = 0; depth < k; depth += 16) {
        short8 left[4];
        int8 right[2];
        intel_sub_group_2d_block_read_16b_32r16x1c(a, 2 * k, m, 2 * k, (int2)(depth, row), (private ushort *)left);
        intel_sub_group_2d_block_read_transform_16b_16r16x2c(b, 2 * n, k, 2 * n, (int2)(column, depth), (private uint *)right);
        intel_sub_group_2d_block_prefetch_16b_32r16x1c(a, 2 * k, m, 2 * k, (int2)(depth + 32, row));
        #pragma unroll
        for (int tile = 0; tile < 8; tile++)
            sums[tile % 4][tile / 4] = intel_sub_group_f16_f16_matrix_mad_k16(left[tile % 4], right[tile / 4], sums[tile % 4][tile / 4]);
    }
    #pragma unroll
    for (int tile = 0; tile < 8; tile++) {
        int2 corner = (int2)(column + tile / 4 * 16, row + tile % 4 * 8);
        intel_sub_group_2d_block_write_32b_8r16x1c(c, 4 * n, m, 4 * n, corner, (private uint *)&sums[tile % 4][tile / 4]);
    }
}
