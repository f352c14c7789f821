//! Pixel and ray tracing shaders, and pushed constants.

use crate::launch::{Launch, dwords, envelope, messages};

const PIXEL_INTRINSICS: &str = "G short __genisa_PixelPositionX(void); G short __genisa_PixelPositionY(void);
    G float __genisa_DCL_inputVec(int, int); G float __genisa_DCL_SystemValue(int); G float __genisa_RuntimeValue(int);
    G float __genisa_GradientXfine(float); G float __genisa_GradientY(float); G bool __genisa_IsHelperInvocation(void);
    G void __genisa_discard(bool); G void __genisa_OUTPUT(float, float, float, float, int, int, int);\n";

fn pixel_shader(source: &str) -> Launch {
    Launch::of(&format!("{PIXEL_INTRINSICS}{source}"))
}

/// The rectangle's odd edges need helper lanes, and so do the neighbours of the discarded column.
#[test]
fn a_pixel_shader_draws_with_helpers_and_discards() {
    let (width, height) = (7, 5);
    let shader = pixel_shader(
        "kernel void k(global uint *hits, int column) {
            int x = __genisa_PixelPositionX(), y = __genisa_PixelPositionY();
            float a = __genisa_DCL_inputVec(6, 2), b = __genisa_DCL_inputVec(0, 4), flat = __genisa_DCL_inputVec(1, 1);
            __genisa_discard(x == column || (x / 2 == 2 && y / 2 == 1));
            float helper = __genisa_IsHelperInvocation();
            atomic_inc(hits + 8 * y + x);
            __genisa_OUTPUT(a, __genisa_GradientXfine(a), __genisa_GradientY(b), flat, 0, 0, 15);
            __genisa_OUTPUT(__genisa_DCL_SystemValue(2), __genisa_DCL_SystemValue(4), __genisa_GradientXfine(helper), 9, 0, 2, 7);
            if (y > 1) __genisa_OUTPUT(0, 0, 0, __genisa_RuntimeValue(1), 0, 2, 8);
            else __genisa_OUTPUT(0, 0, 0, __genisa_DCL_SystemValue(0), 0, 2, 8);
        }",
    )
    .with_array("constants.npy", "f4", "2", [1f32, 42.0].map(f32::to_bits));
    let pixels = || (0..height).flat_map(|y| (0..width).map(move |x| (x, y)));
    let is_kept = |x: u32, y: u32| x < width && y < height && x != 1 && (x / 2, y / 2) != (2, 1);
    for (platform, simd) in [("skl", 16), ("tgllp", 8), ("dg2", 32), ("bmg", 16), ("ptl", 32)] {
        shader.run(&format!(
            "-p {platform} --simd {simd} --global {width},{height} --back-facing --arg hits=zeros:uint:64 --arg column=1 \
             --arg push_constants=constants.npy --attribute 6=1,14,-5 --attribute 0=2,7,15 --attribute 1=3,4,5 \
             --save hits=hits.npy --target 0=first.npy --target 2=third.npy"
        ));
        let hits: Vec<u32> = (0..64).map(|at| is_kept(at % 8, at / 8).into()).collect();
        assert_eq!(shader.words("hits.npy"), hits, "{platform}");
        let (first, third) = (shader.floats("first.npy"), shader.floats("third.npy"));
        for (at, (x, y)) in pixels().enumerate() {
            let (u, v) = ((x as f32 + 0.5) / width as f32, (y as f32 + 0.5) / height as f32);
            let helpers = f32::from(!is_kept(x | 1, y)) - f32::from(!is_kept(x & !1, y));
            let expected =
                [1.0 + 14.0 * u - 5.0 * v, 2.0, 3.0, 3.0, u, -1.0, helpers, if y > 1 { 42.0 } else { x as f32 + 0.5 }];
            let actual = [&first[4 * at..][..4], &third[4 * at..][..4]].concat();
            let agrees = |(a, e): (&f32, f32)| if is_kept(x, y) { (a - e).abs() < 1e-4 } else { a.is_nan() };
            assert!(actual.iter().zip(expected).all(agrees), "{platform} at {x},{y}: {actual:?}, not {expected:?}");
        }
    }
}

#[test]
fn a_square_whose_pixels_are_all_discarded_leaves_its_loop() {
    let shader =
        pixel_shader("kernel void k() { for (int n = 0;; n++) __genisa_discard(n >= __genisa_PixelPositionX()); }");
    let record = shader.run("-p bmg --simd 16 --global 8,2 --max-steps 10000");
    let [write] = messages(&record) else { panic!("{record}") };
    assert_eq!([&write["lanes"], &write["fields"]["last"], &write["fields"]["null_target"]], [0, 1, 1]);
}

