//! Input past the limits, odd names, and a machine that fails. Malformed IR is in `frontend/command_line.rs`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use crate::support::xegen_on;
use crate::{XEGEN, command, folder_with, ocloc, outcome, run};

const SOURCE: &str = "kernel void k(global int *p) { *p = 1; }";

fn kernel(body: &str) -> String {
    format!("define spir_kernel void @k(ptr addrspace(1) %p) {{\n{body}\nret void\n}}\n")
}

fn copies(ty: &str) -> String {
    kernel(&format!("%v = load {ty}, ptr addrspace(1) %p\nstore volatile {ty} %v, ptr addrspace(1) %p"))
}

#[test]
fn nesting_and_size_have_limits() {
    let nested = |depth| copies(&format!("{}i32{}", "{".repeat(depth), "}".repeat(depth)));
    let named = |count: usize, fields: &str| {
        let link = |n: usize| format!("%t{} = type {{{}}}\n", n + 1, fields.replace('T', &format!("%t{n}")));
        format!("%t0 = type {{}}\n{}{}", (0..count).map(link).collect::<String>(), copies(&format!("%t{count}")))
    };
    xegen_on("m.ll", format!("; {}\n{}", "(".repeat(999), nested(250)), "compile m.ll -p bmg").succeeded();
    for (text, words) in [
        (nested(1_000_000), &["brackets nest more than 256 deep", "m.ll:2"][..]),
        (named(10_000, "T"), &["types nest more than 256 deep"]),
        (named(60, "T, T"), &["more than 1048576 fields"]),
        (copies("i8000000"), &["8000000 bits, and the limit is 8192"]),
        (copies("<4000000000 x i8>"), &["the limit is 32768"]),
    ] {
        xegen_on("m.ll", text, "compile m.ll -p bmg").failed_with(1, words);
    }
    let structure = |ints, read| {
        format!("typedef struct {{ int a[{ints}]; }} S; kernel void k(global int *p, S s, S t) {{ *p = {read}; }}")
    };
    for (text, words) in [
        (SOURCE.replace('1', &format!("{}1{}", "(".repeat(9999), ")".repeat(9999))), "maximum of 256"),
        (SOURCE.replace("*p = 1", "local int a[99999]; a[*p] = 1; barrier(1); *p = a[2]"), "bytes of local memory"),
        (SOURCE.replace("*p = 1", "int a[1 << 25]; a[*p] = 1; *p = a[p[1]]"), "bytes of private memory"),
        (structure(10_000, "1"), "bytes of arguments"),
        (structure(3000, "s.a[2999]"), "registers for its arguments"),
    ] {
        xegen_on("k.cl", text, "compile k.cl -p bmg").failed_with(1, &[words, "k.cl:1:"]);
    }
    let folder = tempfile::tempdir().unwrap();
    fs::File::create(folder.path().join("k.ll")).unwrap().set_len(1 << 32).unwrap();
    outcome(&mut command(folder.path(), XEGEN, "compile k.ll -p bmg")).failed_with(1, &["larger than 256 MiB"]);
}

#[test]
fn truncated_bitcode_is_refused() {
    let folder = folder_with(&[("k.cl", SOURCE)]);
    run(folder.path(), "clang-22", "-c -target spir64 -emit-llvm k.cl");
    let whole = fs::read(folder.path().join("k.bc")).unwrap();
    xegen_on("k.bc", &whole, "compile k.bc -p bmg").succeeded();
    for length in [0, 4, 64, whole.len() / 8 * 4] {
        xegen_on("k.bc", &whole[..length], "compile k.bc -p bmg").failed_with(1, &["k.bc"]);
    }
}

/// Each file is clang's output with one bit changed.
#[test]
fn bitcode_that_brings_llvm_down_is_refused() {
    let folder = format!("{}/tests/tool", crate::ROOT);
    let compile = |name: &str| command(folder.as_ref(), XEGEN, &format!("compile {name} -p bmg"));
    outcome(&mut compile("takes_all_memory.bc")).failed_with(1, &["the bitcode is damaged"]);
    outcome(compile("crashes.bc").env("PATH", "/nowhere")).failed_with(1, &["LLVM crashed while reading"]);
}

