//! Runs clang, once, within limits on what a program may cost.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use crate::error::{Error, ErrorKind, Result};
use crate::llvm::input::Input;
use crate::llvm::limits::{CLANG, limit_memory};

/// What Intel's compiler declares and clang does not. Clang reads it before the program.
const HEADER: &str = concat!(
    include_str!("../../../runtime/intel.h"),
    include_str!("../../../runtime/overloads.h"),
    include_str!("../../../runtime/assert.h"),
);
const HEADER_PATH: &str = "/dev/stdin";
/// Macros can double a program again and again. Each byte of the source adds to this.
const MOST_MEMORY: u64 = 1 << 30;
const MEMORY_PER_BYTE: u64 = 256;
/// Clang searches a last line that has no line break from its start, for the column of each token.
const LONGEST_LAST_LINE: usize = 128 << 10;
const PATIENCE: Duration = Duration::from_millis(400);

pub(super) fn cannot_write(error: io::Error) -> Error {
    Error::new(ErrorKind::Io, format!("cannot write a temporary file: {error}"))
}

fn cannot_run(error: io::Error) -> Error {
    Error::new(ErrorKind::Tool, format!("cannot run {CLANG}: {error}; `xegen doctor` says how to install it"))
}

/// Gives clang's output, and the files that the program includes. `file` holds `text`.
pub(super) fn run(
    input: &Input,
    arguments: Vec<OsString>,
    scratch: &Path,
    file: &Path,
    text: &[u8],
) -> Result<(Output, Vec<String>)> {
    let [copy, listing, log] = ["copy", "included", "log"].map(|name| scratch.join(name));
    let (mut command, memory) = (Command::new(CLANG), MOST_MEMORY + MEMORY_PER_BYTE * text.len() as u64);
    command.args(["-c", "-fintegrated-cc1", "-o", "-", "-include", HEADER_PATH]).args(arguments);
    command.args(["-Xclang", "-header-include-file", "-Xclang"]).arg(&listing);
    // Clang reads a copy that ends with a line break. The option has no way to quote its separator.
    if !text.ends_with(b"\n") && !file.as_os_str().as_encoded_bytes().contains(&b';') {
        fs::write(&copy, [text, b"\n"].concat()).map_err(cannot_write)?;
        command
            .args(["-Xclang", "-remap-file", "-Xclang"])
            .arg([file.as_os_str(), copy.as_os_str()].join(";".as_ref()));
    }
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(File::create(&log).map_err(cannot_write)?);
    let mut child = limit_memory(&mut command, memory).spawn().map_err(cannot_run)?;
    // A program that stops reading says why through its status.
    _ = child.stdin.take().map(|mut pipe| pipe.write_all(HEADER.as_bytes()));

    let (mut pipe, (sender, receiver)) = (child.stdout.take().expect("it is piped"), mpsc::channel());
    std::thread::spawn(move || {
        let mut bytes = Vec::new();
        sender.send(pipe.read_to_end(&mut bytes).map(|_| bytes))
    });
    let (stdout, included) = loop {
        let (stdout, included) = (receiver.recv_timeout(PATIENCE), included(&listing));
        if let Some(file) = included.iter().find(|file| has_long_last_line(file)) {
            _ = child.kill().and_then(|()| child.wait());
            let kib = LONGEST_LAST_LINE >> 10;
            return Err(input.fault(&format!("the last line of {file} has over {kib} KiB, and needs a line break")));
        } else if let Ok(stdout) = stdout {
            break (stdout.map_err(cannot_run)?, included);
        }
    };
    let (status, stderr) = (child.wait().map_err(cannot_run)?, fs::read(log).unwrap_or_default());
    let said = String::from_utf8_lossy(&stderr);
    if status.code() != Some(1) && (said.contains("LLVM ERROR: out of memory") || said.contains("std::bad_alloc")) {
        return Err(
            input.fault(&format!("with its macros expanded, it takes more than {} MiB of memory", memory >> 20))
        );
    }
    Ok((Output { status, stdout, stderr }, included))
}

fn included(listing: &Path) -> Vec<String> {
    let listing = fs::read_to_string(listing).unwrap_or_default();
    let paths = listing.lines().filter(|&path| path != HEADER_PATH);
    let mut paths: Vec<_> = paths.map(|path| path.replace("\\\\", "\\").replace("\\\"", "\"")).collect();
    paths.sort();
    paths.dedup();
    paths
}

fn has_long_last_line(file: &str) -> bool {
    let is_unbroken = |text: Vec<u8>| {
        text.last_chunk::<LONGEST_LAST_LINE>().is_some_and(|end| !end.iter().any(|it| b"\r\n".contains(it)))
    };
    fs::metadata(file).is_ok_and(|it| it.len() >= LONGEST_LAST_LINE as u64) && fs::read(file).is_ok_and(is_unbroken)
}
