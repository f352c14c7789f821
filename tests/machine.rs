//! The commands that describe the hardware and check vISA.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

/// The exit status, and all that was printed.
fn run(command: &mut Command) -> (i32, String) {
    let output = command.output().unwrap();
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

fn xegen() -> Command {
    Command::new(env!("CARGO_BIN_EXE_xegen"))
}

/// A kernel whose ninth line is `line`.
fn kernel(line: &str) -> String {
    format!(
        ".version 4.2\n.kernel \"k\"\n\
         .decl D v_type=G type=d num_elts=32 align=GRF\n.decl Q v_type=G type=uq num_elts=16 align=GRF\n\
         .decl F v_type=G type=df num_elts=16 align=GRF\n.decl P1 v_type=P num_elts=16\n\
         .kernel_attr Target=\"3d\"\n.function \"entry\"\n{line}\nret (M1, 1)\n"
    )
}

fn on_text(command: &str, platform: &str, text: &str) -> (i32, String) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("a ké.visaasm"), text).unwrap();
    run(xegen().args(command.split(' ')).args(["a ké.visaasm", "-p", platform]).current_dir(&folder))
}

#[test]
fn verify_names_each_violation_and_its_line() {
    let cases = [
        ("bmg", "mov (M1, 32) D(0,1)<1> 0x0:d", "reaches byte 132 of `D`, which has 128"),
        ("bmg", "mov (M1, 16) D(0,0)<1> D(0,0)<4;1,0>", "reaches byte 244"),
        ("bmg", "mov (M1, 8) D(0,0)<1> D(0,0)<3;1,0>", "illegal region"),
        ("bmg", "mov (M1, 8) D(0,0)<3> 0x0:d", "stride 3"),
        ("bmg", "mov (M1, 3) D(0,0)<1> 0x0:d", "an execution size is"),
        ("bmg", "mov (M3, 16) D(0,0)<1> 0x0:d", "cannot start at lane 8"),
        ("bmg", "mov (M1, 1) 0x0:d 0x0:d", "cannot be an immediate"),
        ("bmg", "(P1) mov (M5, 16) D(0,0)<1> 0x0:d", "more than the 16 bits"),
        ("bmg", "(D) mov (M1, 1) D(0,0)<1> 0x0:d", "needs a predicate variable"),
        ("bmg", "add (M1, 8) D(0,0)<1> D(0,0)<1;1,0> 0x0:f", "does not take the types d, d, f"),
        ("bmg", "and (M1, 8) D(0,0)<1> (abs)D(0,0)<1;1,0> 0x1:d", "cannot take the modifier"),
        ("bmg", "and (M1, 8) P1 P1 0x1:d", "cannot mix predicates"),
        ("bmg", "mov (M1, 1) E(0,0)<1> 0x0:d", "`E` is not declared"),
        ("bmg", "mvo (M1, 1) D(0,0)<1> 0x0:d", "unknown opcode `mvo`"),
        ("bmg", "goto (M1, 1) nowhere", "never placed"),
        ("bmg", "lsc_load.ugm (M1, 16) D:d32x4 flat[Q]:a64", "reaches byte 256"),
        ("bmg", "lsc_load.ugm (M1, 8) D.4:d32 flat[Q]:a64", "must start a register"),
        ("bmg", "lsc_load.ugm (M1, 8) D:d32 flat[D]:a64", "the address's type"),
        ("bmg", "lsc_load.ugm (M1, 8) D:d32x4t flat[Q]:a64", "a transposed message has one lane"),
        ("bmg", "lsc_load.ugm (M1, 8) D:d32x5 flat[Q]:a64", "`count` cannot have this value"),
        ("bmg", "lsc_store.ugm.ca.ca (M1, 8) flat[Q]:a64 D:d32", "cache controls"),
        ("bmg", "lsc_atomic_iadd.ugm (M1, 8) D:d32 flat[Q]:a64 %null %null", "number of operands"),
        ("bmg", "lsc_load.ugm (M1, 8) D:d33 flat[Q]:a64", "`datum` is one of"),
        ("dg2", "lsc_load.ugm.ca.cc (M1, 8) D:d32 flat[Q]:a64", "cache controls"),
        ("dg2", "add (M1, 8) F(0,0)<1> F(0,0)<1;1,0> 0x0:df", "`fp64`, which dg2 lacks"),
        ("tgllp", "lsc_load.ugm (M1, 8) D:d32 flat[Q]:a64", "`lsc`, which tgllp lacks"),
        ("mtl", "dpas.s8.s8.8.1 (M1, 8) D.0 D.0 D.0 D(0,0)", "`dpas`, which mtl lacks"),
    ];
    for (platform, line, message) in cases {
        let (status, said) = on_text("verify", platform, &kernel(line));
        assert!(status == 1 && said.starts_with("a ké.visaasm:9: ") && said.contains(message), "{line}\n{said}");
    }
}

#[test]
fn text_as_an_editor_saves_it_is_accepted() {
    let clean = kernel("lsc_load.ugm.ca.cc (M1, 16) D:d32x2 flat[Q+0x10]:a64 /* two\nlines */");
    let saved = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    assert_eq!(on_text("verify", "BMG-G21", &saved), (0, String::new()));
    for command in ["finalize --finalizer intel", "finalize --finalizer xegen"] {
        let figures = on_text(command, "bmg", &saved);
        assert_eq!(figures.0, 0, "{}", figures.1);
        assert_eq!(figures, on_text(command, "bmg", &clean));
    }
}

