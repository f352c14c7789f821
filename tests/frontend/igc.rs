//! IGC's passes, metadata and dialect.

use crate::support::{Program, xegen_in, xegen_on};

fn opt(text: &str, arguments: &str) -> String {
    xegen_on("m.ll", text, &format!("opt m.ll -p {arguments}")).succeeded()
}

fn matrix_kernel(condition: &str) -> String {
    format!(
        "define spir_kernel void @k(ptr addrspace(1) %out, i16 %uniform, i32 %a, <8 x i32> %b) {{
          %id = call i16 @llvm.genx.GenISA.getLocalID.X()
          %c = icmp eq i16 {condition}, 0
          br i1 %c, label %then, label %end
        then:
          %r = call float @llvm.genx.GenISA.sub.group.dpas.f32(float 0.0, i32 %a, <8 x i32> %b, i32 12, i32 12, i32 8, i32 1, i1 false)
          store float %r, ptr addrspace(1) %out
          br label %end
        end:
          ret void
        }}
        declare i16 @llvm.genx.GenISA.getLocalID.X()
        declare float @llvm.genx.GenISA.sub.group.dpas.f32(float, i32, <8 x i32>, i32, i32, i32, i32, i1)"
    )
}

#[test]
fn a_divergent_matrix_product_disables_fusion_on_every_platform() {
    for platform in ["dg2", "pvc", "tgllp"] {
        for (condition, decision) in [("%id", true), ("%uniform", false)] {
            let text = opt(&matrix_kernel(condition), &format!("{platform} --passes igc-dpas-scan"));
            assert!(text.contains(&format!("!{{!\"DisableEUFusion\", i1 {decision}}}")), "{text}");
        }
    }
    let report =
        xegen_on("m.ll", matrix_kernel("%id"), "compile m.ll -p dg2 --simd 8 -o out --report /dev/stdout").succeeded();
    assert!(report.contains("\"DisableEUFusion\": true"), "{report}");
}

#[test]
fn only_what_may_be_split_is_broken_down() {
    let module = "define <2 x float> @f(<2 x float> %x) {
          %a = call <2 x float> @llvm.fmuladd.v2f32(<2 x float> %x, <2 x float> %x, <2 x float> %x)
          %b = call <2 x float> @llvm.fma.v2f32(<2 x float> %a, <2 x float> %x, <2 x float> %x)
          ret <2 x float> %b
        }
        !IGCMetadata = !{!0}\n!0 = !{!\"ModuleMD\", !1, null, !2}\n!1 = !{!\"compOpt\", !2}\n!2 = !{!\"Kept\", i32 7}";
    let strict = opt(module, "bmg --passes breakdown-intrinsics");
    assert_eq!(
        (strict.matches("fmul contract").count(), strict.matches("call <2 x float> @llvm.fma.").count()),
        (1, 1)
    );
    assert!(!strict.contains("MadEnable"));
    let loose =
        opt(module, "bmg --passes breakdown-intrinsics --needs-breakdown-mul-add -cl-unsafe-math-optimizations");
    assert_eq!(loose.matches("fadd contract").count(), 2);
    assert!(
        loose.contains("!{!\"MadEnable\", i1 true}")
            && loose.contains("!{!\"Kept\", i32 7}")
            && loose.contains(", null, "),
        "{loose}"
    );
}

#[test]
fn a_split_keeps_its_place_in_the_source() {
    let text = xegen_on(
        "k.cl",
        "kernel void k(global float *x) {\n x[0] = x[1] * x[2] + x[3];\n}",
        "opt k.cl -p bmg -g --passes breakdown-intrinsics",
    )
    .succeeded();
    let place =
        |opcode| text.lines().find(|line| line.contains(opcode)).and_then(|line| line.split_once("!dbg ")).unwrap().1;
    assert_eq!(place("fmul contract"), place("fadd contract"));
    assert!(text.contains(&format!("{} = !DILocation(line: 2,", place("fmul contract"))), "{text}");
}

