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

fn examples(project: &Path) -> Result<Vec<String>> {
    let names = std::fs::read_dir(project.join("examples"))?.map(|entry| Ok(entry?.file_name().display().to_string()));
    let mut names = names.collect::<Result<Vec<_>>>()?;
    names.sort();
    Ok(names.iter().filter(|name| name.ends_with(".cl")).map(|name| format!("examples/{name}")).collect())
}

fn main() -> Result<()> {
    let mut options = Options::parse();
    (options.folder, options.xegen) = (std::path::absolute(&options.folder)?, std::path::absolute(&options.xegen)?);
    let (corpus, ocloc) = (fetch("corpus", &[])?, fetch("current-igc", &[])?.join("ocloc"));
    let list = std::fs::read_to_string(corpus.join("programs.tsv"))?;
    let is_chosen =
        |path: &str| options.filters.is_empty() || options.filters.iter().any(|filter| path.contains(filter));

    let project = Path::new(env!("CARGO_MANIFEST_DIR"));
    let examples = examples(project)?;
    let listed = list.lines().filter_map(|line| line.split_once('\t')).map(|(path, words)| (&*corpus, path, words));
    let programs = listed.chain(examples.iter().map(|path| (project, &**path, "-cl-std=CL3.0")));

    report::header();
    let (mut outcomes, mut failures) = (Vec::new(), 0);
    for (root, path, build_options) in programs.filter(|(_, path, _)| is_chosen(path)) {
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
