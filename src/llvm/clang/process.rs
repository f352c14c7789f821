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
use crate::llvm::limits::CLANG;

/// What Intel's compiler declares and clang does not. Clang reads it before the program.
const HEADER: &str = concat!(
    "#line 1 \"<xegen>/intel.h\"\n",
    include_str!("../../../runtime/intel.h"),
    "#line 1 \"<xegen>/overloads.h\"\n",
    include_str!("../../../runtime/overloads.h"),
    "#line 1 \"<xegen>/assert.h\"\n",
    include_str!("../../../runtime/assert.h"),
);
const HEADER_PATH: &str = "/dev/stdin";
/// Macros can double a program again and again. Each byte of the source and of its headers adds to this.
const MOST_MEMORY: u64 = 192 << 20;
const MEMORY_PER_BYTE: u64 = 256;
/// Clang searches a last line that has no line break from its start, for the column of each token.
const LONGEST_LAST_LINE: usize = 128 << 10;
const WATCH_INTERVAL: Duration = Duration::from_millis(100);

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
    let mut command = Command::new(CLANG);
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
    let mut child = command.spawn().map_err(cannot_run)?;
    // A program that stops reading says why through its status.
    _ = child.stdin.take().map(|mut pipe| pipe.write_all(HEADER.as_bytes()));

    let (mut pipe, (sender, receiver)) = (child.stdout.take().expect("it is piped"), mpsc::channel());
    std::thread::spawn(move || {
        let mut bytes = Vec::new();
        sender.send(pipe.read_to_end(&mut bytes).map(|_| bytes))
    });
    let (stdout, included) = loop {
        let stdout = receiver.recv_timeout(WATCH_INTERVAL);
        // Clang lists a header before it spends memory on it.
        let (memory, included) = (own_memory(child.id()), included(&listing));
        if let Some(reason) = excess(memory, text, &included) {
            _ = child.kill().and_then(|()| child.wait());
            return Err(input.fault(&reason));
        } else if let Ok(stdout) = stdout {
            break (stdout.map_err(cannot_run)?, included);
        }
    };
    let (status, stderr) = (child.wait().map_err(cannot_run)?, fs::read(log).unwrap_or_default());
    Ok((Output { status, stdout, stderr }, included))
}

/// The bytes that a process has in use, without those of mapped files. One that has ended has none.
fn own_memory(process: u32) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let kib = status.lines().find_map(|line| line.strip_prefix("RssAnon:"))?.trim_end_matches("kB").trim();
    Some(kib.parse::<u64>().ok()? << 10)
}

/// The limit that the program is past, if any.
fn excess(memory: Option<u64>, text: &[u8], included: &[String]) -> Option<String> {
    if let Some(file) = included.iter().find(|file| has_long_last_line(file)) {
        return Some(format!(
            "the last line of {file} has over {} KiB, and needs a line break",
            LONGEST_LAST_LINE >> 10
        ));
    }
    let bytes = text.len() as u64 + included.iter().flat_map(fs::metadata).map(|file| file.len()).sum::<u64>();
    let most = MOST_MEMORY + MEMORY_PER_BYTE * bytes;
    (memory? > most).then(|| format!("with its macros expanded, it takes more than {} MiB of memory", most >> 20))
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
