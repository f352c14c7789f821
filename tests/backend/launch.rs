//! What the driver sets up around a kernel: local arguments, the order of work-items, private memory and tables.

use crate::finalizes;
use crate::support::{Program, xegen_on};

#[track_caller]
fn passes(header: &str, source: &str, targets: &[&str]) {
    let test = format!("/*!\n[config]\nkernel_name: k\nclc_version_min: 30\n{header}\n!*/\n{source}");
    for target in targets {
        let out = xegen_on("k.cl", &test, &format!("test k.cl -p {target}")).out;
        assert!(out.ends_with("1 passed, 0 failed, 0 skipped\n"), "on {target}:\n{out}");
    }
}

fn list<T: ToString>(values: impl IntoIterator<Item = T>) -> String {
    values.into_iter().map(|value| value.to_string()).collect::<Vec<_>>().join(" ")
}

fn image(width: u32, height: u32) -> String {
    format!("image_type 2d image_width {width} image_height {height} image_channel_order RGBA image_channel_data_type")
}

#[test]
fn local_arguments_lie_after_the_kernels_own() {
    let source = "kernel void k(global int *out, local char *bytes, local int4 *quads) {
        local short own[17];
        int i = get_local_id(0);
        own[i] = 100 + i, bytes[i] = i, quads[i] = 1000 * i;
        barrier(CLK_LOCAL_MEM_FENCE);
        out[i] = own[16 - i] + 2 * bytes[16 - i] + quads[16 - i].w + (size_t)quads % 16;
    }";
    let expected = list((0..17).rev().map(|i| 100 + 1003 * i));
    let header = format!(
        "[test]\nglobal_size: 17 0 0\nlocal_size: 17 0 0\narg_out: 0 buffer int[17] {expected}\n\
         arg_in: 1 buffer char[17] NULL\narg_in: 2 buffer int4[17] NULL"
    );
    passes(
        &header,
        source,
        &["tgllp", "dg2", "bmg", "dg2 --compiler igc", "bmg --compiler igc-ir", "bmg --compiler igc-spirv"],
    );
}

/// The driver makes the local ids of a group like this one, and the threads load them from after the arguments.
#[test]
fn an_argument_that_is_never_read_does_not_move_the_local_ids() {
    Program::opencl(
        "kernel void k(global int *out, global int *a, global int *b, global int *c, global int *d, long e, global int *f) {
            out[get_local_id(0) + get_local_id(1) + get_local_id(2)] = get_local_id(0);
        }",
    )
    .launch("k", 24, 24)
    .expect(0..24)
    .input([0])
    .input([0])
    .input([0])
    .input([0])
    .value(0i64)
    .input([0])
    .passes_on(&["dg2", "pvc", "dg2 --options=-cl-xegen-buffers-below-4GB", "dg2 --compiler igc", "pvc --compiler igc"]);
}

#[test]
fn a_kernel_with_only_images_keeps_its_work_items_in_order() {
    let source = "__attribute__((noinline)) int column(void) { return get_local_id(0); }
        int row(int depth) { return depth ? row(depth - 1) ^ 0 * depth : get_local_id(1); }
        kernel void k(write_only image2d_t out) {
            int position = get_sub_group_id() * get_max_sub_group_size() + get_sub_group_local_id();
            int4 facts = (int4)(position, work_group_scan_exclusive_add(1), column(), row(get_image_width(out) & 3));
            write_imagei(out, (int2)(get_global_id(0), get_global_id(1)), facts);
        }";
    let mut header = "dimensions: 2\n".to_owned();
    for (width, height) in [(12, 12), (8, 8), (6, 4), (4, 20), (2, 4), (7, 3)] {
        let texels = list((0..width * height).flat_map(|at| [at, at, at % width, at / width]));
        header += &format!(
            "[test]\nglobal_size: {width} {height} 0\nlocal_size: {width} {height} 0\n\
             arg_out: 0 image int4 {texels} {} SIGNED_INT32\n",
            image(width, height)
        );
    }
    let targets = [
        "tgllp --simd 8",
        "tgllp --simd 16",
        "tgllp --simd 32",
        "dg2 --simd 8",
        "mtl --simd 32",
        "bmg --simd 16",
        "ptl --simd 32",
    ];
    passes(&header, source, &targets);
}

#[test]
fn a_kernel_that_cannot_tell_the_order_takes_any() {
    let source = "kernel void k(write_only image2d_t out) {
        write_imagei(out, (int2)(get_global_id(0), get_global_id(1)), (int4)(get_local_id(0), get_local_id(1), 0, 0));
    }";
    let texels = list((0..20 * 12).flat_map(|at| [at % 20 % 12, at / 20, 0, 0]));
    let header = format!(
        "[test]\ndimensions: 2\nglobal_size: 20 12 0\nlocal_size: 12 12 0\narg_out: 0 image int4 {texels} {} SIGNED_INT32",
        image(20, 12)
    );
    passes(
        &header,
        source,
        &["tgllp --simd 32", "dg2 --simd 8", "bmg --simd 16", "bmg --simd 32", "tgllp --compiler igc"],
    );
}

