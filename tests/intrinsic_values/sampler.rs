//! Gathers, comparisons, offsets for each lane and sparse feedback.

use crate::launch::Launch;

const SIZE: i32 = 8;
const LAYERS: i32 = 3;

/// The red channel, with the edges repeated. Green is 1000 more.
fn texel(x: i32, y: i32, layer: i32) -> f32 {
    ((x.clamp(0, SIZE - 1) * 37 + y.clamp(0, SIZE - 1) * 11 + layer * 5) % 23) as f32
}

/// Lower left, lower right, upper right, upper left.
fn square(x: i32, y: i32, layer: i32) -> [f32; 4] {
    [(0, 1), (1, 1), (1, 0), (0, 0)].map(|(dx, dy)| texel(x + dx, y + dy, layer))
}

fn exceeds(reference: f32, texels: [f32; 4]) -> [f32; 4] {
    texels.map(|texel| f32::from(reference < texel))
}

/// What lane `i` expects, from its texel `x, y`, its layer, and its offsets `du, dv`.
type Expected = fn([i32; 5]) -> [f32; 4];

/// Each call's operands up to its surfaces. The point `u, v` is the lower right corner of the texel `x, y`.
fn check(platforms: &[&str], calls: &[(&str, &str, Expected)]) {
    let (mut declarations, mut body) = (String::new(), String::new());
    for (index, (name, operands, _)) in calls.iter().enumerate() {
        let (gathers, types) = (
            name.starts_with("gather"),
            operands.split(", ").map(|it| if it.starts_with('d') { "int" } else { "float" }),
        );
        let (channel_type, channel) = if !gathers {
            ("", "")
        } else if operands.starts_with("11") {
            (", int", ", 0")
        } else {
            (", int", ", 1")
        };
        let types = types.collect::<Vec<_>>().join(", ");
        declarations += &format!(
            "G float4 __genisa_{name}ptr({types}, surface, read_only image2d_array_t, sampler_t, int, int, int{channel_type});\n"
        );
        body += &format!("out[{index} * 20 + i] = __genisa_{name}ptr({operands}, 0, image, s, 0, 0, 0{channel});\n");
    }
    let texels = (0..LAYERS * SIZE * SIZE).map(|at| texel(at % SIZE, at / SIZE % SIZE, at / SIZE / SIZE));
    let kernel = Launch::of(&format!(
        "{declarations}kernel void k(global float4 *out, read_only image2d_array_t image, sampler_t s) {{
            int i = get_global_id(0), du = i % 5 - 2, dv = 1 - i % 3, nibbles = (du & 15) | (dv & 15) << 4;
            float u = i % 8 + 1, v = i / 3 + 1, r = i % 3;
            {body}
        }}"
    ))
    .with_array("image.npy", "f4", "3, 8, 8, 2", texels.flat_map(|red| [red, red + 1000.0]).map(f32::to_bits));
    for platform in platforms {
        let count = 20 * calls.len();
        kernel.run(&format!("-p {platform} --global 20 --arg out=zeros:float4:{count} --arg image=image.npy --arg s=linear,less --save out=out.npy"));
        let actual = kernel.floats("out.npy");
        for ((name, _, expected), actual) in calls.iter().zip(actual.chunks(80)) {
            let lanes = (0..20).flat_map(|i| expected([i % 8, i / 3, i % 3, i % 5 - 2, 1 - i % 3]));
            assert_eq!(actual, lanes.collect::<Vec<_>>(), "{name} on {platform}");
        }
    }
}

const GATHER: Expected = |[x, y, layer, ..]| square(x, y, layer).map(|red| red + 1000.0);
const GATHER_MOVED: Expected = |[x, y, layer, du, dv]| GATHER([x + du, y + dv, layer, 0, 0]);
const GATHER_COMPARED: Expected = |[x, y, layer, ..]| exceeds(11.0, square(x, y, layer));
const GATHER_MOVED_COMPARED: Expected = |[x, y, layer, du, dv]| GATHER_COMPARED([x + du, y + dv, layer, 0, 0]);
const LAST_LAYER: Expected = |[x, y, _, du, dv]| GATHER_MOVED_COMPARED([x, y, LAYERS - 1, du, dv]);
const COMPARED: Expected = |lane| [GATHER_COMPARED(lane).iter().sum::<f32>() / 4.0; 4];
const MOVED_COMPARED: Expected = |[x, y, layer, du, dv]| COMPARED([x + du, y + dv, layer, 0, 0]);
const FILTERED: Expected = |[x, y, layer, ..]| {
    let red = square(x, y, layer).iter().sum::<f32>() / 4.0;
    [red, red + 1000.0, 0.0, 1.0]
};
const MOVED: Expected = |[x, y, layer, du, dv]| FILTERED([x + du, y + dv, layer, 0, 0]);

#[test]
fn every_sampler_gathers_and_compares() {
    check(
        &["skl", "dg2", "bmg"],
        &[
            ("gather4", "u, v, r, 0.f", GATHER),
            ("gather4C", "11.f, u, v, r, 0.f", GATHER_COMPARED),
            ("sample", "u, v, r, 0.f, 0.f", FILTERED),
            ("sampleB", "1.f, u, v, r, 0.f, 0.f", FILTERED),
            ("sampleC", "11.f, u, v, r, 0.f, 0.f", COMPARED),
            ("sampleBC", "11.f, 1.f, u, v, r, 0.f", COMPARED),
            ("sampleLC", "11.f, r, u, v, r, 0.f", COMPARED),
            ("sampleDC", "11.f, u, 1.f, 0.f, v, 0.f, 1.f, r, 0.f, 0.f, 0.f", COMPARED),
        ],
    );
}

