//! `GenX_IR`, the finalizer as a program of its own. Debian 12's still knows platforms that today's IGC has dropped.

use std::fs;
use std::process::Command;

use super::{Job, listing};
use crate::error::{Error, ErrorKind, Result};
use crate::native::Native;
use crate::tables::Platform;
use crate::visa::FinalizerOption;

const PROGRAM: &str = "GenX_IR";
const THREADS_PER_UNIT: u32 = 7;

pub(super) fn finalize(job: &Job, platform: Platform) -> Result<Native> {
    let io = |error| Error::new(ErrorKind::Io, format!("cannot write the finalizer's input: {error}"));
    let folder = tempfile::Builder::new().prefix("xegen-").tempdir().map_err(io)?;
    fs::write(folder.path().join("kernel.visaasm"), &job.text).map_err(io)?;
    let mut command = Command::new(PROGRAM);
    command.args(["kernel.visaasm", "-platform", platform.device(), "-output", "-binary"]).current_dir(&folder);
    let output = command.args(FinalizerOption::join(&job.options).split_whitespace()).output().map_err(|error| {
        let message =
            format!("cannot run {PROGRAM}, which {platform} needs: {error}; `apt-get install libigc-tools` gets it");
        Error::new(ErrorKind::Tool, message)
    })?;
    let read = |suffix| fs::read(folder.path().join(format!("kernel.{suffix}")));
    let complaints = read("errors.txt").unwrap_or_default();
    // Its status is 1 after a mere spill, so the files tell whether it succeeded.
    let (Ok(code), Ok(assembly), true) = (read("dat"), read("asm"), complaints.is_empty()) else {
        let said = String::from_utf8_lossy(&[output.stdout, output.stderr, complaints].concat()).into_owned();
        let reason: Vec<_> =
            said.lines().filter(|line| !line.is_empty() && !line.starts_with(PROGRAM)).take(20).collect();
        let message = format!("{PROGRAM} made no code for kernel {} on {platform}\n{}", job.name, reason.join("\n"));
        return Err(Error::new(ErrorKind::Tool, message));
    };
    let assembly = String::from_utf8_lossy(&assembly).into_owned();
    let figure = |name| assembly.lines().find_map(|line| line.strip_prefix(name)?.trim().parse().ok()).unwrap_or(0);
    let native = Native {
        code,
        instructions: figure("//.instCount"),
        spill_bytes: figure("//.spill size"),
        scratch_bytes: figure("//.spill size"),
        grf: platform.grf_count(),
        threads: THREADS_PER_UNIT,
        ..Native::default()
    };
    listing::complete(native, assembly, platform)
}
