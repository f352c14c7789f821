// Each kernel reads `in`, which holds 0, 1, 2 and so on, and writes `out`. Both have one word for each work-item.
#pragma OPENCL FP_CONTRACT OFF

kernel void stencil(global const uint *in, global uint *out)
{
    int x = get_global_id(0), y = get_global_id(1), side = get_global_size(0);
    uint sum = 0;
    for (int dy = -2; dy <= 2; dy++)
        for (int dx = -2; dx <= 2; dx++)
            sum += in[clamp(y + dy, 0, side - 1) * side + clamp(x + dx, 0, side - 1)] * (dx + 3);
    out[y * side + x] = sum;
}

kernel void mandelbrot(global const uint *in, global uint *out)
{
    int side = get_global_size(0), index = get_global_id(1) * side + get_global_id(0);
    float real = get_global_id(0) * (3.0f / 256) - 2, imaginary = get_global_id(1) * (3.0f / 256) - 1.5f, x = 0, y = 0;
    uint trips = 0;
    for (; trips < 64 && x * x + y * y < 4; trips++) {
        float next = x * x - y * y + real;
        y = 2 * x * y + imaginary;
        x = next;
    }
    out[index] = trips + in[index];
}

kernel void tiled_product(global const uint *in, global uint *out)
{
    local float left[16][16], right[16][16];
    int x = get_global_id(0), y = get_global_id(1), u = get_local_id(0), v = get_local_id(1), side = get_global_size(0);
    float sum = 0;
    for (int tile = 0; tile < side; tile += 16) {
        left[v][u] = in[y * side + tile + u] % 7;
        right[v][u] = in[(tile + v) * side + x] % 5;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < 16; k++)
            sum += left[v][k] * right[k][u];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[y * side + x] = sum;
}

kernel void hash64(global const uint *in, global uint *out)
{
    int index = get_global_id(1) * get_global_size(0) + get_global_id(0);
    ulong state = in[index];
    for (int round = 0; round < 24; round++)
        state = (state ^ state >> 29) * 0xbf58476d1ce4e5b9 + round;
    out[index] = state >> 32;
}

kernel void histogram(global const uint *in, global uint *out)
{
    uint state = in[get_global_id(1) * get_global_size(0) + get_global_id(0)];
    for (int round = 0; round < 16; round++) {
        state = state * 1664525 + 1013904223;
        atomic_inc(out + (state >> 22));
    }
}