#[test]
fn a_missing_or_crashing_program_is_named() {
    let folder = folder_with(&[("k.ll", &kernel("")), ("ocloc", "#!/bin/sh\nkill -SEGV $$\n")]);
    let (folder, crashing) = (folder.path(), folder.path().join("ocloc"));
    fs::set_permissions(&crashing, fs::Permissions::from_mode(0o755)).unwrap();
    let with = |name, value: &std::path::Path, line| outcome(command(folder, XEGEN, line).env(name, value));
    let nowhere = folder.join("nowhere");
    let zebin = "compile k.ll -p bmg --finalizer intel --emit zebin -o k.bin";
    with("XEGEN_OCLOC", &nowhere, zebin).failed_with(1, &["cannot run Intel's finalizer", "xegen doctor --fetch"]);
    with("XEGEN_OCLOC", &crashing, zebin).failed_with(1, &["made no code for kernel", "SIGSEGV"]);
    assert!(!folder.join("k.bin").exists());

    let doctor = outcome(command(folder, XEGEN, "doctor").env("PATH", &nowhere).env("XEGEN_OCLOC", &nowhere));
    assert!(doctor.out.contains("apt-get install clang-22") && doctor.out.contains("xegen doctor --fetch"));
    assert_eq!((doctor.status, doctor.out.matches("missing").count()), (1, 2));
}

#[test]
fn a_full_disk_is_an_error_and_a_closed_pipe_is_none() {
    let folder = folder_with(&[("k.ll", &copies("<64 x i32>")), ("old.ll", "older")]);
    let xegen = |line| command(folder.path(), XEGEN, line);
    let full = || fs::File::create("/dev/full").unwrap();
    outcome(xegen("compile k.ll -p bmg").stdout(full())).failed_with(1, &["No space left"]);
    outcome(&mut xegen("compile k.ll -p bmg --emit llvm -o /dev/full")).failed_with(1, &["No space left"]);
    outcome(xegen("compile none.ll -p bmg").stderr(full())).failed_with(1, &[]);

    // A limit on the size of files stands for a disk that fills while one is written.
    let script = r#"-c 'trap "" XFSZ; ulimit -f 0; exec "$0" compile k.ll -p bmg --emit llvm -o old.ll'"#;
    outcome(command(folder.path(), "sh", script).arg(XEGEN)).failed_with(1, &["cannot write old.ll"]);
    assert_eq!(fs::read_to_string(folder.path().join("old.ll")).unwrap(), "older");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 2);

    for line in ["compile k.ll -p bmg", "explain k.ll -p bmg", "platforms", "intrinsics", "completions zsh", "--help"] {
        let ended = outcome(xegen(line).stdout(std::io::pipe().unwrap().1));
        assert_eq!((ended.status, &*ended.messages), (0, ""), "{line}");
    }
}

#[test]
fn an_error_in_standard_input_shows_its_line_without_colour() {
    let folder = folder_with(&[("k.cl", &SOURCE.replace('1', "nothing"))]);
    let source = Stdio::from(fs::File::open(folder.path().join("k.cl")).unwrap());
    let ended = outcome(command(folder.path(), XEGEN, "compile - -p bmg").stdin(source).env_remove("CLICOLOR_FORCE"));
    assert!(!ended.messages.contains('\x1b'));
    ended.failed_with(1, &["--> stdin.cl:1:37", "*p = nothing;", " ^^^^^^^\n"]);
}

#[test]
fn names_of_any_spelling_give_valid_code() {
    let module = |names: &[&str]| -> String {
        let define = |name: &&str| copies("i32").replace("@k", &format!("@{name}")).replace("%p", &format!("%{name}"));
        names.iter().map(define).collect()
    };
    let long = "x".repeat(900);
    let loadable = [r#""a b""#, r#""é$""#, r#""a\22b""#, r#""*/""#, r#""//""#, r#""1st""#, r#""a: #b""#, "true", &long];
    let unloadable = [r#""a'b""#, r#""a\0Ab""#, r#""a\\""#, "kernels_misc_info"];
    let unnamed = [r#""\FF""#, r#""\FE""#];
    let argument = copies("i32").replace("%p", r#"%"it's\0A\\""#);
    let folder = folder_with(&[
        ("good.ll", &(module(&loadable) + &module(&unnamed) + &argument)),
        ("all.ll", &(module(&loadable) + &module(&unnamed) + &module(&unloadable))),
    ]);
    let folder = folder.path();

    run(folder, XEGEN, "compile all.ll -p bmg -o out");
    let paths = fs::read_dir(folder.join("out")).unwrap().map(|entry| entry.unwrap().path());
    let texts: Vec<_> = paths.filter(|path| path.extension().unwrap() == "visaasm").collect();
    assert_eq!(texts.len(), 15);
    outcome(command(folder, XEGEN, "verify -p bmg").args(&texts)).succeeded();
    outcome(command(folder, XEGEN, "finalize --finalizer intel -p bmg").args(&texts)).succeeded();

    run(folder, XEGEN, "compile good.ll -p bmg --emit zebin -o k.bin");
    let said = run(folder, ocloc(), "validate -file k.bin");
    assert!(said.contains("is VALID") && said.contains("contains 12 kernels") && !said.contains("problems"), "{said}");
    outcome(&mut command(folder, XEGEN, "compile all.ll -p bmg --emit zebin -o k.bin"))
        .failed_with(1, &["driver cannot load kernel \"a'b\""]);
}
