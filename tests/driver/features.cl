// A kernel for each thing that the driver must load, link or set up. One program holds them all.

#pragma OPENCL EXTENSION __cl_clang_function_pointers : enable

constant int primes[] = {2, 3, 5, 7};
constant int *constant views[] = {primes, primes + 2};
global int counter = 4, *global where = &counter;
global long only_for_the_host[3];

__attribute__((vec_type_hint(float4), work_group_size_hint(8, 2, 1)))
kernel void buffers(float a, global const float *x, global float *y, local float *part) {
    size_t i = get_global_id(0);
    part[get_local_id(0)] = x[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    y[i] += a * part[0];
}

#ifdef HAS_IMAGES
kernel void images(read_only image2d_t from, sampler_t how, write_only image2d_t to) {
    const sampler_t fixed = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_REPEAT | CLK_FILTER_LINEAR;
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imagef(to, at, read_imagef(from, how, at) + read_imagef(from, fixed, convert_float2(at) / get_image_width(from)));
}
#endif

int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
int negate(int n) { return -n; }

kernel void calls(global int *p) {
    int own[300];
    own[p[1]] = p[3];
    int (*volatile chosen)(int) = *p ? fibonacci : negate;
    p[get_global_id(0)] = chosen(own[p[2]]);
}

kernel void prints(global int *p) {
    assert(*p > 0);
    printf("%d %s\n", *p, "items");
}

kernel void data(global int *p) { p[get_global_id(0)] = views[*p][1] + ++*where; }

#define EIGHT(F, n) F(n##0) F(n##1) F(n##2) F(n##3) F(n##4) F(n##5) F(n##6) F(n##7)
#define LOAD(n) float8 v##n = x[i + n];
#define STORE(n) x[i + 2 * n] = v##n;
#define CROWD size_t i = get_global_id(0) * 64; EIGHT(LOAD, 1) EIGHT(LOAD, 2) EIGHT(STORE, 2) EIGHT(STORE, 1)

__attribute__((intel_reqd_sub_group_size(32))) kernel void spills(volatile global float8 *x) { CROWD }

// It would like more registers than so large a group allows.
__attribute__((reqd_work_group_size(LARGEST, 1, 1))) kernel void crowded(volatile global float8 *x) { CROWD }

kernel void takes_nothing(void) {}
