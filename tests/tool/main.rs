//! xegen as a tool: its binaries under Intel's driver, its place in a build, and what it makes of bad input.

#[allow(dead_code)]
#[path = "../frontend/assembler.rs"]
mod assembler;
mod bad_input;
mod checks;
#[path = "../../macros/tablegen/tests/support/damage.rs"]
mod damage;
mod driver;
mod fences;
mod fuzz;
#[path = "../driver/host.rs"]
mod host;
mod launches;
#[path = "../intrinsic_values/levels.rs"]
mod levels;
mod library;
mod manual;
mod ocloc;
mod opencl;
mod outputs;
#[allow(dead_code)]
#[path = "../frontend/support.rs"]
mod support;
mod ze_info;
mod zebin;

use std::path::{Path, PathBuf};
use std::process::Command;

use support::Outcome;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const XEGEN: &str = env!("CARGO_BIN_EXE_xegen");

fn ocloc() -> PathBuf {
    dirs::cache_dir().unwrap().join("current-igc/bin/ocloc")
}

/// A command line whose words are quoted as for a shell.
fn command(folder: &Path, program: impl AsRef<Path>, line: &str) -> Command {
    let mut command = Command::new(program.as_ref());
    command.args(shlex::split(line).unwrap()).current_dir(folder);
    command
}

/// The status of a program that a signal ended is -1.
fn outcome(command: &mut Command) -> Outcome {
    let output = command.output().unwrap();
    let text = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).into_owned();
    Outcome { status: output.status.code().unwrap_or(-1), out: text(output.stdout), messages: text(output.stderr) }
}

#[track_caller]
fn run(folder: &Path, program: impl AsRef<Path>, line: &str) -> String {
    outcome(&mut command(folder, program, line)).succeeded()
}

fn folder_with(files: &[(&str, &str)]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
    folder
}
