//! `xegen compile`: its files, its options, and bad input.

use std::fs;
use std::process::Command;

use crate::support::{random, xegen_in, xegen_on};

const SCALE: &str = "kernel void scale(global float *x) { x[get_global_id(0)] *= exp(x[0]) / 1.5; }\n";

#[test]
fn emitted_llvm_compiles_to_the_same_visa() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("k.cl"), SCALE).unwrap();
    let run = |line: &str| xegen_in(folder.path(), line);
    run("compile k.cl -p BMG-G21 -cl-mad-enable -cl-denorms-are-zero --emit llvm -o k.ll").succeeded();
    assert_eq!(
        run("compile k.ll -p bmg").succeeded(),
        run("compile k.cl -p bmg -cl-mad-enable -cl-denorms-are-zero").succeeded()
    );
    run("compile k.ll -p dg2").failed_with(1, &["optimized for bmg"]);
}

#[test]
fn a_file_as_an_editor_saves_it_gives_the_same_code() {
    let clean = xegen_on("k.cl", SCALE, "compile k.cl -p dg2").succeeded();
    let saved = format!("\u{feff}/* é */ {}", SCALE.replace('\n', "\r\n"));
    assert_eq!(xegen_on("ké.cl", saved, "compile ké.cl -p dg2").succeeded(), clean);
}

#[test]
fn outputs_appear_together_or_not_at_all() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    fs::create_dir(path("headers")).unwrap();
    fs::write(path("headers/my value.h"), "#define VALUE (N + 1)\n").unwrap();
    fs::write(path("k.cl"), "#include \"my value.h\"\nkernel void k(global int *x) { *x = VALUE; }").unwrap();
    xegen_in(folder.path(), "compile k.cl -p bmg -I headers -DN=4 -MD -o out").succeeded();
    assert_eq!(
        fs::read_to_string(path("out.d")).unwrap(),
        "out/k.visaasm out/module.zeinfo: k.cl \\\n  headers/my\\ value.h\n"
    );
    let before = fs::read(path("out/k.visaasm")).unwrap();
    xegen_in(folder.path(), "compile k.cl -p bmg -Iheaders -o out")
        .failed_with(1, &["undeclared identifier 'N'", "k.cl:2:37"]);
    assert_eq!((fs::read(path("out/k.visaasm")).unwrap(), fs::read_dir(path("out")).unwrap().count()), (before, 2));
}

#[test]
fn a_kernels_name_cannot_leave_the_folder() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("k.ll"), "define spir_kernel void @\"../a b\"() { ret void }").unwrap();
    xegen_in(folder.path(), "compile k.ll -p bmg -o out").succeeded();
    assert!(folder.path().join("out/%2E.%2Fa%20b.visaasm").exists());
}

#[test]
fn wrong_usage_has_status_2() {
    for (arguments, word) in [
        ("-p gen4", "platform"),
        ("-p bmg --simd 8", "SIMD8"),
        ("-p bmg -cl-fast", "-cl-fast"),
        ("-p bmg --emit zebin", "--output"),
    ] {
        xegen_on("k.cl", SCALE, &format!("compile k.cl {arguments}")).failed_with(2, &[word]);
    }
}

#[test]
fn what_cannot_be_compiled_is_named_with_its_place() {
    let source = |body: &str| format!("int missing(int);\nkernel void k(global int *x) {{\n{body}\n}}");
    let compile = |body: &str, platform: &str| xegen_on("k.cl", source(body), &format!("compile k.cl -p {platform}"));
    compile("*x = missing(1);", "bmg").failed_with(1, &["undefined function `missing`", "k.cl:3:6", "bmg"]);
    compile("double d = *x; *x = d / 3;", "tgllp").failed_with(1, &["double", "k.cl:3:", "tgllp"]);
    compile("*x = intel_sub_group_i8_i8_matrix_mad_k32(*x, (int8)1, 0);", "tgllp")
        .failed_with(1, &["`dpas`", "k.cl:3:", "tgllp"]);
}

