// C = A * B for row-major matrices of signed bytes, summed in ints on the systolic array.
// Each sub-group makes 8 rows and 16 columns of C. Launch n by m / 8 work-items, in groups of 16 by 1.
// A row of each matrix must be a multiple of 16 bytes, and at least 64.

__attribute__((intel_reqd_sub_group_size(16)))
kernel void gemm_int8(global char *a, global char *b, global int *c, int m, int n, int k) {
    int2 corner = (int2)(get_group_id(0) * 16, get_group_id(1) * 8);
    int8 sum = 0;
    for (int depth = 0; depth < k; depth += 32) {
        short8 left;
        int8 right;
        intel_sub_group_2d_block_read_8b_8r32x1c(a, k, m, k, (int2)(depth, corner.y), (private ushort *)&left);
        intel_sub_group_2d_block_read_transform_8b_32r16x1c(b, n, k, n, (int2)(corner.x, depth), (private uint *)&right);
        sum = intel_sub_group_i8_i8_matrix_mad_k32(left, right, sum);
    }
    intel_sub_group_2d_block_write_32b_8r16x1c(c, 4 * n, m, 4 * n, corner, (private uint *)&sum);
}
