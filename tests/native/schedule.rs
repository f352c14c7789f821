//! Kernels that are as quick as with Intel's finalizer only if xegen's spends its registers and its flags well.

use std::fs;

use serde_json::Value;

use crate::pressure::{each, reported};
use crate::simulate::folder_with;
use crate::{ROOT, said, xegen};

/// The cycles of xegen's code over those of Intel's.
fn cycles(source: &str, launch: &str) -> f64 {
    let folder = folder_with(source);
    let [ours, theirs] = ["xegen", "intel"].map(|finalizer| {
        let line = format!("run k.cl --native -w --finalizer {finalizer} --counts counts.json {launch}");
        assert_eq!(said(folder.path(), &line), (0, String::new()));
        serde_json::from_slice::<Value>(&fs::read(folder.path().join("counts.json")).unwrap()).unwrap()["cycles"].take()
    });
    ours.as_f64().unwrap() / theirs.as_f64().unwrap()
}

fn listing(source: &str, options: &str) -> String {
    xegen(folder_with(source).path(), &format!("compile k.cl --finalizer xegen --emit asm {options}")).1
}

#[test]
fn what_fills_a_wait_leaves_room_for_the_next_loads() {
    let source = fs::read_to_string(format!("{ROOT}/examples/blur.cl")).unwrap();
    let launch = "-p dg2 --simd 32 --global 32,1 --arg in=zeros:float4:32x32 --arg out=zeros:float4:32x32";
    let ratio = cycles(&source, launch);
    assert!(ratio < 1.1, "{ratio}");
}

#[test]
fn the_loads_of_spilled_values_start_early() {
    let source = format!(
        "kernel void k(global float *p, int n) {{ p += get_global_id(0); {}
            for (int y = 0; y < n; y++) {{ float x = p[y]; {} }} {} }}",
        each(40, |at| format!("float v{at} = p[32 * {at}];")),
        each(40, |at| format!("v{at} = v{at} * x + v{at} * v{at} + v{};", (at + 7) % 40)),
        each(40, |at| format!("p[32 * {at}] = v{at};"))
    );
    let ratio = cycles(&source, "-p tgllp --simd 32 --global 32 --arg p=zeros:float:4096 --arg n=8");
    assert!(ratio < 1.3, "{ratio}");
}

/// `dg2` has two flags for 32 lanes.
#[test]
fn a_comparison_moves_to_its_use_where_flags_are_short() {
    let source = "kernel void k(global float4 *p) { float4 x = p[get_global_id(0)];
        p[get_global_id(0)] = select(x * 3, x * x, x > 0.25f); }";
    let listing = listing(source, "-p dg2 --simd 32");
    let moves_flag = |line: &&str| line.contains("mov (1|") && (line.contains(" f0.") || line.contains(" f1."));
    assert!(listing.contains("sel") && listing.lines().filter(moves_flag).count() == 0, "{listing}");
}

#[test]
fn a_small_file_is_left_where_loads_lack_room_in_it() {
    let registers = |taps: usize| {
        let source = format!(
            "kernel void k(global float4 *out, global const float4 *in, int n) {{
                float4 sum = 0, squares = 0; in += get_global_id(0);
                for (int y = 0; y < n; y++, in += n) {{
                    _Pragma(\"unroll\") for (int x = 0; x < {taps}; x++) sum += in[64 * x], squares += sum * sum;
                }}
                out[get_global_id(0)] = sum + squares; }}"
        );
        reported(folder_with(&source).path(), "k.cl -p ptl --simd 32")["grf"].as_u64().unwrap()
    };
    assert_eq!([1, 9].map(registers), [96, 128]);
}

/// The lanes that skip the read keep their value in the register that it answers in.
#[test]
fn a_sampler_answers_in_place_for_some_lanes() {
    let source = "kernel void k(global float *out, read_only image2d_t image) {
        float x = (uint)get_global_id(0) + 1;
        if ((uint)get_global_id(0) % 3 == 1) x = read_imagef(image, CLK_FILTER_NEAREST, (float2)(x / 2, 0)).x;
        out[get_global_id(0)] = x; }";
    let folder = folder_with(source);
    npyz::to_file_1d(folder.path().join("out.npy"), [0f32; 16]).unwrap();
    for platform in ["tgllp", "dg2", "ptl"] {
        let launch = "--global 16 --arg out=out.npy --arg image=zeros:float4:32x32 --save out=out.npy";
        assert_eq!(said(folder.path(), &format!("run k.cl -p {platform} --native --finalizer xegen {launch}")).0, 0);
        let out = npyz::NpyFile::new(fs::File::open(folder.path().join("out.npy")).unwrap()).unwrap();
        let expected = Vec::from_iter((1..=16u8).map(|x| if x % 3 == 2 { 0.0 } else { f32::from(x) }));
        assert_eq!(out.into_vec::<f32>().unwrap(), expected, "{platform}");
        let listing = listing(source, &format!("-p {platform} --simd 16"));
        let after = listing.lines().skip_while(|it| !it.contains("send.smpl")).nth(1).unwrap();
        assert!(!after.contains("mov"), "{listing}");
    }
}

/// A lowering zeroes eight dwords of what it is given as one, and then writes the fourth.
#[test]
fn a_samplers_header_is_zeroed_before_it_is_filled() {
    let folder = folder_with(
        "kernel void k(global int4 *out, read_only image2d_t image, sampler_t sampler, float2 at, int2 to) {
            out[get_global_id(0) % 2] = read_imagei(image, sampler, to) + read_imagei(image, sampler, at); }",
    );
    for platform in ["dg2", "mtl"] {
        let options =
            format!("-p {platform} --compiler igc --native --finalizer xegen --register-limit 40 --global 32");
        let arguments =
            "--arg out=zeros:int4:2 --arg image=zeros:int4:4x4 --arg sampler=nearest --arg at=1,1 --arg to=1,1";
        assert_eq!(said(folder.path(), &format!("run k.cl {options} {arguments}")), (0, String::new()));
    }
}