#[test]
fn the_last_write_carries_the_other_outputs_and_ends_the_thread() {
    let shader = pixel_shader(
        "kernel void k() {
            int x = __genisa_PixelPositionX();
            __genisa_OUTPUT(x, 0, 0, 0, 4, 0, 1);
            __genisa_OUTPUT(as_float(x + 0x710), 0, 0, 0, 5, 0, 1);
            __genisa_OUTPUT(as_float(x + 0x70020), 0, 0, 0, 9, 0, 1);
            __genisa_OUTPUT(1, 2, 3, 4, 0, 1, 15);
        }",
    );
    for platform in ["skl", "dg2", "bmg"] {
        let record = shader.run(&format!("-p {platform} --global 4,2"));
        let [write] = messages(&record) else { panic!("{record}") };
        assert_eq!(dwords(write, "depth", 0..8), [0f32, 1.0, 0.0, 1.0, 2.0, 3.0, 2.0, 3.0].map(f32::to_bits));
        assert_eq!(dwords(write, "stencil", 0..2), [0x1110_1110, 0x1312_1312]);
        assert_eq!(dwords(write, "sample_mask", 0..4), [0x21_0020, 0x21_0020, 0x23_0022, 0x23_0022]);
        assert_eq!([dwords(write, "surface", 0..1), dwords(write, "target_index", 0..1)], [[1], [1]]);

        let ends_once = |finalizer: &&str| {
            shader.xegen("compile", &format!("-p {platform} --finalizer {finalizer} --emit asm -o out")).unwrap();
            let assembly = shader.text("out/k.asm");
            let ends: Vec<_> =
                assembly.lines().filter(|line| line.contains("EOT") && !line.starts_with("//")).collect();
            assert!(
                matches!(ends[..], [end] if end.contains("sendc") || end.contains("sendsc")),
                "{platform}: {ends:?}"
            );
        };
        ["intel", "xegen"].iter().take(if platform == "skl" { 1 } else { 2 }).for_each(ends_once);
    }
}

#[test]
fn a_stage_refuses_what_it_lacks() {
    let refusal = |launch: Launch, platform| launch.xegen("compile", &format!("-p {platform}")).unwrap_err();
    let discards = || pixel_shader("kernel void k() { __genisa_discard(get_local_id(0)); }");
    assert!(refusal(discards(), "bmg").contains("the pixel stage has no input `local_id`"));
    assert!(refusal(discards(), "pvc").contains("needs the feature `graphics`"));
    let ray = Launch::of(
        "G short __genisa_AsyncStackID(void); kernel void k(global short *p) { *p = __genisa_AsyncStackID(); }",
    );
    assert!(refusal(ray, "dg2").contains("the ray_generation stage has no arguments"));
    let vertex = Launch::of_file("k.ll", "define spir_kernel void @k() !xegen.stage !{!\"vertex\"} { ret void }");
    assert!(refusal(vertex, "bmg").contains("a stage other than"));
}

#[test]
fn pushed_constants_and_the_grid_are_arguments_of_a_kernel() {
    let kernel = Launch::of(
        "G ulong __genisa_RuntimeValue(int); G uint3 __genisa_getStageInGridSize(void);
        __attribute__((noinline)) uint far(void) { return __genisa_RuntimeValue(3) >> 32; }
        kernel void k(global uint *out) { out[0] = __genisa_RuntimeValue(1); out[1] = far(); out[2] = __genisa_getStageInGridSize().z; }",
    );
    let kernel = kernel.with_array("c.npy", "u4", "5", 10..15).with_array("g.npy", "u4", "3", 20..23);
    for platform in ["tgllp", "bmg"] {
        kernel.run(&format!(
            "-p {platform} --global 1 --arg out=zeros:uint:3 --arg push_constants=c.npy --arg stage_in_grid_size=g.npy --save out=o.npy"
        ));
        assert_eq!(kernel.words("o.npy"), [11, 14, 22]);
    }
}

