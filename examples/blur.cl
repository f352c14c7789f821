// A 3 by 3 binomial blur. Texels past an edge repeat it.

constant sampler_t clamped = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;

kernel void blur(read_only image2d_t in, write_only image2d_t out) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    float4 sum = 0;
    for (int y = -1; y <= 1; y++)
        for (int x = -1; x <= 1; x++) sum += read_imagef(in, clamped, at + (int2)(x, y)) * (2 - x * x) * (2 - y * y);
    write_imagef(out, at, sum / 16);
}
