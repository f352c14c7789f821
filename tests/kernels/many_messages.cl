// Makes a compiler use as many kinds of message as the platform has.

kernel void memory(global uint *words, global ulong *longs, global uchar *bytes, local uint *shared) {
    size_t i = get_global_id(0);
    uint v = intel_sub_group_block_read(words) + sub_group_scan_inclusive_add(words[i]);
    shared[i] = intel_sub_group_shuffle(v, words[1]);
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    intel_sub_group_block_write4(words, (uint4)(atomic_inc(shared)));
    atomic_cmpxchg(words, v, 3);
    longs[i] = longs[i + 1] * longs[2] + v;
    bytes[i] = rotate(bytes[i], bytes[i + 1]);
}

#ifdef __IMAGE_SUPPORT__
kernel void images(read_only image2d_t in, write_only image2d_t out, sampler_t sampler, global float4 *texels) {
    int i = get_global_id(0);
    intel_sub_group_block_write2(out, (int2)(4, i), intel_sub_group_block_read2(in, (int2)(8, 0)));
    write_imagef(out, (int2)(i, get_image_width(in)), read_imagef(in, sampler, texels[i].xy) + read_imagef(in, (int2)(i)));
}
#endif

#ifdef cl_intel_subgroup_2d_block_io
__attribute__((intel_reqd_sub_group_size(16))) kernel void matrices(global ushort *m, global float8 *sums, int size) {
    ushort a[8];
    uint b[8];
    intel_sub_group_2d_block_read_16b_8r16x1c(m, size, size, size, (int2)(size, 2), a);
    intel_sub_group_2d_block_read_transform_16b_16r16x1c(m, size, size, size, (int2)(0, size), b);
    size_t i = get_global_id(0);
    sums[i] = intel_sub_group_bf16_bf16_matrix_mad_k16(as_short8(vload8(0, a)), as_int8(vload8(0, b)), sums[i]);
    intel_sub_group_2d_block_write_32b_8r16x1c(m, size, size, size, (int2)(0), b);
}
#endif
