//! Runs a compiler, and the finalizer.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Instant;

use serde::{Deserialize, Serialize};
use wait4::Wait4;

use crate::Program;

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// What one run of a compiler took, with the programs that it started.
#[derive(Clone, Copy)]
pub struct Cost {
    pub seconds: f64,
    pub cpu_seconds: f64,
    /// Of the largest process.
    pub peak_bytes: u64,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Native {
    pub instructions: u64,
    pub sends: u64,
    pub spill_bytes: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Kernel {
    pub name: String,
    /// The width that its compiler chooses.
    pub simd: u32,
    pub native: Native,
}

pub fn output(command: &mut Command) -> Result<String> {
    let output = command.output()?;
    let [said, complaint] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    if output.status.success() { Ok(said) } else { Err(format!("{}\n{complaint}{said}", output.status).into()) }
}

pub fn cost(command: &mut Command) -> Result<Cost> {
    let start = Instant::now();
    let used = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?.wait4()?;
    if !used.status.success() {
        return Err(format!("{command:?}: {}", used.status).into());
    }
    let cpu_seconds = (used.rusage.utime + used.rusage.stime).as_secs_f64();
    Ok(Cost { seconds: start.elapsed().as_secs_f64(), cpu_seconds, peak_bytes: used.rusage.maxrss })
}

/// Leaves each listing beside its vISA.
pub fn finalize(program: &Program, files: &[PathBuf]) -> Result<Vec<Native>> {
    let Some(folder) = files.first().and_then(|file| file.parent()) else { return Ok(Vec::new()) };
    let mut command = Command::new(&program.options.xegen);
    command.env("XEGEN_OCLOC", program.ocloc).args(["finalize", "-p", &program.options.platform, "-o"]).arg(folder);
    output(command.args(files))?.lines().map(|line| Ok(serde_json::from_str(line)?)).collect()
}
