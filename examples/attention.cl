// softmax(Q * K^T * scale) * V for one head of 64 dimensions, without storing the scores: each step of 16 keys rescales
// the sums so far by how much the largest score has grown.
// Each sub-group makes 8 rows of the output. Launch 16 by queries / 8 work-items, in groups of 16 by 1.

#pragma OPENCL EXTENSION cl_khr_fp16 : enable

#define HEAD 64
#define ROW (2 * HEAD)
#define EACH_ROW(F, v) (float8)(F(v.s0), F(v.s1), F(v.s2), F(v.s3), F(v.s4), F(v.s5), F(v.s6), F(v.s7))

__attribute__((intel_reqd_sub_group_size(16)))
kernel void attention(global half *q, global half *k, global half *v, global float *out, int queries, int keys, float scale) {
    int row = get_group_id(1) * 8;
    short8 query[HEAD / 16];
    float8 sums[HEAD / 16] = {0}, largest = -INFINITY, total = 0;
    for (int part = 0; part < HEAD / 16; part++)
        intel_sub_group_2d_block_read_16b_8r16x1c(q, ROW, queries, ROW, (int2)(16 * part, row), (private ushort *)&query[part]);

    for (int key = 0; key < keys; key += 16) {
        // A lane holds one key's score for each of the 8 queries.
        float8 scores = 0;
        int8 block;
        for (int part = 0; part < HEAD / 16; part++) {
            intel_sub_group_2d_block_read_transpose_32b_16r8x1c(k, ROW, keys, ROW, (int2)(8 * part, key), (private uint *)&block);
            scores = intel_sub_group_f16_f16_matrix_mad_k16(query[part], block, scores);
        }
        scores = key + get_sub_group_local_id() < keys ? scores * scale : -INFINITY;

        float8 grown = fmax(largest, EACH_ROW(sub_group_reduce_max, scores));
        float8 weights = native_exp(scores - grown), shrink = native_exp(largest - grown);
        largest = grown;
        total = total * shrink + weights;
        for (int part = 0; part < HEAD / 16; part++) {
            intel_sub_group_2d_block_read_transform_16b_16r16x1c(v, ROW, keys, ROW, (int2)(16 * part, key), (private uint *)&block);
            sums[part] = intel_sub_group_f16_f16_matrix_mad_k16(as_short8(convert_half8(weights)), block, sums[part] * shrink);
        }
    }

    total = EACH_ROW(sub_group_reduce_add, total);
    for (int part = 0; part < HEAD / 16; part++) {
        float8 rows = sums[part] / total;
        intel_sub_group_2d_block_write_32b_8r16x1c(out, 2 * ROW, queries, 2 * ROW, (int2)(16 * part, row), (private uint *)&rows);
    }
}
