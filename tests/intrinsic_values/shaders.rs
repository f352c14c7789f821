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
