//! `xegen test` and `xegen run`, as a user drives them.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use npyz::WriterBuilder;
use rayon::prelude::*;
use tempfile::TempDir;

struct Outcome {
    status: Option<i32>,
    stdout: String,
    stderr: String,
}

fn xegen(folder: &Path, arguments: &str) -> Outcome {
    let mut command = Command::new(env!("CARGO_BIN_EXE_xegen"));
    let output = command.current_dir(folder).args(arguments.split_whitespace()).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Outcome { status: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
}

fn folder_with(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    folder
}

#[track_caller]
fn assert_mentions(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "`{part}` is not in:\n{text}"));
}

#[test]
fn the_cases_pass_on_every_platform() {
    for platform in xegen::Platform::all() {
        let outcome = xegen(Path::new(env!("CARGO_MANIFEST_DIR")), &format!("test tests/cases -p {platform}"));
        assert_eq!(outcome.status, Some(0), "{platform}: {}{}", outcome.stdout, outcome.stderr);
    }
}

#[test]
fn a_barrier_loop_runs_as_machine_code_on_every_device() {
    let line = "test tests/cases/barrier-loop-opposite-branches.cl --native -p 12.0.0:";
    let outcome = xegen(Path::new(env!("CARGO_MANIFEST_DIR")), line);
    assert_eq!(outcome.status, Some(0), "{}{}", outcome.stdout, outcome.stderr);
    assert!(outcome.stdout.matches("1 passed, 0 failed").count() >= 47, "{}", outcome.stdout);
}

/// A case with a required sub-group size keeps its own width.
fn each_case_passes_and_gets_a_binary(targets: &[String]) {
    let (cases, out) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases"), tempfile::tempdir().unwrap());
    let names = fs::read_dir(&cases).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let programs: Vec<_> = names.filter(|name| !name.ends_with(".program_test")).collect();
    let options_of = |name: &str| {
        let text = fs::read_to_string(cases.join(name)).unwrap();
        let value = |key| text.lines().find_map(|line| Some(line.strip_prefix(key)?.split('#').next()?.trim()));
        let standard =
            value("clc_version_min:").map(|version| format!("-cl-std=CL{}.{}", &version[..1], &version[1..]));
        format!("{} {}", standard.unwrap_or_default(), value("build_options:").unwrap_or_default())
    };
    targets.par_iter().for_each(|target| {
        let outcome = xegen(&cases, &format!("test . -p {target}"));
        let has_no_images = |name: &&String| outcome.stdout.contains(&format!("SKIP ./{name}: needs images"));
        let summary = format!(" 0 failed, {} skipped\n", programs.iter().filter(has_no_images).count());
        assert!(outcome.stdout.ends_with(&summary), "{target}: {}{}", outcome.stdout, outcome.stderr);
        for name in programs.iter().filter(|name| !has_no_images(name)) {
            let binary = out.path().join(target.replace(' ', ""));
            let line = format!(
                "compile {name} -p {target} {} --finalizer intel --emit zebin -o {}",
                options_of(name),
                binary.display()
            );
            let outcome = xegen(&cases, &line);
            assert_eq!(outcome.status, Some(0), "{line}: {}", outcome.stderr);
        }
    });
}

#[test]
fn the_cases_get_binaries_on_every_platform_at_every_width() {
    let narrow = ["tgllp", "dg2", "mtl"].map(|platform| (platform, &[8, 16, 32][..]));
    let wide = ["pvc", "lnl", "bmg", "ptl", "nvlp"].map(|platform| (platform, &[16, 32][..]));
    let pairs =
        narrow.into_iter().chain(wide).flat_map(|(platform, widths)| widths.iter().map(move |it| (platform, it)));
    each_case_passes_and_gets_a_binary(
        &pairs.map(|(platform, lanes)| format!("{platform} --simd {lanes}")).collect::<Vec<_>>(),
    );
}

fn doubling_test(requirement: &str, expected: &str) -> String {
    format!(
        "/*!\n[config]\n{requirement}\n[test]\nkernel_name: twice\nglobal_size: 3 0 0\n\
         arg_in: 0 buffer int[3] 1 2 3\narg_out: 0 buffer int[3] {expected}\n!*/\n\
         kernel void twice(global int *x) {{ x[get_global_id(0)] *= 2; }}\n"
    )
}

#[test]
fn files_are_counted_and_a_mismatch_is_shown() {
    let as_saved_on_windows = format!("\u{feff}// Größe\n{}", doubling_test("", "2 4 6")).replace('\n', "\r\n");
    let folder = folder_with(&[
        ("a b.cl", &as_saved_on_windows),
        ("wrong.cl", &doubling_test("", "2 5 6")),
        ("double.cl", &doubling_test("require_device_extensions: cl_khr_fp64", "0 0 0")),
        ("broken.program_test", "[config]\nexpect_build_fail: true\n[program source]\nkernel void k( {}\n"),
    ]);
    let outcome = xegen(folder.path(), "test . -p tgllp");
    assert_eq!(outcome.status, Some(1));
    assert_mentions(
        &outcome.stdout,
        &["FAIL ./wrong.cl", "index 1: expected 5 (0x5), actual 4 (0x4)", "needs cl_khr_fp64"],
    );
    assert_eq!(outcome.stdout.lines().last(), Some("2 passed, 1 failed, 1 skipped"));
}

