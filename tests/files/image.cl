// platforms: bmg tgllp
kernel void green(read_only image2d_t in, write_only image2d_t out, sampler_t sampler)
{
    int2 at = (int2)(get_local_id(0), get_local_id(1));
    write_imagef(out, at, read_imagef(in, sampler, convert_float2(at)).yyyy);
}
