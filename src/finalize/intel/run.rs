//! Runs Intel's finalizer.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Output;

use rayon::prelude::*;

use super::{Job, carrier, listing, ocloc, ocloc_path, standalone};
use crate::error::{Error, ErrorKind, Result};
use crate::native::Native;
use crate::tables::{Feature, Platform};
use crate::visa::FinalizerOption;

/// Starting `ocloc` takes a fifth of the time that this much text does, so less is not worth a process of its own.
const BATCH_BYTES: usize = 256 * 1024;
/// Lines of `ocloc`'s output that say nothing about the cause.
const NOISE: &[&str] = &["Command was", "Build failed", "error: backend compiler", "error: parsing vISA inline"];

/// Turns each kernel into machine code.
pub(crate) fn finalize(jobs: &[Job], platform: Platform) -> Result<Vec<Native>> {
    if platform.has(Feature::StandaloneFinalizer) {
        let natives: Vec<_> = jobs.par_iter().map(|job| standalone::finalize(job, platform)).collect();
        return natives.into_iter().collect();
    }
    let batches = batches(jobs).into_par_iter().map(|batch| {
        let jobs: Vec<_> = batch.iter().map(|index| &jobs[*index]).collect();
        Ok(batch.into_iter().zip(finalize_batch(&jobs, platform)?).collect())
    });
    let batches: Vec<Result<Vec<_>>> = batches.collect();
    let natives: BTreeMap<_, _> = batches.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
    Ok(natives.into_values().collect())
}

/// The kernels that can share a run. They do not depend on the number of threads, so neither does the output.
fn batches(jobs: &[Job]) -> Vec<Vec<usize>> {
    let mut batches: Vec<Vec<usize>> = Vec::new();
    let mut open = BTreeMap::new();
    for (index, job) in jobs.iter().enumerate() {
        // The finalizer would link a function into every kernel of its run.
        let alone = job.has_functions.then_some(index);
        let (batch, bytes) = open.entry((&job.options, alone)).or_insert((0, BATCH_BYTES));
        if *bytes >= BATCH_BYTES {
            (*batch, *bytes) = (batches.len(), 0);
            batches.push(Vec::new());
        }
        *bytes += job.text.len();
        batches[*batch].push(index);
    }
    batches
}

fn finalize_batch(jobs: &[&Job], platform: Platform) -> Result<Vec<Native>> {
    let io = |error| Error::new(ErrorKind::Io, format!("cannot write the finalizer's input: {error}"));
    let folder = tempfile::Builder::new().prefix("xegen-").tempdir().map_err(io)?;
    let folder = folder.path();
    let too_long = || Error::new(ErrorKind::Unsupported, "the finalizer takes no line of vISA longer than 255 KiB");
    let texts: Vec<_> = jobs.iter().map(|job| job.text.as_str()).collect();
    fs::write(folder.join("carrier.spv"), carrier::module(&texts).ok_or_else(too_long)?).map_err(io)?;
    let output = run(folder, jobs[0], platform, false)?;
    let natives: Option<Vec<_>> = (0..texts.len()).map(|index| listing::read(folder, index, platform)).collect();
    match (natives, jobs) {
        (Some(natives), _) if output.status.success() => natives.into_iter().collect(),
        (_, [job]) => Err(refusal(job, &output, folder, platform)),
        // Halving finds the kernel that is to blame.
        _ => {
            let (first, second) = jobs.split_at(jobs.len() / 2);
            Ok(finalize_batch(first, platform)?.into_iter().chain(finalize_batch(second, platform)?).collect())
        }
    }
}

fn run(folder: &Path, job: &Job, platform: Platform, dump: bool) -> Result<Output> {
    let (mut command, options) = (ocloc(), FinalizerOption::join(&job.options));
    command
        .args(["compile", "-q", "-spirv_input", "-file", "carrier.spv", "-device", &platform.ocloc_name()])
        .current_dir(folder);
    command.env(
        "IGC_VISAOptions",
        format!("{options} -output -binary -dumpVISAJsonStats -printInstOffsetInAsm").trim_start(),
    );
    command.env("IGC_DumpToCustomDir", folder).env("IGC_ForceDisableShaderDebugHashCodeInKernel", "1");
    command.envs(dump.then_some(("IGC_ShaderDumpEnable", "1"))).output().map_err(|error| {
        let path = ocloc_path();
        let message =
            format!("cannot run Intel's finalizer ({}): {error}; `xegen doctor --fetch` gets it", path.display());
        Error::new(ErrorKind::Tool, message)
    })
}

fn files_ending(folder: &Path, ending: &str) -> String {
    let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    paths.filter(|path| path.to_string_lossy().ends_with(ending)).flat_map(fs::read_to_string).collect()
}

/// What the finalizer said, with the lines of the kernel in place of the carrier's.
fn refusal(job: &Job, output: &Output, folder: &Path, platform: Platform) -> Error {
    let said = String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned();
    let said = said + &files_ending(folder, ".errors.txt");
    // Only a dump shows the text that its line numbers refer to.
    if said.contains("near line ") {
        _ = run(folder, job, platform, true);
    }
    let parsed = files_ending(folder, ".inline.visaasm");
    let located = |line: &str| {
        let (number, message) = line.split_once("near line ")?.1.split_once(':')?;
        let number = carrier::original_line(&parsed, number.parse().ok()?)?;
        Some(format!("line {number} of the vISA:{message}\n    {}", job.text.lines().nth(number - 1)?.trim()))
    };
    let lines = said
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty() && !NOISE.iter().any(|noise| line.starts_with(noise)));
    let reason: String =
        lines.take(20).map(|line| format!("\n{}", located(line).unwrap_or_else(|| line.to_owned()))).collect();
    let reason = match reason.is_empty() && output.status.success() {
        true => "\nIt gives no reason, as when it runs out of registers: try another `--simd`, or `--finalizer xegen`",
        false => &reason,
    };
    let message =
        format!("Intel's finalizer made no code for kernel {} on {platform} ({}){reason}", job.name, output.status);
    Error::new(ErrorKind::Tool, message)
}
