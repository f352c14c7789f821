//! Compares xegen with Intel's compiler on the corpus and `examples/`: `cargo bench --bench compare -- --help`.
//!
//! Both compilers' vISA goes through the same finalizer, each kernel at the SIMD width that IGC chose for it.

mod igc;
mod measure;
mod report;
#[path = "../shared/mod.rs"]
mod shared;
mod timing;
mod xegen;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use clap::Parser;
use itertools::Itertools;

use measure::Costs;
use shared::{Result, fetch};

#[derive(Parser)]
struct Options {
    /// Only the programs whose path contains one of these.
    filters: Vec<String>,
    #[arg(short, long, default_value = "bmg")]
    platform: String,
    /// More build options, for both compilers.
    #[arg(long, default_value = "", allow_hyphen_values = true)]
    options: String,
    /// Take so many modules of the SYCL library, evenly spread, in place of the corpus.
    #[arg(long, value_name = "MODULES")]
    sycl: Option<NonZeroUsize>,
    /// Print a row for each kernel.
    #[arg(long)]
    kernels: bool,
    /// Take IGC's code from an earlier run, and measure no times.
    #[arg(long)]
    reuse: bool,
    /// Take each time as the least of so many runs.
    #[arg(long, default_value = "1")]
    runs: NonZeroUsize,
    /// Where both compilers' vISA and native assembly are left.
    #[arg(long, default_value = concat!(env!("CARGO_TARGET_TMPDIR"), "/compare"))]
    folder: PathBuf,
    /// The xegen to measure.
    #[arg(long, default_value = env!("CARGO_BIN_EXE_xegen"))]
    xegen: PathBuf,
    /// Passed by `cargo bench`.
    #[arg(long, hide = true)]
    bench: bool,
}

/// A program, and what is needed to compile it.
struct Program<'a> {
    options: &'a Options,
    /// What `path` and the build options start from.
    root: &'a Path,
    ocloc: &'a Path,
    path: &'a str,
    build_options: &'a str,
    folder: PathBuf,
}

fn compare(program: &Program) -> Result<report::Outcome> {
    let theirs = igc::kernels(program)?;
    let ours = xegen::kernels(program, &theirs)?;
    let mut costs = None;
    if !program.options.reuse {
        let [to_binary, to_visa] = ["zebin", "visa"].map(|emit| xegen::cost(program, emit));
        costs = Some(Costs {
            igc: igc::cost(program)?,
            igc_timers: igc::timers(program)?,
            to_binary: to_binary?,
            to_visa: to_visa?,
            stages: xegen::stages(program)?,
            backend_on_dump: xegen::backend_seconds(program, &igc::dump(program))?,
        });
    }
    Ok(report::Outcome { program: program.path.to_owned(), kernels: theirs.into_iter().zip(ours).collect(), costs })
}

/// A program's folder, its path from there, and its build options.
type Listed = (PathBuf, String, String);

/// In the order of their names.
fn files_in(folder: &Path, ending: &str) -> Result<Vec<String>> {
    let names = std::fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name().display().to_string()));
    Ok(names.collect::<Result<Vec<_>>>()?.into_iter().filter(|name| name.ends_with(ending)).sorted().collect())
}

fn opencl_programs() -> Result<Vec<Listed>> {
    let (corpus, project) = (fetch("corpus", &[])?, Path::new(env!("CARGO_MANIFEST_DIR")));
    let list = std::fs::read_to_string(corpus.join("programs.tsv"))?;
    let listed = list.lines().filter_map(|line| line.split_once('\t'));
    let example = |name| (project.into(), format!("examples/{name}"), "-cl-std=CL3.0".into());
    let examples = files_in(&project.join("examples"), ".cl")?.into_iter().map(example);
    Ok(listed.map(|(path, words)| (corpus.clone(), path.into(), words.into())).chain(examples).collect())
}

fn sycl_modules(count: NonZeroUsize) -> Result<Vec<Listed>> {
    let folder = fetch("corpus", &["--sycl"])?;
    let names = files_in(&folder, ".spv")?;
    let step = names.len().div_ceil(count.get());
    Ok(names.into_iter().step_by(step).map(|name| (folder.clone(), name, String::new())).collect())
}

fn main() -> Result<()> {
    let mut options = Options::parse();
    (options.folder, options.xegen) = (std::path::absolute(&options.folder)?, std::path::absolute(&options.xegen)?);
    let ocloc = fetch("current-igc", &[])?.join("ocloc");
    let programs = options.sycl.map_or_else(opencl_programs, sycl_modules)?;
    let is_chosen =
        |path: &str| options.filters.is_empty() || options.filters.iter().any(|filter| path.contains(filter));

    report::header();
    let (mut outcomes, mut failures) = (Vec::new(), 0);
    for (root, path, build_options) in programs.iter().filter(|(_, path, _)| is_chosen(path)) {
        let folder = options.folder.join(&options.platform).join(path);
        let build_options = &format!("{build_options} {}", options.options);
        let program = Program { options: &options, root, ocloc: &ocloc, path, build_options, folder };
        match compare(&program) {
            Err(_) if !igc::accepts(&program)? => println!("{path}: left out, since IGC refuses it on this platform"),
            Ok(outcome) => {
                report::program(&outcome, options.kernels);
                outcomes.push(outcome);
            }
            Err(error) => {
                println!("{path}: FAILED: {error}");
                failures += 1;
            }
        }
    }
    report::summary(&options.platform, &outcomes);
    timing::summary(&outcomes.iter().filter_map(|outcome| outcome.costs.as_ref()).collect::<Vec<_>>());
    if failures == 0 { Ok(()) } else { Err(format!("{failures} programs failed, and are in no figure above").into()) }
}
