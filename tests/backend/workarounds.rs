//! The simulator has none of the hardware's faults, so these read the code and what goes with it.

use crate::support::{xegen_in, xegen_on};

const GATHER: &str = "kernel void k(global int *p) { p[0] = p[get_global_id(0)]; }";
const RECURSION: &str = "int f(int n) { return n < 2 ? n : f(n - 1) * f(n - 2) + 1; }
    kernel void k(global int *p) { p[get_global_id(0)] = f(*p); }";

#[test]
fn a_message_is_repeated_for_each_upper_half_of_its_addresses() {
    let loops = |options: &str| {
        let visa = xegen_on("k.cl", GATHER, &format!("compile k.cl --simd 16 -p {options}")).succeeded();
        visa.matches("goto").count()
    };
    assert_eq!([loops("tgllp"), loops("tgllp -cl-intel-disable-a64WA"), loops("dg2")], [2, 0, 0]);
}

#[test]
fn the_finalizer_is_told_of_each_platforms_workarounds() {
    let all =
        ["-noMaskWA", "-waClearHDCWrite", "-LSCFenceWA", "-noSendSrcDstOverlap", "-samplerHeaderWA", "-fusedCallWA"];
    for (platform, wanted) in [
        ("tgllp", &["-noMaskWA", "-waClearHDCWrite", "-fusedCallWA"][..]),
        ("dg2", &["-LSCFenceWA", "-fusedCallWA"]),
        ("mtl", &["-noSendSrcDstOverlap", "-fusedCallWA"]),
        ("pvc", &["-noSendSrcDstOverlap"]),
        ("ptl", &["-samplerHeaderWA"]),
    ] {
        let visa = xegen_on("k.cl", RECURSION, &format!("compile k.cl -p {platform}")).succeeded();
        xegen_on("k.visaasm", &visa, &format!("finalize k.visaasm --finalizer intel -p {platform}")).succeeded();
        let options = visa.lines().find(|line| line.starts_with("//Build option")).unwrap();
        assert_eq!(all.into_iter().filter(|option| options.contains(option)).collect::<Vec<_>>(), wanted, "{platform}");
    }
}

#[test]
fn fused_threads_nest_no_calls_at_simd32() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("k.cl"), RECURSION).unwrap();
    let facts = |options: &str| {
        xegen_in(folder.path(), &format!("compile k.cl --finalizer intel --emit zebin -o k.bin -p {options}"))
            .succeeded();
        let binary = String::from_utf8_lossy(&std::fs::read(folder.path().join("k.bin")).unwrap()).into_owned();
        (binary.contains("simd_size: 32"), binary.contains("require_disable_eufusion: true"))
    };
    assert_eq!(
        [facts("dg2"), facts("dg2 --simd 32"), facts("mtl --simd 32")],
        [(false, false), (true, true), (true, false)]
    );
}

#[test]
fn a_texture_that_may_be_a_cube_map_gets_all_its_coordinates() {
    let parameters = |source: &str, platform: &str| {
        let visa = xegen_on("k.cl", source, &format!("compile k.cl --simd 16 -p {platform}")).succeeded();
        xegen_on("k.visaasm", &visa, &format!("finalize k.visaasm --finalizer intel -p {platform}")).succeeded();
        let message = visa.lines().find(|line| line.trim_start().starts_with("sample_")).unwrap();
        message.split_once("%null").unwrap().1.split_whitespace().filter(|word| word.starts_with('V')).count()
    };
    let by_handle = |lod: &str| {
        format!(
            "typedef global void *handle;
            __attribute__((overloadable)) float4 __genisa_sampleLptr(float, float, float, float, float, handle, handle, handle, int, int, int);
            kernel void k(global float4 *p, ulong image, ulong sampler) {{
                p += get_global_id(0);
                *p = __genisa_sampleLptr({lod}, p->x, 0, 0, 0, 0, (handle)image, (handle)sampler, 0, 0, 0);
            }}"
        )
    };
    let opencl = "kernel void k(global float4 *p, read_only image2d_t image, sampler_t sampler) {
        p += get_global_id(0); *p = read_imagef(image, sampler, p->xy);
    }";
    let counts = |platform| [&by_handle("0"), &by_handle("p->y"), opencl].map(|source| parameters(source, platform));
    assert_eq!([counts("dg2"), counts("mtl")], [[3, 4, 2], [1, 2, 2]]);
}