const KERNELS: &str = "\
kernel void saxpy(float a, global const float *x, global float *y) {
    y[get_global_id(0)] += a * x[get_global_id(0)];
}
kernel void race(global int *out, local int *shared) {
    shared[get_local_id(0)] = get_local_id(0);
    out[get_local_id(0)] = shared[63 - get_local_id(0)];
}
kernel void skip(global int *out) {
    if (get_local_id(0) < 40) barrier(CLK_GLOBAL_MEM_FENCE);
}
kernel void spin(volatile global int *out) {
    while (!*out);
}
kernel void blur(read_only image2d_t image, sampler_t sampler, global float *out) {
    out[get_global_id(0)] = read_imagef(image, sampler, (float2)(get_global_id(0), 1)).x;
}
";

/// The array `[[0, 1, 2], [3, 4, 5]]`, stored by columns.
fn folder_with_kernels() -> TempDir {
    let folder = folder_with(&[("k.cl", KERNELS)]);
    let options = npyz::WriteOptions::new().default_dtype().order(npyz::Order::Fortran).shape(&[2, 3]);
    let mut writer = options.writer(File::create(folder.path().join("x.npy")).unwrap()).begin_nd().unwrap();
    writer.extend([0f32, 3.0, 1.0, 4.0, 2.0, 5.0]).unwrap();
    writer.finish().unwrap();
    folder
}

fn saved(folder: &TempDir) -> (Vec<u64>, Vec<f32>) {
    let file = npyz::NpyFile::new(File::open(folder.path().join("out.npy")).unwrap()).unwrap();
    (file.shape().to_vec(), file.into_vec().unwrap())
}

#[test]
fn run_reads_and_writes_arrays() {
    let folder = folder_with_kernels();
    let outcome = xegen(
        folder.path(),
        "run k.cl -p bmg --kernel saxpy --global 6 --arg a=-2 --arg x=x.npy --arg y=x.npy --save y=out.npy",
    );
    assert_eq!(outcome.status, Some(0), "{}", outcome.stderr);
    assert_eq!(saved(&folder), (vec![2, 3], vec![0.0, -1.0, -2.0, -3.0, -4.0, -5.0]));

    let arguments = "--arg image=x.npy --arg sampler=linear,clamp_to_edge --arg out=zeros:float:4 --save out=out.npy";
    let outcome = xegen(folder.path(), &format!("run k.cl -p dg2 --kernel blur --global 4 {arguments}"));
    assert_eq!(outcome.status, Some(0), "{}", outcome.stderr);
    assert_eq!(saved(&folder), (vec![4], vec![1.5, 2.0, 3.0, 3.5]));
}

#[test]
fn run_reports_what_is_wrong_and_saves_nothing() {
    let folder = folder_with_kernels();
    let saxpy = "saxpy --arg x=x.npy --save y=out.npy";
    for (arguments, parts) in [
        (
            format!("{saxpy} --arg a=1 --arg y=zeros:float:4"),
            &["k.cl:2: out-of-bounds", "(`x`), which has 24", "vISA line"][..],
        ),
        (
            format!("{saxpy} --arg a=1 --arg y=zeros:double:64"),
            &["the array holds double, and the kernel takes float*"],
        ),
        (format!("{saxpy} --arg a=one --arg y=zeros:float:64"), &["argument `a`: `one` is not a value of type float"]),
        (format!("{saxpy} --arg y=zeros:float:64"), &["argument `a` is missing"]),
        ("race --arg out=zeros:int:64 --arg shared=zeros:int:64".into(), &["k.cl:5: race on local memory"]),
        ("skip --arg out=zeros:int:1".into(), &["k.cl:9: not all", "reach this barrier"]),
        ("spin --arg out=zeros:int:1 --max-steps 5000".into(), &["k.cl:12: ", "after 5000 steps"]),
    ] {
        let outcome = xegen(folder.path(), &format!("run k.cl -p bmg --global 64 --local 64 --kernel {arguments}"));
        assert_eq!(outcome.status, Some(1), "{arguments}");
        assert_mentions(&outcome.stderr, parts);
    }
    assert!(!folder.path().join("out.npy").exists());
}

