//! Our side of the comparison.

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use serde::Deserialize;
use serde_json::Value;

use crate::Program;
use crate::measure::{self, Cost, Kernel, STAGES};
use crate::shared::{Result, output};

#[derive(Deserialize)]
struct Report {
    kernels: Vec<Choice>,
}

#[derive(Deserialize)]
struct Choice {
    name: String,
    simd: u32,
}

fn compile(program: &Program, output: &Path) -> Command {
    let mut command = Command::new(&program.options.xegen);
    command.current_dir(program.root).env("XEGEN_OCLOC", program.ocloc);
    command.args(["compile", program.path, "-p", &program.options.platform]);
    command.args(program.build_options.split_whitespace()).arg("-o").arg(output);
    command
}

pub fn cost(program: &Program, emit: &str) -> Result<Cost> {
    let folder = tempfile::tempdir()?;
    let run = || measure::cost(compile(program, &folder.path().join("module")).args(["--emit", emit]));
    measure::quickest(program, |cost| cost.seconds, run)
}

/// The seconds at each of `pointers` in the report of a compilation on one thread.
fn times(program: &Program, emit: &str, pointers: &[&str]) -> Result<Vec<f64>> {
    let folder = tempfile::tempdir()?;
    let report = folder.path().join("report.json");
    let mut command = compile(program, &folder.path().join("module"));
    output(command.env("RAYON_NUM_THREADS", "1").args(["--emit", emit, "-j1", "--report"]).arg(&report))?;
    let report: Value = serde_json::from_slice(&fs::read(report)?)?;
    let seconds =
        |pointer: &&str| Ok(report.pointer(pointer).and_then(Value::as_f64).ok_or("a time is missing")? / 1e3);
    pointers.iter().map(seconds).collect()
}

pub fn stages(program: &Program) -> Result<Vec<f64>> {
    times(program, "zebin", &STAGES.map(|(_, pointer)| pointer))
}

pub fn backend_seconds(program: &Program, module: &Path) -> Result<f64> {
    let path = module.to_str().ok_or("the folder's name is not UTF-8")?;
    let dump = Program { path, folder: program.folder.clone(), ..*program };
    measure::quickest(program, |seconds| *seconds, || Ok(times(&dump, "visa", &["/timings_ms/backend"])?[0]))
}

/// The vISA that a compilation wrote, by the kernels' names.
fn listings(folder: &Path) -> Result<HashMap<String, String>> {
    let texts = fs::read_dir(folder)?.map(|entry| fs::read_to_string(entry?.path()));
    let named = |text: String| Some((text.split_once(".kernel \"")?.1.split_once('"')?.0.to_owned(), text));
    Ok(texts.collect::<std::io::Result<Vec<_>>>()?.into_iter().filter_map(named).collect())
}

/// Our code for each of `theirs`, at the same width.
pub fn kernels(program: &Program, theirs: &[Kernel]) -> Result<Vec<Kernel>> {
    let (folder, outputs) = (program.folder.join("xegen"), tempfile::tempdir()?);
    let (report, own) = (program.folder.join("report.json"), outputs.path().join("own"));
    fs::create_dir_all(&folder)?;
    output(compile(program, &own).arg("--report").arg(&report))?;
    let chosen = serde_json::from_slice::<Report>(&fs::read(report)?)?.kernels;
    if chosen.len() != theirs.len() {
        return Err(format!("xegen made {} kernels, and IGC {}", chosen.len(), theirs.len()).into());
    }

    let (mut widths, mut files, mut texts) = (Vec::new(), Vec::new(), HashMap::new());
    texts.insert(own.clone(), listings(&own)?);
    for Kernel { name, simd, .. } in theirs {
        let width = chosen.iter().find(|choice| choice.name == *name).ok_or(format!("no kernel `{name}`"))?.simd;
        let written = if width == *simd { own.clone() } else { outputs.path().join(simd.to_string()) };
        if !texts.contains_key(&written) {
            output(compile(program, &written).args(["--simd", &simd.to_string()]))?;
            texts.insert(written.clone(), listings(&written)?);
        }
        let file = measure::listing(&folder, name);
        fs::write(&file, texts[&written].get(name).ok_or(format!("no vISA for `{name}`"))?)?;
        widths.push(width);
        files.push(file);
    }
    let ours = theirs.iter().zip(widths).zip(measure::finalize(program, &files)?);
    Ok(ours.map(|((theirs, simd), native)| Kernel { name: theirs.name.clone(), simd, native }).collect())
}
