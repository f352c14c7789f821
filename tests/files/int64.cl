// platforms: bmg dg2
kernel void sum(global long *out, long a, int b)
{
    *out = a + (long)b * b;
}
