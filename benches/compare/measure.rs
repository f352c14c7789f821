//! Runs a compiler, and the finalizer.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use wait4::Wait4;

use crate::Program;
use crate::shared::{Result, output};

/// What one run of a compiler took, with the programs that it started.
#[derive(Clone, Copy)]
pub struct Cost {
    pub seconds: f64,
    pub cpu_seconds: f64,
    /// Of the largest process.
    pub peak_bytes: u64,
}

/// What a program takes each compiler. Each time is the least of the runs.
pub struct Costs {
    pub igc: Cost,
    pub igc_timers: Timers,
    pub to_binary: Cost,
    pub to_visa: Cost,
    /// Seconds in each of [`STAGES`], on one thread.
    pub stages: Vec<f64>,
    /// Seconds of our backend on IGC's `_codegen.ll`, on one thread.
    pub backend_on_dump: f64,
}

/// Each stage's name, and where a report has its milliseconds.
pub const STAGES: [(&str, &str); 7] = [
    ("front end", "/timings_ms/frontend"),
    ("LLVM's passes", "/timings_ms/optimize"),
    ("import", "/backend_ms/import"),
    ("passes", "/backend_ms/passes"),
    ("selection", "/backend_ms/select"),
    ("emission", "/backend_ms/emit"),
    ("finalizer", "/timings_ms/finalize"),
];

/// IGC's own timers, in seconds.
#[derive(Clone, Copy)]
pub struct Timers {
    pub finalizer: f64,
    /// Code generation after the passes whose result `_codegen.ll` is, without the finalizer.
    pub emitter: f64,
    /// The same with those passes, which legalize and analyse.
    pub backend: f64,
}

/// Of as many runs as were asked for, the one with the least `time`.
pub fn quickest<T>(program: &Program, time: fn(&T) -> f64, run: impl Fn() -> Result<T>) -> Result<T> {
    let runs = (0..program.options.runs.get()).map(|_| run()).collect::<Result<Vec<_>>>()?;
    Ok(runs.into_iter().min_by(|a, b| time(a).total_cmp(&time(b))).ok_or("there was no run")?)
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Native {
    pub instructions: u64,
    pub sends: u64,
    pub spill_bytes: u64,
    /// The finalizer's own estimate, which counts each block once.
    pub cycles: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Kernel {
    pub name: String,
    /// The width that its compiler chooses.
    pub simd: u32,
    pub native: Native,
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

/// Where a kernel's vISA is kept. SYCL's names can be too long for a file.
pub fn listing(folder: &Path, kernel: &str) -> PathBuf {
    let ending =
        if kernel.len() > 100 { format!("-{}", hex::encode(&Sha256::digest(kernel)[..4])) } else { String::new() };
    folder.join(format!("{kernel:.100}{ending}.visaasm"))
}

/// Leaves each listing beside its vISA.
pub fn finalize(program: &Program, files: &[PathBuf]) -> Result<Vec<Native>> {
    let Some(folder) = files.first().and_then(|file| file.parent()) else { return Ok(Vec::new()) };
    let mut command = Command::new(&program.options.xegen);
    command
        .env("XEGEN_OCLOC", program.ocloc)
        .args(["finalize", "--finalizer", "intel", "-p", &program.options.platform, "-o"])
        .arg(folder);
    output(command.args(files))?.lines().map(|line| Ok(serde_json::from_str(line)?)).collect()
}
