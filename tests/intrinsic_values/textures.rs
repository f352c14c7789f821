//! Levels, cube maps and samples. Each texel's value says where it is.

use itertools::Itertools;

use crate::launch::Launch;

const ITEMS: u32 = 32;

/// An intrinsic, its operands up to its surfaces, and the first channel that a lane expects.
type Call = (&'static str, &'static str, fn(u32) -> f32);

/// `variables` are those of the lane `i`. The image has `layers` layers, and its texels are `layer + 16 * level`.
fn check(platforms: &[&str], variables: &str, [width, height, layers]: [u32; 3], arguments: &str, calls: &[Call]) {
    let (mut declarations, mut body) = (String::new(), String::new());
    for (index, (name, operands, _)) in calls.iter().enumerate() {
        let types = operands.split(", ").map(|it| if it == "du" { "int" } else { "float" }).join(", ");
        let (rest_types, rest) = match *name {
            "lod" => ("surface, sampler_t", "image, s"),
            _ if name.starts_with("gather") => {
                ("surface, surface, sampler_t, int, int, int, int", "0, image, s, 0, 0, 0, 0")
            }
            _ => ("surface, surface, sampler_t, int, int, int", "0, image, s, 0, 0, 0"),
        };
        declarations += &format!("G float4 __genisa_{name}ptr({types}, {rest_types});\n");
        body += &format!("out[{index} * {ITEMS} + i] = __genisa_{name}ptr({operands}, {rest}).x;\n");
    }
    let mut kernel = Launch::of(&format!(
        "{declarations}G surface __genisa_launder(read_only image2d_array_t);
        kernel void k(global float *out, read_only image2d_array_t argument, sampler_t s) {{
            surface image = __genisa_launder(argument);
            int i = get_global_id(0), du = 0;
            float {variables};
            {body}
        }}"
    ));
    for level in 0..3 {
        let (width, height) = (width >> level, height >> level);
        let texels = (0..layers * height * width).map(|at| ((at / height / width + 16 * level) as f32).to_bits());
        kernel = kernel.with_array(&format!("{level}.npy"), "f4", &format!("{layers}, {height}, {width}"), texels);
    }
    let count = ITEMS as usize * calls.len();
    let arguments = format!(
        "--global {ITEMS} --arg out=zeros:float:{count} --arg argument=0.npy --level argument=1.npy --level argument=2.npy \
         --save out=out.npy {arguments}"
    );
    kernel.run_each_way(platforms, &arguments, |way| {
        for ((name, operands, expected), actual) in calls.iter().zip(kernel.floats("out.npy").chunks(ITEMS as usize)) {
            let expected = (0..ITEMS).map(expected).collect_vec();
            let agrees = actual.iter().zip(&expected).all(|(actual, expected)| (actual - expected).abs() < 0.002);
            assert!(agrees, "{way}: {name}({operands}) is {actual:?}, not {expected:?}");
        }
    });
}

// Every level that these choose lies between 1 and 2, where a comparison with `ref` tells how far.

const IN_AN_ARRAY: &str =
    "u = .3f + (i & 1) * (2 + i / 8 * .25f) / 16, v = .3f + (i >> 1 & 1) * (i / 4 == 3 ? 3 : 1) / 8.f,
    r = i / 4 % 2, ref = 24, given = 1 + i / 32.f, ux = .1f + .1f * (i & 1), uy = .05f, vx = .2f, vy = .3f + i / 512.f,
    layer = as_float(i / 4 % 2)";

fn implied(i: u32) -> f32 {
    if i / 4 == 3 { 3.0 } else { 2.0 + (i / 8) as f32 / 4.0 }.log2()
}

fn given(i: u32) -> f32 {
    1.0 + i as f32 / 32.0
}

fn graded(i: u32) -> f32 {
    (1.6 * (1 + i % 2) as f32).hypot(1.6).max(0.8f32.hypot(2.4 + i as f32 / 64.0)).log2()
}

fn filtered(i: u32, level: f32) -> f32 {
    (i / 4 % 2) as f32 + 16.0 * level
}

fn nearest(level: f32) -> f32 {
    (level - 0.5).ceil()
}

fn in_an_array(platforms: &[&str], calls: &[Call]) {
    check(platforms, IN_AN_ARRAY, [16, 8, 2], "--arg s=normalized,linear_levels,less", calls);
}

