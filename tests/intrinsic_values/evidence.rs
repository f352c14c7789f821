//! Tells `tools/evidence` which intrinsics a test has checked.

use std::io::Write;
use std::path::Path;
use std::process::Command;

use xegen::internals::tables::Intrinsic;

const RECORD: &str = "XEGEN_EVIDENCE";

pub fn note(kind: &str, intrinsic: Intrinsic) {
    let Some(record) = std::env::var_os(RECORD) else { return };
    let line = format!("{} {kind}\n", intrinsic.signature().name);
    std::fs::File::options().append(true).open(record).unwrap().write_all(line.as_bytes()).unwrap();
}

/// Those that statements of OpenCL C call. Some are gone when the program is optimized.
pub fn note_named(statements: &str) {
    let names = statements.split("__genisa_").skip(1).filter_map(|rest| Intrinsic::from_name(rest.split_once('(')?.0));
    names.for_each(|intrinsic| note("values", intrinsic));
}

/// Those that a program still calls when it is optimized.
pub fn note_calls(kind: &str, program: &Path, platform: &str) {
    if std::env::var_os(RECORD).is_none() {
        return;
    }
    let arguments = ["--emit", "llvm", "--options=-cl-std=CL3.0", "-p", platform];
    let output =
        Command::new(env!("CARGO_BIN_EXE_xegen")).arg("compile").arg(program).args(arguments).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    for line in String::from_utf8(output.stdout).unwrap().lines().filter(|line| line.contains(" call ")) {
        let Some((_, callee)) = line.split_once("llvm.genx.GenISA.") else { continue };
        let words: Vec<_> = callee.split(['(', '"']).next().unwrap().split('.').collect();
        note(kind, (1..=words.len()).rev().find_map(|count| Intrinsic::from_name(&words[..count].join("_"))).unwrap());
    }
}