/// Hands the thread's pointers and stack ids to the dispatcher, whose message follows IGC's `emitBTD`.
#[test]
fn a_ray_shader_finds_its_pointers_and_its_stacks() {
    for (stage, local, platform) in [
        ("ray_generation", "LocalBufferPointer()", "dg2"),
        ("ray_generation", "InlinedData(i32 0)", "bmg"),
        ("callable", "LocalBufferPointer()", "bmg"),
    ] {
        let shader = format!(
            "define spir_kernel void @k() !xegen.stage !{{!\"{stage}\"}} {{
              %global = call ptr addrspace(1) @llvm.genx.GenISA.GlobalBufferPointer()
              %local = call i64 @llvm.genx.GenISA.{local}
              %stack = call i16 @llvm.genx.GenISA.AsyncStackID()
              call void @llvm.genx.GenISA.BindlessThreadDispatch(ptr addrspace(1) %global, i16 %stack, i64 %local)
              %odd = trunc i16 %stack to i1
              call void @llvm.genx.GenISA.StackIDRelease(i16 %stack, i1 %odd)
              ret void
            }}
            declare ptr addrspace(1) @llvm.genx.GenISA.GlobalBufferPointer()
            declare i64 @llvm.genx.GenISA.LocalBufferPointer()
            declare i64 @llvm.genx.GenISA.InlinedData(i32)
            declare i16 @llvm.genx.GenISA.AsyncStackID()
            declare void @llvm.genx.GenISA.BindlessThreadDispatch(ptr addrspace(1), i16, i64)
            declare void @llvm.genx.GenISA.StackIDRelease(i16, i1)"
        );
        let record = Launch::of_file("k.ll", &shader).run(&format!("-p {platform} --global 32 --local 32"));
        let halves =
            |name: &str| record[name].as_u64().map(|address| [address as u32, (address >> 32) as u32]).unwrap();
        let [_, _, spawn, release] = messages(&record) else { panic!("{record}") };
        let register = if platform == "dg2" { 8 } else { 16 };
        let stacks: Vec<u32> = (8..16).map(|pair| (2 * pair) | ((2 * pair + 1) << 16)).collect();
        for message in [spawn, release] {
            assert_eq!(envelope(message), [7, 0x400_4100, 32 / register as u32]);
            assert_eq!(dwords(message, "first", register..register + 8), stacks);
        }
        assert_eq!(dwords(spawn, "first", 0..3), [&halves("ray_globals")[..], &[0]].concat());
        assert_eq!(dwords(spawn, "second", 0..32), halves("ray_locals").repeat(16));
        assert_eq!((dwords(release, "first", 0..1)[0], &release["lanes"]), (1, &0xaaaa.into()));
    }
}

#[test]
fn attributes_are_read_together_or_by_their_planes() {
    let shader = pixel_shader(
        "G float2 __genisa_DCL_ShaderInputVec(int, int); G float4 __genisa_Interpolant(int);
        G float __genisa_Interpolate(int, float2), __genisa_Interpolate2(float4, float2);
        kernel void k() {
            float2 pair = __genisa_DCL_ShaderInputVec(1, 2), point = (float2)(__genisa_PixelPositionX(), 10);
            __genisa_OUTPUT(pair.x, pair.y, __genisa_Interpolate(1, point), __genisa_Interpolate2(__genisa_Interpolant(2), point), 0, 0, 15);
        }",
    );
    for platform in ["tgllp", "bmg"] {
        shader
            .run(&format!("-p {platform} --global 2,1 --attribute 1=1,4,2 --attribute 2=5,8,6 --target 0=colors.npy"));
        assert_eq!(shader.floats("colors.npy"), [3.0, 10.0, 21.0, 65.0, 5.0, 14.0, 25.0, 73.0], "{platform}");
    }
}

/// The function returns its value to helper lanes too, and their private memory changes.
#[test]
fn a_function_of_a_pixel_shader_changes_memory_only_for_pixels() {
    let shader = pixel_shader(
        "__attribute__((noinline)) float count(global uint *hit, int *own, int depth) {
            atomic_inc(hit);
            *own += 3;
            return depth ? count(hit, own, depth - 1) + __genisa_GradientXfine(*own) : *own;
        }
        __attribute__((noinline)) void add(int *any, int amount) { *any += amount; }
        __attribute__((noinline)) void drop(int column) { __genisa_discard(__genisa_PixelPositionX() == column); }
        kernel void k(global uint *hits, int depth) {
            int x = __genisa_PixelPositionX(), own = x;
            add((int *)hits + x, 100);
            drop(1);
            add(&own, x), add((int *)hits + x, 10);
            __genisa_OUTPUT(__genisa_GradientXfine(count(hits + x, &own, depth)), 0, 0, 0, 0, 0, 15);
        }
        kernel void other(global uint *hits) { add((int *)hits + get_global_id(0), 7); }",
    );
    for platform in ["tgllp", "bmg"] {
        let common = format!("-p {platform} --options=-cl-std=CL2.0 --arg hits=zeros:uint:4 --save hits=hits.npy");
        shader.run(&format!("{common} --global 3,1 --arg depth=1 --target 0=colors.npy"));
        assert_eq!(shader.words("hits.npy"), [112, 100, 112, 0], "{platform}");
        assert_eq!([0, 8].map(|at| shader.floats("colors.npy")[at]), [2.0; 2], "{platform}");
        shader.xegen("run", &format!("{common} --kernel other --global 4")).unwrap();
        assert_eq!(shader.words("hits.npy"), [7; 4], "{platform}");
        for finalizer in ["intel", "xegen"] {
            shader
                .xegen(
                    "compile",
                    &format!("-p {platform} --options=-cl-std=CL2.0 --finalizer {finalizer} --emit asm -o out"),
                )
                .unwrap();
        }
    }
}