#[test]
fn every_sampler_chooses_levels() {
    in_an_array(
        &["tgllp", "dg2", "bmg"],
        &[
            ("sample", "u, v, r, 0.f, 0.f", |i| filtered(i, implied(i))),
            ("sample", "u, v, r, 0.f, 1.4f", |i| filtered(i, implied(i).max(1.4))),
            ("sampleB", ".25f, u, v, r, 0.f, 1.4f", |i| filtered(i, (implied(i) + 0.25).max(1.4))),
            ("sampleL", "given, u, v, r, 0.f", |i| filtered(i, given(i))),
            ("sampleL", "0.f, u, v, r, 0.f", |i| filtered(i, 0.0)),
            ("sampleD", "u, ux, uy, v, vx, vy, r, 0.f, 0.f, 0.f, 1.4f", |i| filtered(i, graded(i).max(1.4))),
            ("sampleC", "ref, u, v, r, 0.f, 1.4f", |i| implied(i).max(1.4) - 1.0),
            ("sampleBC", "ref, .25f, u, v, r, 0.f", |i| implied(i) - 0.75),
            ("sampleLC", "ref, given, u, v, r, 0.f", |i| given(i) - 1.0),
            ("sampleDC", "ref, u, ux, uy, v, vx, vy, r, 0.f, 0.f, 0.f", |i| graded(i) - 1.0),
            ("gather4", "u, v, r, 0.f", |i| filtered(i, 0.0)),
            ("lod", "u, v, r, 0.f", implied),
        ],
    );
}

#[test]
fn the_newer_sampler_chooses_levels() {
    in_an_array(
        &["bmg"],
        &[
            ("sampleMlod", "1.4f, u, v, r, 0.f", |i| filtered(i, implied(i).max(1.4))),
            ("sampleCMlod", "1.4f, ref, u, v, r, 0.f", |i| implied(i).max(1.4) - 1.0),
            ("sampleBCMlod", "ref, .25f, u, v, r, 0.f, 1.4f", |i| (implied(i) + 0.25).max(1.4) - 1.0),
            ("samplePO", "u, v, r, 0.f, 1.4f", |i| filtered(i, implied(i).max(1.4))),
            ("samplePOB", ".25f, u, v, r, 1.4f", |i| filtered(i, (implied(i) + 0.25).max(1.4))),
            ("samplePOL", "given, u, v, r", |i| filtered(i, given(i))),
            ("samplePOD", "u, ux, uy, v, vx, vy, layer, 0.f, 0.f, 0.f", |i| filtered(i, graded(i))),
            ("samplePOC", "ref, u, v, layer, 1.4f", |i| implied(i).max(1.4) - 1.0),
            ("samplePOLC", "ref, given, u, v, r", |i| given(i) - 1.0),
            ("gather4I", "u, v, r, 0.f", |i| filtered(i, nearest(implied(i)))),
            ("gather4B", ".25f, u, v, r, 0.f", |i| filtered(i, nearest(implied(i) + 0.25))),
            ("gather4L", "given, u, v, r, 0.f", |i| filtered(i, nearest(given(i)))),
            ("gather4IC", "ref, u, v, r, 0.f", |i| nearest(implied(i)) - 1.0),
            ("gather4LC", "ref, given, u, v, r, 0.f", |i| nearest(given(i)) - 1.0),
            ("gather4IPO", "u, v, du, du, r", |i| filtered(i, nearest(implied(i)))),
            ("gather4BPO", ".25f, u, v, du, du, r", |i| filtered(i, nearest(implied(i) + 0.25))),
            ("gather4LPO", "given, u, v, du, du, r", |i| filtered(i, nearest(given(i)))),
            ("gather4ICPO", "ref, u, v, du, du, r", |i| nearest(implied(i)) - 1.0),
            ("gather4LCPO", "ref, given, u, v, du, du, r", |i| nearest(given(i)) - 1.0),
        ],
    );
}

/// Each square of four lanes looks at the middle of one face, of one of two cubes.
fn on_cubes(platforms: &[&str], calls: &[Call]) {
    let variables = "sign = i / 4 % 2 ? -1 : 1, u = i / 4 % 6 / 2 == 0 ? sign : 0, v = i / 4 % 6 / 2 == 1 ? sign : 0,
        r = i / 4 % 6 / 2 == 2 ? sign : 0, ai = .3f + i / 12 % 2 * .4f, ref = i / 4 % 6 + i / 12 % 2 * 6, one = 1 + du";
    check(platforms, variables, [4, 4, 12], "--cube argument --arg s=normalized,equal", calls);
}

