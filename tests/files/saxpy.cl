// platforms: bmg dg2 tgllp
kernel void saxpy(global float *y, global const float *x, float a)
{
    int i = get_global_id(0);
    y[i] = clamp(a * x[i] - fabs(y[i]), 0.0f, 1.0f);
}