#[test]
fn a_shader_that_reads_its_sample_runs_for_each() {
    let shader = pixel_shader(
        "G float __genisa_SampleOffsetY(int);
        kernel void k() {
            int sample = as_int(__genisa_DCL_SystemValue(9));
            __genisa_OUTPUT(sample, __genisa_DCL_inputVec(0, 6), __genisa_DCL_inputVec(0, 2), as_int(__genisa_DCL_SystemValue(8)), 0, 0, 15);
        #ifdef OFFSETS
            __genisa_OUTPUT(__genisa_DCL_SystemValue(37), __genisa_DCL_SystemValue(38), __genisa_SampleOffsetY(7 - sample), 0, 0, 1, 15);
        #endif
        }",
    );
    // Vulkan's standard places of eight samples.
    let (x, y) = (
        [9, 7, 13, 5, 3, 1, 11, 15].map(|it| it as f32 / 16.0),
        [5, 11, 9, 3, 13, 7, 15, 1].map(|it| it as f32 / 16.0),
    );
    let samples = || (0..4).flat_map(|column| (0..8).map(move |sample| (column as f32, sample)));
    for target in ["tgllp --simd 8 -DOFFSETS", "dg2 --simd 32", "bmg -DOFFSETS", "bmg --simd 32"] {
        let (second, target) =
            (if target.contains("-D") { "--target 1=second.npy" } else { "" }, target.replace("-D", "--options=-D"));
        shader.run(&format!("-p {target} --global 4,1 --samples 8 --attribute 0=0,4,0 --target 0=first.npy {second}"));
        let first = samples().flat_map(|(column, it)| [it as f32, column + x[it], column + 0.5, (1 << it) as f32]);
        assert_eq!(shader.floats("first.npy"), first.collect::<Vec<_>>(), "{target}");
        if !second.is_empty() {
            let second = samples().flat_map(|(_, it)| [x[it], y[it], 16.0 * y[7 - it], 0.0]);
            assert_eq!(shader.floats("second.npy"), second.collect::<Vec<_>>(), "{target}");
        }
        for finalizer in ["intel", "xegen"] {
            shader.xegen("compile", &format!("-p {target} --finalizer {finalizer} --emit asm -o out")).unwrap();
        }
    }
}

#[test]
fn a_shader_reads_the_place_of_any_sample() {
    let shader = pixel_shader(
        "G float __genisa_SampleOffsetX(int), __genisa_SampleOffsetY(int);
        kernel void k() {
            int x = __genisa_PixelPositionX();
            __genisa_OUTPUT(__genisa_SampleOffsetX(x), __genisa_SampleOffsetY(x), 0, 0, 0, 0, 15);
        }",
    );
    // Vulkan's standard places of four samples.
    let expected = [(6.0, 2.0), (14.0, 6.0), (2.0, 10.0), (10.0, 14.0)].map(|(x, y)| [x, y, 0.0, 0.0]);
    for platform in ["tgllp", "bmg"] {
        shader.run(&format!("-p {platform} --global 4,1 --samples 4 --target 0=places.npy"));
        assert_eq!(shader.floats("places.npy"), expected.concat(), "{platform}");
    }
}