const FINEST: fn(u32) -> f32 = |i| (i / 4 % 6 + i / 12 % 2 * 6) as f32;
const SECOND: fn(u32) -> f32 = |i| FINEST(i) + 16.0;
const IS_EQUAL: fn(u32) -> f32 = |_| 1.0;

#[test]
fn every_sampler_finds_a_face_of_the_right_cube() {
    on_cubes(
        &["tgllp", "dg2", "bmg"],
        &[
            ("sample", "u, v, r, ai, one", SECOND),
            ("sampleB", ".25f, u, v, r, ai, one", SECOND),
            ("sampleL", "one, u, v, r, ai", SECOND),
            ("sampleL", "0.f, u, v, r, ai", FINEST),
            ("sampleD", "u, 0.f, 0.f, v, 0.f, 0.f, r, 0.f, 0.f, ai, one", SECOND),
            ("sampleC", "ref + 16, u, v, r, ai, one", IS_EQUAL),
            ("sampleBC", "ref, .25f, u, v, r, ai", IS_EQUAL),
            ("sampleLC", "ref + 16, one, u, v, r, ai", IS_EQUAL),
            ("sampleLC", "ref, 0.f, u, v, r, ai", IS_EQUAL),
            ("sampleDC", "ref, u, 0.f, 0.f, v, 0.f, 0.f, r, 0.f, 0.f, ai", IS_EQUAL),
            ("gather4", "u, v, r, ai", FINEST),
            ("gather4C", "ref, u, v, r, ai", IS_EQUAL),
        ],
    );
    on_cubes(
        &["bmg"],
        &[
            ("sampleMlod", "one, u, v, r, ai", SECOND),
            ("sampleCMlod", "one, ref + 16, u, v, r, ai", IS_EQUAL),
            ("sampleBCMlod", "ref + 16, .25f, u, v, r, ai, one", IS_EQUAL),
            ("gather4I", "u, v, r, ai", FINEST),
            ("gather4B", ".25f, u, v, r, ai", FINEST),
            ("gather4L", "one, u, v, r, ai", SECOND),
            ("gather4IC", "ref, u, v, r, ai", IS_EQUAL),
            ("gather4LC", "ref + 16, one, u, v, r, ai", IS_EQUAL),
        ],
    );
}

#[test]
fn texels_and_sizes_come_from_their_level() {
    let source = |newer: &str| {
        format!(
            "G int4 __genisa_ldptr(int, int, int, int, surface, read_only image3d_t, int, int, int), __genisa_resinfoptr(read_only image3d_t, int);
            G int4 __genisa_ldlptr(int, int, int, int, surface, read_only image3d_t, int, int, int);
            G float4 __genisa_typedread(read_write image3d_t, int, int, int, int);
            G void __genisa_typedwrite(read_write image3d_t, int, int, int, int, float, float, float, float);
            kernel void k(global int8 *out, read_only image3d_t a, read_write image3d_t b) {{
                int i = get_global_id(0), u = i & 1, v = i >> 1 & 1, r = i >> 2 & 1, level = i >> 3;
                int texel = __genisa_ldptr(u, v, level, r, 0, a, 0, 0, 0).x, old = as_int(__genisa_typedread(b, u, v, r, level).x);
                __genisa_typedwrite(b, u, v, r, level, as_float(~i), 0.f, 0.f, 0.f);
                out[i] = (int8)(texel, {newer}, old, 0, __genisa_resinfoptr(a, level));
            }}"
        )
    };
    let expected = (0..16).flat_map(|i| {
        let [u, v, r, level] = [0, 1, 2, 3].map(|bit| i >> bit & 1);
        let texel = if level == 0 { u + 8 * v + 32 * r } else { 1000 + u + 4 * v + 8 * r };
        [texel, texel, texel, 0, 8 >> level, 4 >> level, 6 >> level, 2]
    });
    let written = (0..192).map(|at| if at & !0x29 == 0 { !(at & 1 | at >> 2 & 2 | at >> 3 & 4) } else { at });
    for (platforms, newer) in
        [(&["tgllp", "dg2"][..], "texel"), (&["bmg"], "__genisa_ldlptr(u, v, r, level, 0, a, 0, 0, 0).x")]
    {
        let kernel = Launch::of(&source(newer)).with_array("0.npy", "u4", "6, 4, 8", 0..192).with_array(
            "1.npy",
            "u4",
            "3, 2, 4",
            1000..1024,
        );
        let arguments = "--global 16 --options=-cl-std=CL3.0 --arg out=zeros:uint:128 --arg a=0.npy --level a=1.npy --arg b=0.npy --level b=1.npy \
            --save out=out.npy --save b=b.npy";
        kernel.run_each_way(platforms, arguments, |way| {
            assert_eq!(kernel.words("out.npy"), expected.clone().collect_vec(), "{way}");
            assert_eq!(kernel.words("b.npy"), written.clone().collect_vec(), "{way}");
        });
        let wrong = format!("-p {} {arguments} --level a=1.npy", platforms[0]);
        assert!(
            kernel
                .xegen("run", &wrong)
                .unwrap_err()
                .contains("level 2 needs the first one's channels, and the extents 2, 1 and 1")
        );
    }
}

