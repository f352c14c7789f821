//! Runs clang, and steps in where it would take far longer than the program deserves.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use super::CLANG;
use crate::error::{Error, ErrorKind, Result};
use crate::llvm::input::Input;
use crate::llvm::limits::limit_memory;

const HEADER_PATH: &str = "/dev/stdin";
/// A program that clang has finished by then is far below the limits, so most are never measured.
const PATIENCE: Duration = Duration::from_millis(400);
/// The text that macros may add to a program, and the memory that expanding them may take.
const MOST_GROWTH: u64 = 16 << 20;
const MOST_MEMORY: u64 = 128 << 20;
/// Clang searches a last line that has no line break from its start, for the column of each token.
const LONG_LINE: usize = 1 << 10;

pub(super) struct Clang<'a> {
    pub input: &'a Input,
    pub arguments: Vec<OsString>,
    /// Read before the program.
    pub header: &'a [u8],
    pub scratch: &'a Path,
}

pub(super) fn cannot_write(error: io::Error) -> Error {
    Error::new(ErrorKind::Io, format!("cannot write a temporary file: {error}"))
}

fn cannot_run(error: io::Error) -> Error {
    Error::new(ErrorKind::Tool, format!("cannot run {CLANG}: {error}; `xegen doctor` says how to install it"))
}

impl Clang<'_> {
    /// Gives clang's output, and the files that the program includes.
    pub fn compile(&mut self, file: &Path, source: &[u8]) -> Result<(Output, Vec<String>)> {
        self.end_last_line(file, source)?;
        let mut run = self.attempt(Some(source.len() as u64))?;
        if run.is_none() {
            run = self.attempt(None)?;
        }
        Ok((run.expect("only a watched run starts over"), self.included("compile")))
    }

    /// Has clang read a copy with a line break at its end, if the file needs one. Gives whether it does.
    fn end_last_line(&mut self, file: &Path, text: &[u8]) -> Result<bool> {
        let is_long = text.last_chunk::<LONG_LINE>().is_some_and(|end| !end.contains(&b'\n'));
        // The option has no way to quote its separator.
        if !is_long || file.as_os_str().as_encoded_bytes().contains(&b';') {
            return Ok(false);
        }
        let copy = self.scratch.join(format!("copy{}", self.arguments.len()));
        fs::write(&copy, [text, b"\n"].concat()).map_err(cannot_write)?;
        let pair = [file.as_os_str(), copy.as_os_str()].join(";".as_ref());
        self.arguments.extend(["-Xclang".into(), "-remap-file".into(), "-Xclang".into(), pair]);
        Ok(true)
    }

    fn file(&self, job: &str, kind: &str) -> PathBuf {
        self.scratch.join(job).with_extension(kind)
    }

    fn start(&self, job: &str, command: &mut Command) -> Result<Child> {
        command.args(["-fintegrated-cc1", "-o", "-", "-include", HEADER_PATH]);
        command.args(["-Xclang", "-header-include-file", "-Xclang"]).arg(self.file(job, "included"));
        let messages = File::create(self.file(job, "log")).map_err(cannot_write)?;
        command.args(&self.arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(messages);
        let mut child = command.spawn().map_err(cannot_run)?;
        // A program that stops reading says why through its status.
        _ = child.stdin.take().map(|mut pipe| pipe.write_all(self.header));
        Ok(child)
    }

    fn included(&self, job: &str) -> Vec<String> {
        let listing = fs::read_to_string(self.file(job, "included")).unwrap_or_default();
        let paths = listing.lines().filter(|&path| path != HEADER_PATH);
        let mut paths: Vec<_> = paths.map(|path| path.replace("\\\\", "\\").replace("\\\"", "\"")).collect();
        paths.sort();
        paths.dedup();
        paths
    }

    /// With the size of the source, a slow run is looked into, and gives nothing if it is better started over.
    fn attempt(&mut self, source_bytes: Option<u64>) -> Result<Option<Output>> {
        // Clang appends to it.
        _ = fs::remove_file(self.file("compile", "included"));
        let mut child = self.start("compile", Command::new(CLANG).arg("-c"))?;
        let (mut pipe, (sender, receiver)) = (child.stdout.take().expect("it is piped"), mpsc::channel());
        std::thread::scope(|scope| {
            scope.spawn(move || {
                let mut bytes = Vec::new();
                sender.send(pipe.read_to_end(&mut bytes).map(|_| bytes))
            });
            let early = receiver.recv_timeout(PATIENCE).ok();
            let goes_on = source_bytes.filter(|_| early.is_none()).map_or(Ok(true), |bytes| self.look_into(bytes));
            if !matches!(goes_on, Ok(true)) {
                _ = child.kill();
            }
            let status = child.wait().map_err(cannot_run)?;
            let stdout = early.or_else(|| receiver.recv().ok()).expect("it is sent").map_err(cannot_run)?;
            let stderr = fs::read(self.file("compile", "log")).unwrap_or_default();
            Ok(goes_on?.then_some(Output { status, stdout, stderr }))
        })
    }

    /// Gives whether the run should go on as it is.
    fn look_into(&mut self, source_bytes: u64) -> Result<bool> {
        self.measure_macros(source_bytes)?;
        let mut goes_on = true;
        for file in self.included("measure") {
            goes_on &= !self.end_last_line(file.as_ref(), &fs::read(&file).unwrap_or_default())?;
        }
        Ok(goes_on)
    }

    /// Runs the preprocessor alone, within the limits.
    fn measure_macros(&self, source_bytes: u64) -> Result<()> {
        let mut command = Command::new(CLANG);
        let mut child =
            self.start("measure", limit_memory(command.args(["-E", "-P", "-w"]), MOST_MEMORY + source_bytes))?;
        let (mut text, mut length) = (child.stdout.take().expect("it is piped"), 0);
        // The allowance grows as files are included.
        let is_too_long = loop {
            let included = self.included("measure").into_iter().filter_map(|file| Some(fs::metadata(file).ok()?.len()));
            let Some(left) = (MOST_GROWTH + source_bytes + included.sum::<u64>()).checked_sub(length) else {
                break true;
            };
            match io::copy(&mut text.by_ref().take(left + 1), &mut io::sink()).map_err(cannot_run)? {
                0 => break false,
                more => length += more,
            }
        };
        if is_too_long {
            _ = child.kill();
        }
        child.wait().map_err(cannot_run)?;
        let log = fs::read_to_string(self.file("measure", "log")).unwrap_or_default();
        if is_too_long {
            Err(self.input.fault(&format!("its macros add more than {} MiB of text", MOST_GROWTH >> 20)))
        } else if log.contains("LLVM ERROR: out of memory") || log.contains("std::bad_alloc") {
            Err(self.input.fault(&format!("expanding its macros takes more than {} MiB of memory", MOST_MEMORY >> 20)))
        } else {
            Ok(())
        }
    }
}
