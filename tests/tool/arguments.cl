// Kernels with each kind of argument, attribute and need that ze_info describes.

typedef struct { short a; float b; } Pair;
constant int primes[] = {2, 3, 5, 7};
global int counter = 4;

kernel void values(global float *restrict out, const global uchar *in, constant int *table, char c, ulong l, float3 v, Pair pair) {
    size_t i = get_global_id(0) + get_global_size(1) * get_num_groups(2) + get_work_dim();
    out[i] = in[i] + table[i] + c + l + v.x + v.y + v.z + pair.a + pair.b + primes[i & 3];
}

__attribute__((reqd_work_group_size(16, 4, 1), intel_reqd_sub_group_size(16)))
kernel void shares(volatile global int *out, local int4 *part) {
    local int own[64];
    size_t i = get_local_id(0) + 16 * get_local_id(1);
    part[i] = own[i] = out[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(out, part[i ^ 1].y + own[i ^ 2] + counter++);
}

kernel void images(read_only image2d_t flat, read_only image3d_t deep, write_only image2d_array_t out, sampler_t how) {
    const sampler_t fixed = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_REPEAT | CLK_FILTER_LINEAR;
    int4 at = (int4)(get_global_id(0), get_global_id(1), get_image_width(flat), 0);
    write_imagef(out, at, read_imagef(flat, how, convert_float2(at.xy)) + read_imagef(deep, fixed, convert_float4(at)));
}

__attribute__((vec_type_hint(uint4), work_group_size_hint(8, 2, 1)))
kernel void prints(global int *p) { printf("%d %s\n", p[get_global_id(0)], "items"); }
