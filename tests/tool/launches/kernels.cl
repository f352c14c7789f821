// Kernels that read each kind of value that the driver sets up. The test finds a payload by its `marker`.

#define SUM(v) (v.s0 + v.s1 + v.s2 + v.s3 + v.s4 + v.s5 + v.s6 + v.s7)
#define SIZES(d) (get_global_id(d) + get_local_size(d) * get_num_groups(d) + get_global_size(d) * get_enqueued_local_size(d))

kernel void values(ulong8 marker, global int *out, global int *unread, char c, local char *bytes, local int4 *quads, long spare) {
    local short own[21];
    volatile int large[300];
    int i = get_local_linear_id();
    own[i] = bytes[i] = quads[i].x = large[out[0]] = c;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = own[i ^ 1] + bytes[i ^ 2] + quads[i ^ 3].x + large[out[1]] + SUM(marker) + SIZES(0) + SIZES(1) + SIZES(2) + get_work_dim();
}

kernel void row(ulong8 marker, global int *out) { out[get_local_id(0)] = SUM(marker); }

kernel void plane(ulong8 marker, global int *out) { out[get_local_id(0) + 64 * get_local_id(1)] = SUM(marker); }

#ifdef HAS_IMAGES
// With fewer than three ids, as IGC gives such a kernel on bmg, the driver writes its tiles past the end of its heap.
#define PICTURES(lanes) \
    __attribute__((intel_reqd_sub_group_size(lanes))) \
    kernel void pictures##lanes(ulong8 marker, read_only image2d_t from, write_only image2d_t to, sampler_t how) { \
        int2 at = (int2)(get_local_id(0), get_local_id(1) + get_local_id(2)); \
        int facts = get_image_width(from) + get_image_channel_order(to) + get_image_channel_data_type(to); \
        write_imagef(to, at, read_imagef(from, how, at) + SUM(marker) + facts); \
    }
PICTURES(16) PICTURES(32)
#ifdef HAS_SIMD8
PICTURES(8)
#endif
#endif
