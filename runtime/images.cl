// Image reads, writes and queries. The resolver passes an image or a sampler as a pointer to a struct of its name.

#include "runtime.h"

// IGC's address spaces for resources.
#define SURFACE __attribute__((address_space(393468)))
#define SAMPLER __attribute__((address_space(655612)))

typedef SURFACE void *surface;
typedef SAMPLER struct ocl_sampler *sampler;

#define READS __attribute__((overloadable, pure))
READS float4 __genisa_sampleLptr(float lod, float u, float v, float r, float layer, surface paired, surface image, sampler,
                                 int offset_u, int offset_v, int offset_r);
READS float4 __genisa_sampleDptr(float u, float du_dx, float du_dy, float v, float dv_dx, float dv_dy, float r, float dr_dx,
                                 float dr_dy, float layer, float least_lod, surface paired, surface image, sampler,
                                 int offset_u, int offset_v, int offset_r);
READS float4 __genisa_ldptr(int u, int v, int lod, int r, surface paired, surface image, int offset_u, int offset_v, int offset_r);
READS float4 __genisa_typedread(surface, int u, int v, int r, int lod);
BUILTIN void __genisa_typedwrite(surface, int u, int v, int r, int lod, float, float, float, float);
PURE int __xegen_property__sampler_snap_wa(sampler);

HELPER int3 padded(int at) { return (int3)(at, 0, 0); }
HELPER int3 padded(int2 at) { return (int3)(at, 0); }
HELPER int3 padded(int4 at) { return at.xyz; }
HELPER float3 padded(float at) { return (float3)(at, 0, 0); }
HELPER float3 padded(float2 at) { return (float3)(at, 0); }
HELPER float3 padded(float4 at) { return at.xyz; }

HELPER float4 sample(surface image, sampler with, float3 at, float lod) {
    return __genisa_sampleLptr(lod, at.x, at.y, at.z, 0, 0, image, with, 0, 0, 0);
}

HELPER float4 sample(surface image, sampler with, float3 at, float3 dx, float3 dy) {
    return __genisa_sampleDptr(at.x, dx.x, dy.x, at.y, dx.y, dy.y, at.z, dx.z, dy.z, 0, 0, 0, image, with, 0, 0, 0);
}

// With nearest filtering, the hardware takes a coordinate just below zero for texel 0 and not for the border.
HELPER float3 snapped(sampler with, float3 at) {
    bool snaps = __xegen_property__sampler_snap_wa(with);
    return (float3)(snaps && at.x < 0 ? -1 : at.x, snaps && at.y < 0 ? -1 : at.y, snaps && at.z < 0 ? -1 : at.z);
}

HELPER float4 load(surface image, int3 at) { return __genisa_ldptr(at.x, at.y, 0, at.z, 0, image, 0, 0, 0); }
HELPER float4 load_typed(surface image, int3 at) { return __genisa_typedread(image, at.x, at.y, at.z, 0); }

HELPER void store(surface image, int3 at, int lod, float4 texel) {
    __genisa_typedwrite(image, at.x, at.y, at.z, lod, texel.x, texel.y, texel.z, texel.w);
}

#define IMAGE(kind, access) SURFACE struct ocl_##kind##_##access *

// `from` turns the hardware's four words into a `Texel`, and `to` turns one back.
#define TEXEL_ACCESS(kind, Int, Float, Slope, suffix, Texel, from, to) \
    BUILTIN Texel read_image##suffix(IMAGE(kind, ro) image, sampler with, Float at, Slope dx, Slope dy) { \
        return from(sample(image, with, padded(at), padded(dx), padded(dy))); \
    } \
    BUILTIN Texel read_image##suffix(IMAGE(kind, ro) image, sampler with, Int at) { \
        return from(sample(image, with, convert_float3(padded(at)), 0)); \
    } \
    BUILTIN Texel read_image##suffix(IMAGE(kind, ro) image, sampler with, Float at) { \
        return from(sample(image, with, snapped(with, padded(at)), 0)); \
    } \
    BUILTIN Texel read_image##suffix(IMAGE(kind, ro) image, sampler with, Float at, float lod) { \
        return from(sample(image, with, padded(at), lod)); \
    } \
    BUILTIN Texel read_image##suffix(IMAGE(kind, ro) image, Int at) { return from(load(image, padded(at))); } \
    BUILTIN Texel read_image##suffix(IMAGE(kind, rw) image, Int at) { return from(load_typed(image, padded(at))); } \
    BUILTIN void write_image##suffix(IMAGE(kind, wo) image, Int at, Texel texel) { store(image, padded(at), 0, to(texel)); } \
    BUILTIN void write_image##suffix(IMAGE(kind, wo) image, Int at, int lod, Texel texel) { \
        store(image, padded(at), lod, to(texel)); \
    }

#define DECLARE(kind) struct ocl_##kind##_ro; struct ocl_##kind##_wo; struct ocl_##kind##_rw;

#define COLOUR(kind, Int, Float, Slope) \
    DECLARE(kind) \
    TEXEL_ACCESS(kind, Int, Float, Slope, f, float4, as_float4, as_float4) \
    TEXEL_ACCESS(kind, Int, Float, Slope, i, int4, as_int4, as_float4) \
    TEXEL_ACCESS(kind, Int, Float, Slope, ui, uint4, as_uint4, as_float4) \
    TEXEL_ACCESS(kind, Int, Float, Slope, h, half4, convert_half4, convert_float4)

HELPER float first(float4 words) { return words.x; }
HELPER float4 repeated(float depth) { return depth; }
#define DEPTH(kind, Int, Float, Slope) DECLARE(kind) TEXEL_ACCESS(kind, Int, Float, Slope, f, float, first, repeated)

COLOUR(image1d, int, float, float)
COLOUR(image1d_buffer, int, float, float)
COLOUR(image1d_array, int2, float2, float)
COLOUR(image2d, int2, float2, float2)
COLOUR(image2d_array, int4, float4, float2)
COLOUR(image3d, int4, float4, float4)
DEPTH(image2d_depth, int2, float2, float2)
DEPTH(image2d_array_depth, int4, float4, float2)
