// What makes Intel's compiler use its rarer instructions.
kernel void integers(global uint *x, global ulong *y) {
    size_t i = get_global_id(0);
    uint a = x[i], b = x[i + 1], c = x[i + 2];
    x[i] = rotate(a, b) + clz(c) + ctz(a) + popcount(b) + mul_hi(a, c) + bitselect(a, b, c) + a / b + (int)b % (int)c + hadd(a, c);
    y[i] = y[i] / y[i + 1] + 0x123456789abcdef0 + sub_group_reduce_add(a) + intel_sub_group_shuffle(b, c);
}

kernel void floats(global float *x) {
    size_t i = get_global_id(0);
    float a = x[i], b = x[i + 1];
    x[i] = native_sin(a) + native_cos(b) + exp2(a) + native_log2(b) + rsqrt(a) + floor(a) * ceil(b) + rint(a) / trunc(b);
    for (int n = 0; n < a; n++) {
        if (x[n] > b) break;
        if (x[n] < 0) continue;
        x[n] = clamp(fabs(a) * 1e-20f - n, 0.0f, 1.0f);
    }
}

#ifdef cl_khr_fp64
kernel void doubles(global double *x) { x[get_global_id(0)] = sqrt(x[get_global_id(0)]) / x[1] + 0.1; }
#endif