#[test]
fn a_shader_that_stores_fences_before_its_end() {
    let shader = pixel_shader("kernel void k(global int *out) { out[__genisa_PixelPositionX()] = 1; }");
    for finalizer in ["intel", "xegen"] {
        shader.xegen("compile", &format!("-p dg2 --finalizer {finalizer} --emit zebin -o k.bin")).unwrap();
        let mut verify = std::process::Command::new(env!("CARGO_BIN_EXE_xegen"));
        let output = verify.arg("verify").arg(shader.path("k.bin")).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
}

/// The forms that IGC's own passes make of outputs and discards.
#[test]
fn lowered_writes_carry_their_operands() {
    let shader = pixel_shader(
        "G bool __genisa_InitDiscardMask(void), __genisa_UpdateDiscardMask(bool, bool), __genisa_GetPixelMask(bool);
        G void __genisa_RTWrite(float, float, bool, float, float, float, float, float, float, int, int, bool, bool, bool, bool, int);
        kernel void k() {
            int x = __genisa_PixelPositionX();
            bool mask = __genisa_InitDiscardMask(), is_gone = __genisa_UpdateDiscardMask(mask, x > 0 && x < 4);
            __genisa_RTWrite(.5f, as_float(x), __genisa_GetPixelMask(mask) && x != 5, x, 2, 3, is_gone, x * .25f, 0, 2, 2, true, true, false, false, 0);
        }",
    );
    for platform in ["tgllp", "bmg"] {
        let record = shader.run(&format!("-p {platform} --simd 16 --global 8,2"));
        let [write] = messages(&record) else { panic!("{record}") };
        let columns = [0, 1, 0, 1, 2, 3, 2, 3, 4, 5, 4, 5, 6, 7, 6, 7];
        let floats = |value: fn(u32) -> f32| columns.map(|x| value(x).to_bits());
        assert_eq!((&write["lanes"], dwords(write, "target_index", 0..1)), (&0xf505.into(), vec![2]));
        assert_eq!(dwords(write, "source_alpha", 0..16), floats(|_| 0.5));
        // Intel's finalizer makes a header of this, for the source alpha. It has the squares' places.
        assert_eq!(dwords(write, "header", 2..6), [0, 2, 4, 6]);
        assert_eq!(dwords(write, "red", 0..16), floats(|x| x as f32));
        assert_eq!(dwords(write, "alpha", 0..16), floats(|x| f32::from(x / 2 == 1)));
        assert_eq!(dwords(write, "depth", 0..16), floats(|x| x as f32 / 4.0));
        assert_eq!(dwords(write, "sample_mask", 2..3), [0x3_0002]);
        let wide = shader.run(&format!("-p {platform} --simd 32 --global 16,2"));
        assert_eq!(dwords(&messages(&wide)[1], "header", 2..6), [8, 10, 12, 14]);
    }
}

/// IGC's `emitDualBlendRT` as it was public, and for Xe2 Mesa's `lower_fb_write_logical_send`.
#[test]
fn two_sources_go_in_one_message_that_ends_the_thread() {
    let shader = pixel_shader(
        "G void __genisa_RTDualBlendSource(float, bool, float, float, float, float, float, float, float, float, float, float, int, bool, bool, bool, bool, int);
        kernel void k() {
            int x = __genisa_PixelPositionX();
            __genisa_RTDualBlendSource(as_float(9), x != 1, 0, 1, 2, 3, 4, 5, 6, x, 8, 0, 0, true, true, false, false, 0);
        }",
    );
    for (platform, lanes, extended) in [("tgllp", 8, 0x25), ("bmg", 16, 0x3025)] {
        let record = shader.run(&format!("-p {platform} --global {},2", lanes / 2));
        let [write] = messages(&record) else { panic!("{record}") };
        assert_eq!(
            [&write["opcode"], &write["fields"]["extended_descriptor"]],
            [&serde_json::json!("raw_sendc"), &extended.into()]
        );
        assert_eq!(
            (&write["lanes"], dwords(write, "descriptor", 0..1)[0]),
            (&((1 << lanes) - 11).into(), 10 << 25 | 12 << 14 | 1 << 12 | 2 << 8)
        );
        let rows: Vec<_> = (0..10).map(|row| dwords(write, "payload", row * lanes + 3..row * lanes + 4)[0]).collect();
        assert_eq!(
            (rows[0], &rows[1..]),
            (0x9_0009, &[0f32, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 1.0, 8.0].map(f32::to_bits)[..])
        );
        for finalizer in ["intel", "xegen"] {
            shader.xegen("compile", &format!("-p {platform} --finalizer {finalizer} --emit asm -o out")).unwrap();
            let assembly = shader.text("out/k.asm");
            let end = assembly.lines().find(|line| line.contains("EOT") && !line.starts_with("//")).unwrap();
            assert!(
                end.contains("sendc") && end.contains("14031200") && (lanes == 8 || end.contains("3000")),
                "{platform}: {end}"
            );
        }
    }
}