#[test]
fn what_igc_writes_is_accepted() {
    let ocloc = dirs::cache_dir().unwrap().join("current-igc/bin/ocloc");
    for platform in ["tgllp", "dg2", "pvc", "bmg"] {
        let folder = tempfile::tempdir().unwrap();
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/kernels/many_messages.cl");
        let mut command = Command::new(&ocloc);
        command.args(["compile", "-q", "-device", platform, "-options", "-cl-std=CL3.0", "-file"]).arg(source);
        command
            .env("IGC_ShaderDumpEnable", "1")
            .env("IGC_ShaderDumpRegexFilter", "visaasm")
            .env("IGC_DumpToCustomDir", folder.path());
        assert_eq!(run(command.current_dir(&folder)).0, 0);
        let files = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path());
        let dumps = files.filter(|path| path.extension().is_some_and(|ending| ending == "visaasm"));
        assert_eq!(run(xegen().args(["verify", "-p", platform]).args(dumps)), (0, String::new()), "{platform}");
    }
}

#[test]
fn the_finalizers_errors_point_at_our_lines() {
    let text = kernel("mov (M1, 1) E(0,0)<1> 0x0:d");
    let (status, said) = on_text("finalize --finalizer intel", "dg2", &text);
    assert!(status == 1 && said.contains("line 9 of the vISA: E: unbound identifier"), "{said}");
    let (status, said) = on_text("finalize --finalizer xegen", "dg2", &text);
    assert!(status == 1 && said.contains("9: ") && said.contains("`E`"), "{said}");
}

#[test]
fn a_missing_or_crashing_finalizer_is_named() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("k.visaasm"), kernel("")).unwrap();
    for (ocloc, message) in [("/nowhere/ocloc", "xegen doctor --fetch"), ("false", "made no code for kernel \"k\"")] {
        let line = "finalize k.visaasm -p dg2 --finalizer intel";
        let (status, said) = run(xegen().args(line.split(' ')).env("XEGEN_OCLOC", ocloc).current_dir(&folder));
        assert!(status == 1 && said.contains(message), "{said}");
    }
}

#[test]
fn doctor_finds_what_is_there_and_names_what_is_not() {
    let (status, said) = run(xegen().arg("doctor"));
    assert!(status == 0 && said.matches("found ").count() == 2, "{said}");
    let (status, said) = run(xegen().arg("doctor").env("PATH", "").env("XEGEN_OCLOC", "/nowhere/ocloc"));
    assert!(status == 1 && said.contains("apt-get install clang-22") && said.contains("doctor --fetch"), "{said}");
}

#[test]
fn platforms_are_listed_and_compared() {
    let list: Vec<Value> = serde_json::from_str(&run(xegen().args(["platforms", "--json"])).1).unwrap();
    let pvc = list.iter().find(|platform| platform["name"] == "pvc").unwrap();
    assert_eq!((&pvc["grf_bytes"], &pvc["simd"]), (&64.into(), &vec![16, 32].into()));
    let features = pvc["features"].as_array().unwrap();
    assert!(features.contains(&"fp64".into()) && !features.contains(&"images".into()));

    let difference = run(xegen().args(["platforms", "ACM-G10", "mtl"])).1;
    let rows: Vec<Vec<_>> = difference.lines().map(|line| line.split_whitespace().collect()).collect();
    assert!(rows.contains(&vec!["dpas", "yes", "no"]) && !difference.contains("grf_bytes"), "{difference}");
    assert_eq!(run(xegen().args(["platforms", "gen9"])).0, 2);
}

#[test]
fn all_intrinsics_are_listed() {
    let list: Vec<Value> = serde_json::from_str(&run(xegen().args(["intrinsics", "--json"])).1).unwrap();
    assert!(list.len() >= 446);
    let sample = list.iter().find(|intrinsic| intrinsic["name"] == "sampleLptr").unwrap();
    assert!(!sample["platforms"].as_array().unwrap().contains(&"pvc".into()));
}

#[test]
fn the_reference_pages_are_current() {
    let folder = tempfile::tempdir().unwrap();
    assert_eq!(run(xegen().arg("reference").arg("-o").arg(folder.path())).0, 0);
    let pages = |folder: &Path| -> std::collections::BTreeMap<_, _> {
        let entries = fs::read_dir(folder).unwrap().map(Result::unwrap);
        entries.map(|entry| (entry.file_name(), fs::read(entry.path()).unwrap())).collect()
    };
    let kept = pages(&Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/reference"));
    assert!(!kept.is_empty() && pages(folder.path()) == kept, "run `cargo run -- reference -o docs/reference`");
}

#[test]
fn the_check_of_a_platform_lists_its_gaps() {
    let output = std::process::Command::new(env!("CARGO_BIN_EXE_xegen"))
        .args(["platforms", "--check", "cri", "--json"])
        .output();
    let survey: serde_json::Value = serde_json::from_slice(&output.unwrap().stdout).unwrap();
    let names = |lack: &str| {
        let gaps = survey["gaps"].as_array().unwrap().iter().filter(|gap| gap["lacks"] == lack);
        gaps.map(|gap| gap["name"].as_str().unwrap()).collect::<Vec<_>>()
    };
    assert!(survey["examples"].as_u64() > Some(700) && survey["foreign"].as_u64() > Some(100));
    assert!(
        names("lowering").contains(&"GenISA_movflag") && names("meaning").contains(&"GenISA_staticConstantPatchValue")
    );
    // Each operation of the IR compiles and can run, and xegen's finalizer encodes all that compiles.
    assert!(names("lowering").iter().chain(&names("meaning")).all(|name| name.starts_with("GenISA_")), "{survey:#}");
    assert_eq!(names("encoding"), [""; 0]);
}