#[test]
fn the_oldest_and_the_newest_sampler_gather_at_each_lanes_offset() {
    let moved = [
        ("gather4PO", "u, v, du, dv, r", GATHER_MOVED),
        ("gather4POC", "11.f, u, v, du, dv, r", GATHER_MOVED_COMPARED),
    ];
    check(&["skl", "tgllp", "bmg"], &moved);
}

/// IGC's `hasGather4PO` says that these lack the message, and its finalizer gives it a quarter of its answer there.
#[test]
fn the_samplers_between_them_refuse_that() {
    let example = std::process::Command::new(env!("CARGO_BIN_EXE_xegen"))
        .args(["intrinsics", "--example", "gather4POptr"])
        .output();
    let input = xegen::Input::memory("k.ll", example.unwrap().stdout);
    for platform in ["dg2", "mtl"] {
        let error = xegen::compile(&input, &xegen::Options::new(platform.parse().unwrap())).err().unwrap();
        assert!(error.message.contains("gather4POptr") && error.message.contains(platform), "{error}");
    }
}

/// The packed offsets are laid out as IGC's `TranslateToProgrammableOffsetsPass` lays them out.
#[test]
fn the_newer_sampler_takes_levels_and_packed_offsets() {
    check(
        &["bmg"],
        &[
            ("gather4I", "u, v, r, 0.f", GATHER),
            ("gather4B", "1.f, u, v, r, 0.f", GATHER),
            ("gather4L", "1.f, u, v, r, 0.f", GATHER),
            ("gather4IC", "11.f, u, v, r, 0.f", GATHER_COMPARED),
            ("gather4LC", "11.f, 1.f, u, v, r, 0.f", GATHER_COMPARED),
            ("gather4IPO", "u, v, du, dv, r", GATHER_MOVED),
            ("gather4BPO", "1.f, u, v, du, dv, r", GATHER_MOVED),
            ("gather4LPO", "1.f, u, v, du, dv, r", GATHER_MOVED),
            ("gather4ICPO", "11.f, u, v, du, dv, r", GATHER_MOVED_COMPARED),
            ("gather4LCPO", "11.f, 1.f, u, v, du, dv, r", GATHER_MOVED_COMPARED),
            // The offsets take the low bits of a level, and lie above the greatest layer.
            ("gather4BPO", "1.1f, u, v, du, dv, r", GATHER_MOVED),
            ("gather4LPO", "1.1f, u, v, du, dv, r", GATHER_MOVED),
            ("gather4LCPO", "11.f, 1.1f, u, v, du, dv, r", GATHER_MOVED_COMPARED),
            ("gather4POC", "11.f, u, v, du, dv, 5000.f", LAST_LAYER),
            ("gather4ICPO", "11.f, u, v, du, dv, 5000.f", LAST_LAYER),
            ("sampleMlod", "1.f, u, v, r, 0.f", FILTERED),
            ("sampleCMlod", "1.f, 11.f, u, v, r, 0.f", COMPARED),
            ("samplePO", "u, v, r, as_float(nibbles), 0.f", MOVED),
            ("samplePOB", "as_float(nibbles), u, v, r, 0.f", MOVED),
            ("samplePOL", "as_float(nibbles), u, v, r", MOVED),
            ("samplePOD", "u, 1.f, 0.f, v, 0.f, 1.f, as_float(nibbles << 12 | i % 3), 0.f, 0.f, 0.f", MOVED),
            ("samplePOC", "11.f, u, v, as_float(nibbles << 12 | i % 3), 0.f", MOVED_COMPARED),
            ("samplePOLC", "11.f, as_float(nibbles), u, v, r", MOVED_COMPARED),
        ],
    );
}

#[test]
fn a_fifth_element_says_that_the_texels_were_resident() {
    let kernel = Launch::of_file(
        "k.ll",
        "define spir_kernel void @k(ptr addrspace(1) %out, target(\"spirv.Image\", void, 1, 0, 0, 0, 0, 0, 0) %image)
          !kernel_arg_type !{!\"uint*\", !\"image2d_t\"} {
          %lane = call i16 @llvm.genx.GenISA.simdLaneId()
          %x = zext i16 %lane to i32
          %all = call <5 x i32> @llvm.genx.GenISA.ldptr(i32 %x, i32 0, i32 0, i32 0, i32 0, target(\"spirv.Image\", void, 1, 0, 0, 0, 0, 0, 0) %image, i32 0, i32 0, i32 0)
          %kept = shufflevector <5 x i32> %all, <5 x i32> poison, <2 x i32> <i32 0, i32 4>
          %place = getelementptr <2 x i32>, ptr addrspace(1) %out, i16 %lane
          store <2 x i32> %kept, ptr addrspace(1) %place
          ret void
        }
        declare i16 @llvm.genx.GenISA.simdLaneId()
        declare <5 x i32> @llvm.genx.GenISA.ldptr(i32, i32, i32, i32, i32, target(\"spirv.Image\", void, 1, 0, 0, 0, 0, 0, 0), i32, i32, i32)",
    )
    .with_array("image.npy", "u4", "1, 32", 100..132);
    for platform in ["tgllp", "bmg"] {
        kernel.run(&format!(
            "-p {platform} --simd 32 --global 32 --arg 0=zeros:uint:64 --arg 1=image.npy --save 0=out.npy"
        ));
        assert_eq!(kernel.words("out.npy"), (100..132).flat_map(|texel| [texel, !0]).collect::<Vec<_>>());
        assert!(kernel.xegen("compile", &format!("-p {platform}")).unwrap().contains("load_lz.pixel_null_mask.RGBA"));
        kernel.xegen("compile", &format!("-p {platform} --finalizer intel --emit asm -o out")).unwrap();
    }
}
