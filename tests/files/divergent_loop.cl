// platforms: bmg
// The counter stays in a scalar register, and each lane keeps the value that it left with.
kernel void find(global int *out, global const int *keys)
{
    int wanted = get_local_id(0), k = 0;
    while (keys[k] != wanted)
        k++;
    out[wanted] = k;
}
