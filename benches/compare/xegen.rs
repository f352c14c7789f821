//! Our side of the comparison.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde::Deserialize;

use crate::Program;
use crate::measure::{self, Cost, Kernel, Result};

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
    command.current_dir(program.corpus).env("XEGEN_OCLOC", program.ocloc);
    command.args(["compile", program.path, "-p", &program.options.platform]);
    command.args(program.build_options.split_whitespace()).arg("-o").arg(output);
    command
}

pub fn cost(program: &Program, emit: &str) -> Result<Cost> {
    let folder = tempfile::tempdir()?;
    measure::cost(compile(program, &folder.path().join("module")).args(["--emit", emit]))
}

/// Our code for each of `theirs`, at the same width.
pub fn kernels(program: &Program, theirs: &[Kernel]) -> Result<Vec<Kernel>> {
    let folder = program.folder.join("xegen");
    let report = program.folder.join("report.json");
    measure::output(compile(program, &folder).arg("--report").arg(&report))?;
    let chosen = serde_json::from_slice::<Report>(&fs::read(report)?)?.kernels;
    if chosen.len() != theirs.len() {
        return Err(format!("xegen made {} kernels, and IGC {}", chosen.len(), theirs.len()).into());
    }

    let others = tempfile::tempdir()?;
    let (mut widths, mut files) = (Vec::new(), Vec::new());
    for Kernel { name, simd, .. } in theirs {
        let width = chosen.iter().find(|choice| choice.name == *name).ok_or(format!("no kernel `{name}`"))?.simd;
        let file = format!("{name}.visaasm");
        if width != *simd {
            let other = others.path().join(simd.to_string());
            if !other.exists() {
                measure::output(compile(program, &other).args(["--simd", &simd.to_string()]))?;
            }
            fs::copy(other.join(&file), folder.join(&file))?;
        }
        widths.push(width);
        files.push(folder.join(file));
    }
    let ours = theirs.iter().zip(widths).zip(measure::finalize(program, &files)?);
    Ok(ours.map(|((theirs, simd), native)| Kernel { name: theirs.name.clone(), simd, native }).collect())
}
