/*!
[config]
name: Images read at the same coordinates, which then lie side by side
kernel_name: k
need_image_support: true
dimensions: 2
global_size: 3 2 0
local_size: 3 2 0

[test]
arg_in: 0 image float 1 2 3 4 5 6 image_type 2d image_width 3 image_height 2 image_channel_order R image_channel_data_type FLOAT
arg_in: 1 image float 10 20 30 40 50 60 image_type 2d image_width 3 image_height 2 image_channel_order R image_channel_data_type FLOAT
arg_out: 2 buffer float[6] 111 422 433 244 555 566
!*/

kernel void k(read_only image2d_t a, read_only image2d_t b, global float *out) {
    const sampler_t nearest = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    float sum = read_imagef(a, nearest, at).x + read_imagef(b, nearest, at).x;
    out[3 * at.y + at.x] = sum + 100 * read_imagef(a, nearest, at.yx).x;
}