#[test]
fn counts_grow_with_the_trips_and_the_threads() {
    let folder = folder_with(&[(
        "k.cl",
        "kernel void k(global volatile int *p, int n) { while (n--) p[get_global_id(0)] = n; }",
    )]);
    let counts = |threads: u32, trips: u32| {
        let words = format!("--global {} --local 16 --arg p=zeros:int:64 --arg n={trips}", 16 * threads);
        let outcome = xegen(folder.path(), &format!("run k.cl -p bmg --simd 16 --kernel k {words} --counts c.json"));
        assert_eq!(outcome.status, Some(0), "{}", outcome.stderr);
        let row: serde_json::Value = serde_json::from_slice(&fs::read(folder.path().join("c.json")).unwrap()).unwrap();
        assert_eq!((&row["kernel"], &row["simd"]), (&"k".into(), &16.into()));
        ["instructions", "messages"].map(|key| row[key].as_u64().unwrap())
    };
    let [instructions, messages] = counts(1, 5);
    assert!(messages == 5 && instructions > 15);
    assert_eq!(counts(3, 5), [3 * instructions, 15]);
    assert_eq!(counts(1, 9)[1], 9);
}

#[test]
fn an_expected_value_must_fit_its_type() {
    for (ty, given, expected, passes) in [
        ("uchar", "44", "300", false),
        ("uchar", "255", "-1", false),
        ("int", "2", "0x100000002", false),
        ("char", "127", "-129", false),
        ("float", "inf", "1e39", false),
        // As in piglit's own tests: the bits of the unsigned type, and a copy of an input that wraps too.
        ("char", "-67", "189", true),
        ("uchar", "0xdead", "0xdead", true),
    ] {
        let test = format!(
            "/*!\n[config]\n[test]\nkernel_name: k\narg_in: 0 buffer {ty}[1] {given}\n\
             arg_out: 0 buffer {ty}[1] {expected}\n!*/\nkernel void k(global {ty} *p) {{}}"
        );
        let said = xegen(folder_with(&[("k.cl", &test)]).path(), "test k.cl -p bmg").stdout;
        let refusal = format!("k.cl:3: argument 0: the expected value {expected} does not fit in {ty}");
        assert_mentions(&said, &[if passes { "1 passed" } else { &refusal }]);
    }
}

#[test]
fn run_and_test_take_the_options_of_compile_and_warn() {
    let source = "/*!\n[config]\n[test]\nkernel_name: k\narg_out: 0 buffer int[1] 7\n\
        [test]\nkernel_name: other\narg_out: 0 buffer int[1] 1\n!*/
        kernel void k(global int *p) { int unused; *p = (double)N / 2; }
        kernel void other(global int *p) {}";
    let folder = folder_with(&[("k.cl", source)]);
    let options =
        "-p dg2 --kernel k -D N=15 --grf 256 -j 1 -Wunused-variable --options -cl-fp64-gen-emu -ze-opt-level 2";
    for command in ["test k.cl", "run k.cl --global 1 --arg p=zeros:int:1"] {
        let outcome = xegen(folder.path(), &format!("{command} {options}"));
        assert_eq!(outcome.status, Some(0), "{}{}", outcome.stdout, outcome.stderr);
        assert_mentions(&outcome.stderr, &["warning: unused variable 'unused'", "k.cl:10:"]);
        assert_eq!(xegen(folder.path(), &format!("{command} {options} -w")).stderr, "");
        assert_eq!(xegen(folder.path(), &format!("{command} {options} -Werror")).status, Some(1));
        assert_eq!(xegen(folder.path(), &format!("{command} -p tgllp --grf 256")).status, Some(2));
    }
}

#[test]
fn llvm_ir_without_metadata_takes_numbers() {
    let source = "define spir_kernel void @k(float %a, <2 x i16> %v, double %d, ptr addrspace(1) %out) {
        %n = extractelement <2 x i16> %v, i32 1
        %f = sitofp i16 %n to float
        %s = fptrunc double %d to float
        %p = fmul float %a, %f
        %r = fadd float %p, %s
        store float %r, ptr addrspace(1) %out
        ret void
    }";
    let folder = folder_with(&[("k.ll", source)]);
    let run = |out: &str| {
        xegen(
            folder.path(),
            &format!("run k.ll -p bmg --global 1 --arg a=2.5 --arg v=1,-3 --arg d=0.25 --arg out={out}"),
        )
    };
    assert_eq!(run("zeros:float:1 --save out=out.npy").stderr, "");
    assert_eq!(saved(&folder).1, [-7.25]);
    assert_mentions(&run("3").stderr, &["argument `out`: a pointer takes a .npy file"]);
}

#[test]
fn the_cases_pass_without_optimization() {
    for platform in ["tgllp", "dg2", "bmg"] {
        let line = format!("test tests/cases -p {platform} -cl-opt-disable");
        let outcome = xegen(Path::new(env!("CARGO_MANIFEST_DIR")), &line);
        assert_eq!(outcome.status, Some(0), "{platform}: {}{}", outcome.stdout, outcome.stderr);
    }
}