#[test]
fn disabled_fusion_reaches_the_driver_and_the_finalizer_where_threads_are_fused() {
    for (platform, lanes, is_fused) in [("dg2", 8, true), ("pvc", 16, false)] {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("m.ll"), matrix_kernel("%id")).unwrap();
        xegen_in(folder.path(), &format!("compile m.ll -p {platform} --simd {lanes} -o out")).succeeded();
        let read = |name| std::fs::read_to_string(folder.path().join("out").join(name)).unwrap();
        assert_eq!(read("module.zeinfo").contains("require_disable_eufusion: true"), is_fused);
    }
    // Fused threads that part within nested calls are all that the finalizer has to know about.
    for is_disabled in [false, true] {
        let module = format!(
            "define spir_kernel void @k(ptr addrspace(1) %p) {{\ncall void @f(ptr addrspace(1) %p)\nret void\n}}
            define void @f(ptr addrspace(1) %p) {{\ncall void @f(ptr addrspace(1) %p)\nstore i32 0, ptr addrspace(1) %p\nret void\n}}
            !igc.functions = !{{!1}}\n!1 = !{{ptr @k, !{{}}}}
            !IGCMetadata = !{{!0}}\n!0 = !{{!\"ModuleMD\", !{{!\"compOpt\", !{{!\"DisableEUFusion\", i1 {is_disabled}}}}}}}"
        );
        assert_eq!(
            xegen_on("m.ll", module, "compile m.ll -p dg2").succeeded().contains("-fusedCallWA 1"),
            !is_disabled
        );
    }
}

#[test]
fn ray_tracing_arguments_reach_listed_functions_through_recursion() {
    let module = "define spir_kernel void @k() {\ncall void @even()\ncall void @unlisted()\nret void\n}
        define void @even() {\ncall void @odd()\nret void\n}
        define void @odd() {
          %p = call ptr addrspace(1) @llvm.genx.GenISA.GlobalBufferPointer()
          store i32 1, ptr addrspace(1) %p
          call void @even()
          ret void
        }
        define void @unlisted() {\n%id = call i16 @llvm.genx.GenISA.AsyncStackID()\nret void\n}
        declare ptr addrspace(1) @llvm.genx.GenISA.GlobalBufferPointer()
        declare i16 @llvm.genx.GenISA.AsyncStackID()
        !igc.functions = !{!0, !1, !2}
        !0 = !{ptr @k, !{!{!\"function_type\", i32 0}}}\n!1 = !{ptr @even, !3}\n!2 = !{ptr @odd, !3}\n!3 = !{!{!\"function_type\", i32 2}}";
    let text = opt(module, "bmg --passes raytracing-intrinsic-analysis");
    for expected in [
        "@k(ptr addrspace(1) %globalPointer)",
        "call void @even(ptr addrspace(1) %globalPointer)",
        "store i32 1, ptr addrspace(1) %globalPointer",
        "!{i32 55}",
        "define void @unlisted()",
        "%id = call",
    ] {
        assert!(text.contains(expected), "no `{expected}` in:\n{text}");
    }
    assert!(!text.contains("stackID"));
}

#[test]
fn uniformity_is_printed_by_scope() {
    let module = "define spir_kernel void @k(i32 %n, <8 x i32> %r0, i16 %localIdX, i16 %localIdY) {
        entry:
          %launch = add i32 %n, 1
          %group = extractelement <8 x i32> %r0, i32 1
          %row = zext i16 %localIdY to i32
          %lane = call i16 @llvm.genx.GenISA.simdLaneId()
          %strided = shl i16 %lane, 2
          %test = icmp eq i16 %localIdX, 3
          br i1 %test, label %some, label %all
        some:
          br label %all
        all:
          %merged = phi i32 [0, %entry], [1, %some]
          ret void
        }
        declare i16 @llvm.genx.GenISA.simdLaneId()
        !igc.functions = !{!0}
        !0 = !{ptr @k, !{!{!\"thread_group_size\", i32 32, i32 4, i32 1}, !{!\"implicit_arg_desc\", !{i32 0}, !{i32 8}, !{i32 9}}}}";
    let text = opt(module, "bmg --passes print-uniformity").split_whitespace().collect::<Vec<_>>().join(" ");
    for expected in [
        "uniform(launch) %launch",
        "uniform(work-group) %group",
        "uniform(thread) %row",
        "strided(4) %strided",
        "varying %merged",
        "some: divergent",
        "all: convergent",
    ] {
        assert!(text.contains(expected), "no `{expected}` in:\n{text}");
    }
}

#[test]
fn todays_reductions_have_a_predicate() {
    Program::opencl(
        "__attribute__((intel_reqd_sub_group_size(16))) kernel void k(global int *in, global int *out) {
            out[get_global_id(0)] = sub_group_reduce_add(in[get_global_id(0)]);
        }",
    )
    .launch("k", 16, 16)
    .input(0..16)
    .expect([120; 16])
    .passes_on(&["bmg --compiler igc-ir"]);
}

#[test]
fn what_igc_gives_its_emitter_runs() {
    let expected = (0..16).map(|i| (i * 7 % 5 * 100 + i) + (15 - i) + [2, 3, 5, 7][i as usize % 4]);
    Program::opencl(
        "constant int primes[] = {2, 3, 5, 7};
        kernel void k(global int *in, global int *out) {
            local int shared[16]; int own[300], i = get_global_id(0);
            for (int n = 0; n < in[15] * 20; n++) own[n] = n * 100 + i;
            shared[i] = in[i];
            barrier(CLK_LOCAL_MEM_FENCE);
            atomic_add(out + i, own[in[i] * 7 % 5] + shared[15 - i] + primes[i % 4]);
        }",
    )
    .launch("k", 16, 16)
    .input(0..16)
    .expect(expected)
    .passes_on(&["bmg --compiler igc-ir", "dg2 --compiler igc-ir", "tgllp --compiler igc-ir"]);
}