/// Each lane takes its own sample of its own texel, of four by two with `samples` each. OpenCL C has no such images here.
fn multisampled(declarations: &str, body: &str, samples: u32) -> Launch {
    let source = format!(
        "{declarations}
        declare i16 @G.simdLaneId()
        define spir_kernel void @k(ptr addrspace(1) %out, IMAGE %image) !kernel_arg_type !{{!\"uint4*\", !\"image2d_array_msaa_t\"}} {{
          %lane = call i16 @G.simdLaneId()
          %i = zext i16 %lane to i32
          %u = and i32 %i, 3
          %row = lshr i32 %i, 2
          %v = and i32 %row, 1
          %r = lshr i32 %i, 3
          %scattered = mul i32 %i, 7
          %sample = urem i32 %scattered, {samples}
          {body}
          %place = getelementptr <4 x i32>, ptr addrspace(1) %out, i32 %i
          store <4 x i32> %result, ptr addrspace(1) %place
          ret void
        }}"
    );
    let source = source
        .replace("@G.", "@llvm.genx.GenISA.")
        .replace("IMAGE", "target(\"spirv.Image\", void, 1, 0, 1, 1, 0, 0, 2)");
    Launch::of_file("k.ll", &source).with_array("image.npy", "u4", &format!("2, 2, 4, {samples}"), 0..16 * samples)
}

const MULTISAMPLED: &str = "--simd 16 --global 16 --arg 0=zeros:uint4:16 --arg 1=image.npy --save 0=out.npy";

#[test]
fn a_sample_is_found_through_its_texels_control_word() {
    const REST: &str = "IMAGE %image, i32 0, i32 0, i32 0";
    for samples in [4, 16] {
        let kernel = multisampled(
            "declare <2 x i32> @G.ldmcsptr.i32(i32, i32, i32, i32, IMAGE, i32, i32, i32)
            declare <4 x i16> @G.ldmcsptr.i16(i16, i16, i16, i16, IMAGE, i32, i32, i32)
            declare <4 x i32> @G.ldmsptr(i32, i32, i32, i32, i32, i32, i32, IMAGE, i32, i32, i32)
            declare <4 x i32> @G.ldmsptr16bit(i16, i16, i16, i16, i16, i16, i16, i16, i16, IMAGE, i32, i32, i32)
            declare <4 x i32> @G.sampleinfoptr(IMAGE)",
            &format!(
                "{}
                %wide = call <2 x i32> @G.ldmcsptr.i32(i32 %u, i32 %v, i32 %r, i32 0, {REST})
                %narrow = call <4 x i16> @G.ldmcsptr.i16(i16 %u16, i16 %v16, i16 %r16, i16 0, {REST})
                {}{}
                %a = call <4 x i32> @G.ldmsptr(i32 %sample, i32 %w0, i32 %w1, i32 %u, i32 %v, i32 %r, i32 0, {REST})
                %b = call <4 x i32> @G.ldmsptr16bit(i16 %sample16, i16 %n0, i16 %n1, i16 %n2, i16 %n3, i16 %u16, i16 %v16, i16 %r16, i16 0, {REST})
                %count = call <4 x i32> @G.sampleinfoptr(IMAGE %image)
                %two = shufflevector <4 x i32> %a, <4 x i32> %b, <4 x i32> <i32 0, i32 4, i32 0, i32 0>
                %three = shufflevector <4 x i32> %two, <4 x i32> %count, <4 x i32> <i32 0, i32 1, i32 4, i32 0>
                %result = insertelement <4 x i32> %three, i32 %w0, i32 3",
                ["u", "v", "r", "sample"].map(|it| format!("%{it}16 = trunc i32 %{it} to i16\n")).concat(),
                [0, 1].map(|it| format!("%w{it} = extractelement <2 x i32> %wide, i32 {it}\n")).concat(),
                [0, 1, 2, 3].map(|it| format!("%n{it} = extractelement <4 x i16> %narrow, i32 {it}\n")).concat(),
            ),
            samples,
        );
        let control = if samples == 4 { 0b11_10_01_00 } else { 0x7654_3210 };
        let expected = (0..16).map(|i| i * samples + i * 7 % samples).flat_map(|it| [it, it, samples, control]);
        let platforms = if samples == 4 { &["dg2"][..] } else { &["tgllp", "bmg"] };
        kernel.run_each_way(platforms, MULTISAMPLED, |way| {
            assert_eq!(kernel.words("out.npy"), expected.clone().collect_vec(), "{way}");
        });
    }
}

