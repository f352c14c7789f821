//! Machine code: the decoder, the encoder and the printer, beside Intel's compiler and assembler.

mod command;
mod intel;
mod random;
mod round_trip;

use std::path::Path;
use std::process::Command;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// The exit status, and the output or else the messages.
fn xegen(folder: &Path, line: &str) -> (i32, String) {
    let output = Command::new(env!("CARGO_BIN_EXE_xegen")).args(line.split(' ')).current_dir(folder).output().unwrap();
    let text = if output.status.success() { output.stdout } else { output.stderr };
    (output.status.code().expect("xegen was killed"), String::from_utf8(text).unwrap())
}