#[test]
fn malformed_llvm_is_refused() {
    let call = |declared: &str, used: &str| {
        format!("declare {declared}\ndefine spir_kernel void @k(i32 %n) {{\ncall {used}\nret void\n}}")
    };
    let fence = |flag: &str| format!("void @llvm.genx.GenISA.LSCFence(i32{flag}, i32{flag}, i32{flag})");
    for (text, words) in [
        ("define void @k() {\n  ret i32".to_owned(), "m.ll:2:"),
        ("target triple = \"x86_64-pc-linux-gnu\"".to_owned(), "x86_64"),
        ("define void @k() {\n%a = add i32 %a, 1\nret void\n}".to_owned(), "invalid IR"),
        (call("void @llvm.genx.GenISA.nonsense()", "void @llvm.genx.GenISA.nonsense()"), "unknown intrinsic"),
        (call("void @llvm.genx.GenISA.LSCFence(i32)", "void @llvm.genx.GenISA.LSCFence(i32 0)"), "takes 3 operands"),
        (call(&fence(""), &fence(" %n")), "must be a constant"),
    ] {
        xegen_on("m.ll", text, "compile m.ll -p bmg").failed_with(1, &[words]);
    }
    xegen_on("m.bc", b"BC\xc0\xde\x35\x14", "compile m.bc -p bmg").failed_with(1, &["m.bc"]);
}

#[test]
fn damaged_spirv_is_compiled_or_refused() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("k.cl"), SCALE).unwrap();
    assert!(
        Command::new("clang-22")
            .args(["-c", "-target", "spirv64", "k.cl", "-o", "k.spv"])
            .current_dir(&folder)
            .status()
            .unwrap()
            .success()
    );
    let whole = fs::read(folder.path().join("k.spv")).unwrap();
    assert!(xegen_on("k.spv", &whole, "compile k.spv -p bmg").succeeded().contains("scale"));
    xegen_on("k.spv", &whole[..whole.len() - 6], "compile k.spv -p bmg").failed_with(1, &["truncated"]);
    for bits in random(11).take(40) {
        let mut damaged = whole.clone();
        damaged[(bits >> 8) as usize % whole.len() / 2 * 2] = bits as u8 % 64;
        let outcome = xegen_on("k.spv", damaged, "compile k.spv -p bmg");
        assert!(outcome.status <= 1, "{}", outcome.messages);
    }
}

#[test]
fn an_included_file_may_use_intels_extensions() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("swap.h"), "int swap(int x) { return intel_sub_group_shuffle_xor(x, 1); }").unwrap();
    fs::write(folder.path().join("k.cl"), "#include \"swap.h\"\nkernel void k(global int *x) { *x = swap(*x); }")
        .unwrap();
    xegen_in(folder.path(), "compile k.cl -p bmg").succeeded();
}

#[test]
fn optimization_can_be_turned_off() {
    let source = "int twice(int x) { return 2 * x; }
        kernel void k(global int *p) { p += 4 * get_global_id(0); for (int i = 0; i < 3; i++) p[3] += twice(p[i]); }
        kernel void pair(global int *p) { p += 2 * get_global_id(0); p[0] = 1; p[1] = 2; }";
    // A call, a loop, and two stores in place of one.
    let marks = |option: &str| {
        let visa =
            |kernel| xegen_on("k.cl", source, &format!("compile k.cl -p bmg --kernel {kernel} {option}")).succeeded();
        let looping = visa("k");
        (
            looping.contains("call "),
            looping.contains("goto ") || looping.contains("jmp "),
            visa("pair").matches("lsc_store").count(),
        )
    };
    assert_eq!(["", "-ze-opt-level=2"].map(marks), [(false, false, 1); 2]);
    assert_eq!(["-cl-opt-disable", "-ze-opt-disable", "-ze-opt-level=O0"].map(marks), [(true, true, 2); 3]);
}

#[test]
fn intels_spellings_reach_the_binary() {
    let source = "kernel void k(global float *p, read_only image2d_t image) { *p /= read_imagef(image, (int2)0).x; }";
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("k.cl"), source).unwrap();
    let binary = |flags: &str| {
        xegen_in(folder.path(), &format!("ocloc -file k.cl -device dg2 -o k.bin {flags}")).succeeded();
        String::from_utf8_lossy(&fs::read(folder.path().join("k.bin")).unwrap()).into_owned()
    };
    let usual = binary("-stateful_address_mode bindful");
    for (flags, words) in [
        ("-stateful_address_mode bindless", "addrmode: bindless"),
        ("-internal_options -ze-intel-use-bindless-images", "addrmode: bindless"),
        ("-internal_options -cl-intel-disableEUFusion", "require_disable_eufusion: true"),
        ("-options -ze-opt-large-register-file", "grf_count: 256"),
        ("-force_stos_opt", "buffer_offset"),
    ] {
        assert!(binary(flags).contains(words) && !usual.contains(words), "{flags}");
    }
    let exact = binary("-options -ze-fp32-correctly-rounded-divide-sqrt");
    assert!(exact != usual && exact == binary("-options -cl-fp32-correctly-rounded-divide-sqrt"));
}