#[test]
fn samples_are_read_and_written_without_the_sampler() {
    let kernel = multisampled(
        "declare <4 x float> @G.typedreadMS(IMAGE, i32, i32, i32, i32)
        declare void @G.typedwriteMS(IMAGE, i32, i32, i32, i32, float, float, float, float)",
        "%old = call <4 x float> @G.typedreadMS(IMAGE %image, i32 %u, i32 %v, i32 %r, i32 %sample)
        %result = bitcast <4 x float> %old to <4 x i32>
        %sum = add i32 %i, 100
        %new = bitcast i32 %sum to float
        call void @G.typedwriteMS(IMAGE %image, i32 %u, i32 %v, i32 %r, i32 %sample, float %new, float 0.0, float 0.0, float 0.0)",
        4,
    );
    kernel.run_each_way(&["ptl"], &format!("{MULTISAMPLED} --save 1=new.npy"), |way| {
        assert_eq!(kernel.words("out.npy"), (0..16).flat_map(|i| [4 * i + i * 7 % 4, 0, 0, 1]).collect_vec(), "{way}");
        let texels = (0..64).map(|at| if at % 4 == at / 4 * 7 % 4 { 100 + at / 4 } else { at });
        assert_eq!(kernel.words("new.npy"), texels.collect_vec(), "{way}");
    });
}

/// All lanes update one texel in each row, or the counter, in their order.
#[test]
fn texels_and_counters_are_updated_atomically() {
    let source = |counters: &str| {
        format!(
            "#define IMAGE read_write image2d_t
            G int __genisa_intatomictyped(IMAGE, int, int, int, int, int), __genisa_icmpxchgatomictyped(IMAGE, int, int, int, int, int);
            G int __genisa_atomiccounterinc(IMAGE), __genisa_atomiccounterpredec(IMAGE);
            #define UPDATE(row, op) __genisa_intatomictyped(image, 1, row, 0, i - 4, op)
            kernel void k(global int4 *out, IMAGE image) {{
                int i = get_global_id(0), sum = UPDATE(0, 0);
                UPDATE(1, 1), UPDATE(2, 2), UPDATE(3, 4), UPDATE(4, 13), UPDATE(5, 9);
                out[i] = (int4)(sum, __genisa_icmpxchgatomictyped(image, 1, 6, 0, 13 + i, 14 + i), 0, 0);
                {counters}
            }}"
        )
    };
    let counting = "out[i].z = __genisa_atomiccounterinc(image); out[i].w = __genisa_atomiccounterpredec(image);";
    for (platforms, counters) in [(&["tgllp", "dg2"][..], "out[i].zw = (int2)(i, 7 - i);"), (&["bmg"], counting)] {
        let kernel = Launch::of(&source(counters)).with_array("image.npy", "u4", "7, 2", 0..14);
        let arguments = "--global 8 --options=-cl-std=CL3.0 --arg out=zeros:uint4:8 --arg image=image.npy --save out=out.npy --save image=new.npy";
        kernel.run_each_way(platforms, arguments, |way| {
            let lanes = (0..8i32).flat_map(|i| [1 + (0..i).map(|it| it - 4).sum::<i32>(), 13 + i, i, 7 - i]);
            assert_eq!(kernel.words("out.npy"), lanes.map(i32::cast_unsigned).collect_vec(), "{way}");
            let texels = [0, -3, 2, 7, 4, 13, 6, -4, 8, -1, 10, -1, 12, 21].map(i32::cast_unsigned);
            assert_eq!(kernel.words("new.npy"), texels, "{way}");
        });
    }
}
