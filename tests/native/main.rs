//! Machine code: its bits, its text, its checks and its simulation, beside Intel's compiler and assembler.

mod command;
mod costs;
mod cycles;
mod debug;
mod finalizer;
mod footprints;
mod intel;
mod matrices;
mod mutations;
mod opcodes;
mod pressure;
mod random;
mod restrictions;
mod round_trip;
mod schedule;
mod simulate;

use std::path::Path;
use std::process::Command;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn output(folder: &Path, line: &str) -> (i32, [String; 2]) {
    let output = Command::new(env!("CARGO_BIN_EXE_xegen")).args(line.split(' ')).current_dir(folder).output().unwrap();
    (
        output.status.code().expect("xegen was killed"),
        [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap()),
    )
}

/// The exit status, and the output or else the messages.
fn xegen(folder: &Path, line: &str) -> (i32, String) {
    let (status, [out, messages]) = output(folder, line);
    (status, if status == 0 { out } else { messages })
}

/// The same with both.
fn said(folder: &Path, line: &str) -> (i32, String) {
    let (status, texts) = output(folder, line);
    (status, texts.concat())
}