/// Intel's code has its own formula for a thread's number, so it checks the fields that the definitions give.
#[test]
fn each_thread_finds_its_own_private_memory() {
    let mut program = Program::opencl(
        "int sum(int n) { volatile int own[2] = {n, 1}; return n ? sum(n - 1) + own[0] * own[1] : 0; }
        kernel void k(global int *out) { out[get_global_id(0)] = sum(get_global_id(0) % 3); }",
    );
    program.launch("k", 128, 2).expect((0..128).map(|i| [0, 1, 3][i % 3]));
    program.passes_on(&["tgllp"]);
    for platform in ["dg2", "mtl", "pvc", "lnl", "bmg", "ptl"] {
        program.passes_on(&[platform, &format!("{platform} --compiler igc")]);
    }
}

#[test]
fn private_memory_starts_as_never_written() {
    let source = "kernel void k(global int *out, int at) { volatile int own[100]; own[at] = 1; *out = own[7]; }";
    let run = |at| {
        xegen_on("k.cl", source, &format!("run k.cl -p bmg --kernel k --global 1 --arg out=zeros:int:1 --arg at={at}"))
    };
    run(7).succeeded();
    run(8).failed_with(1, &["never"]);
}

/// The simulator has no buffer so large, but an offset that wraps would land inside this one.
#[test]
fn an_offset_past_four_gibibytes_does_not_wrap() {
    let source = "kernel void k(global int *out, ulong at) { out[at] = 1; }";
    for platform in ["dg2", "mtl"] {
        let line = format!("run k.cl -p {platform} --kernel k --global 1 --arg out=zeros:int:4 --arg at=1073741824");
        xegen_on("k.cl", source, &line).failed_with(1, &["out-of-bounds"]);
    }
}

#[test]
fn small_buffers_and_images_are_reached_in_either_mode() {
    let source = "kernel void k(global int *in, read_only image2d_t image, global int *out, sampler_t how) {
        const sampler_t fixed = CLK_ADDRESS_CLAMP;
        int i = get_global_id(0);
        out[i] = in[i] + read_imagei(image, how, (int2)(i + 1, 0)).x + read_imagei(image, fixed, (int2)(i + 1, 0)).y;
    }";
    let header = format!(
        "[test]\nglobal_size: 2 0 0\narg_in: 0 buffer int[2] 100 200\narg_in: 1 image int4 1 2 3 4 5 60 7 8 {} SIGNED_INT32\n\
         arg_out: 2 buffer int[2] 165 205\narg_in: 3 sampler normalized_coords 0 addressing_mode CLAMP_TO_EDGE filter_mode NEAREST",
        image(2, 1)
    );
    passes(&header, source, &["bmg --compiler igc-ir"]);
    let (small, bindless) = ("-cl-xegen-buffers-below-4GB", "-cl-intel-use-bindless-mode");
    for (options, wanted) in
        [("-w", "flat["), (small, "bti(2)"), (bindless, "flat["), (&format!("{small} {bindless}"), "bss(")]
    {
        passes(&format!("build_options: {options}\n{header}"), source, &["dg2", "bmg"]);
        let visa = xegen_on("k.cl", source, &format!("compile k.cl -p dg2 {options}")).succeeded();
        assert!(visa.lines().any(|line| line.contains("lsc_store") && line.contains(wanted)), "{visa}");
    }
}

/// A descriptor numbers 16 samplers. For the others, the finalizer moves the table's start in the header.
#[test]
fn a_kernel_may_have_more_than_sixteen_samplers() {
    let parameters: String = (0..16).map(|n| format!(", sampler_t s{n}")).collect();
    let source = format!(
        "kernel void k(global float4 *out, read_only image2d_t image{parameters}) {{
            const sampler_t fixed = CLK_FILTER_LINEAR;
            *out = read_imagef(image, fixed, out->xy);
        }}"
    );
    let visa = xegen_on("k.cl", &source, "compile k.cl -p bmg").succeeded();
    assert!(visa.lines().any(|line| line.contains("sample_") && line.contains("0x8000:uw")), "{visa}");
    finalizes("k.cl", &source, "-p bmg");
}

#[test]
fn a_vector_too_long_for_the_registers_is_indexed() {
    let source = "target triple = \"spir64\"
        declare spir_func i64 @_Z13get_global_idj(i32)
        define spir_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in, i32 %at) {
          %i = call spir_func i64 @_Z13get_global_idj(i32 0)
          %from = getelementptr i32, ptr addrspace(1) %in, i64 %i
          %old = load volatile <64 x i32>, ptr addrspace(1) %from, align 4
          %new = insertelement <64 x i32> %old, i32 -7, i32 %at
          %chosen = extractelement <64 x i32> %new, i64 %i
          %to = getelementptr i32, ptr addrspace(1) %out, i64 %i
          store i32 %chosen, ptr addrspace(1) %to
          ret void
        }";
    let expected = (0..40).map(|i| if i == 33 { -7 } else { 2 * i });
    Program::llvm(source)
        .launch("k", 40, 40)
        .expect(expected)
        .input(0..104)
        .value(33)
        .passes_on(&["bmg --simd 32", "dg2 --simd 16"]);
    finalizes("k.ll", source, "-p bmg --simd 32 -w");

    let visa = |count| {
        format!(
            ".kernel k\n.decl V v_type=G type=ud num_elts={count}\n.decl A v_type=A num_elts=1\n\
             addr_add (M1_NM, 1) A(0)<1> &V[0] 0x0:uw\nret (M1, 1)\n"
        )
    };
    xegen_on("k.visaasm", visa(1024), "verify k.visaasm -p bmg").succeeded();
    let refused = xegen_on("k.visaasm", visa(2048), "verify k.visaasm -p bmg");
    assert!(refused.status == 1 && (refused.out + &refused.messages).contains("8192 bytes do not fit"));
}
