//! Tells `tools/evidence` which intrinsics a test has checked.

use std::io::Write;
use std::path::Path;
use std::process::Command;

use xegen::internals::fired_rules;
use xegen::internals::tables::{Intrinsic, RULES};

const RECORD: &str = "XEGEN_EVIDENCE";
const FIRED: &str = "XEGEN_FIRED";

/// To the file that a variable of the environment names, if it is set.
fn append(variable: &str, lines: &str) {
    let Some(path) = std::env::var_os(variable) else { return };
    std::fs::File::options().append(true).open(path).unwrap().write_all(lines.as_bytes()).unwrap();
}

pub fn note(kind: &str, intrinsic: Intrinsic) {
    append(RECORD, &format!("{} {kind}\n", intrinsic.signature().name));
}

/// Those that statements of OpenCL C call. Some are gone when the program is optimized.
pub fn note_named(statements: &str) {
    let names = statements.split("__genisa_").skip(1).filter_map(|rest| Intrinsic::from_name(rest.split_once('(')?.0));
    names.for_each(|intrinsic| note("values", intrinsic));
}

/// For `tools/break-rules`: where the rules stand that have made a test's program.
pub fn note_rules(test: &str, program: &xegen::Program) {
    let lines =
        fired_rules(program).into_iter().map(|rule| format!("{test} {} {}\n", RULES[rule].file, RULES[rule].line));
    append(FIRED, &lines.collect::<String>());
}

/// Those that a program still calls when it is optimized.
pub fn note_calls(kind: &str, program: &Path, platforms: &[&str]) {
    for platform in platforms.iter().filter(|_| std::env::var_os(FIRED).is_some()) {
        let mut options = xegen::Options::new(platform.parse().unwrap());
        options.add_build_options(["-cl-std=CL3.0"]).unwrap();
        note_rules(
            std::thread::current().name().unwrap(),
            &xegen::compile(&xegen::Input::file(program), &options).unwrap(),
        );
    }
    if std::env::var_os(RECORD).is_none() {
        return;
    }
    let arguments = ["--emit", "llvm", "--options=-cl-std=CL3.0", "-p", platforms[0]];
    let output =
        Command::new(env!("CARGO_BIN_EXE_xegen")).arg("compile").arg(program).args(arguments).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    for line in String::from_utf8(output.stdout).unwrap().lines().filter(|line| line.contains(" call ")) {
        let Some((_, callee)) = line.split_once("llvm.genx.GenISA.") else { continue };
        let words: Vec<_> = callee.split(['(', '"']).next().unwrap().split('.').collect();
        note(kind, (1..=words.len()).rev().find_map(|count| Intrinsic::from_name(&words[..count].join("_"))).unwrap());
    }
}
