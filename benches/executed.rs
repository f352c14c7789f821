//! Counts the vISA instructions and messages that the simulator executes for xegen's code and for IGC's, on piglit and
//! `examples/`: `cargo bench --bench executed -- --help`.
//!
//! A launch counts if it passes with both compilers. xegen compiles it at the SIMD width that IGC chose.

#[path = "shared/examples.rs"]
mod examples;
mod shared;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use clap::Parser;
use serde::Deserialize;
use shared::{Result, fetch, geometric_mean};

const PROJECT: &str = env!("CARGO_MANIFEST_DIR");
const WORST_SHOWN: usize = 10;

#[derive(Parser)]
struct Options {
    #[arg(short, long, default_value = "bmg")]
    platform: String,
    /// The xegen to measure.
    #[arg(long, default_value = env!("CARGO_BIN_EXE_xegen"))]
    xegen: PathBuf,
    /// Passed by `cargo bench`.
    #[arg(long, hide = true)]
    bench: bool,
}

/// A line of `--counts`.
#[derive(Deserialize)]
struct Launch {
    file: String,
    line: u32,
    simd: u32,
    instructions: u64,
    messages: u64,
}

/// For each file: the instructions and the messages, each as xegen's and IGC's.
type Totals = BTreeMap<String, [[u64; 2]; 2]>;

/// A launch that fails has no line, so the command's status says nothing more.
fn counted(options: &Options, folder: &Path, words: &[&str]) -> Result<Vec<Launch>> {
    let counts = tempfile::NamedTempFile::new()?;
    let mut command = Command::new(&options.xegen);
    command.current_dir(folder).args(words).args(["-p", &options.platform, "--counts"]).arg(counts.path());
    command.stdout(Stdio::null()).stderr(Stdio::null()).status()?;
    fs::read_to_string(counts.path())?.lines().map(|line| Ok(serde_json::from_str(line)?)).collect()
}

/// `command` gives the words that run some of IGC's launches again, and for none, all of them.
fn compare(
    options: &Options,
    folder: &Path,
    command: impl Fn(&[&str]) -> Vec<String>,
    totals: &mut Totals,
) -> Result<()> {
    let run = |files: &[&str], more: &[&str]| {
        let words = command(files);
        counted(options, folder, &words.iter().map(String::as_str).chain(more.iter().copied()).collect::<Vec<_>>())
    };
    let theirs = run(&[], &["--compiler", "igc"])?;
    for simd in theirs.iter().map(|launch| launch.simd).collect::<BTreeSet<_>>() {
        let wanted: BTreeMap<_, _> =
            theirs.iter().filter(|it| it.simd == simd).map(|it| ((it.file.as_str(), it.line), it)).collect();
        let mut files: Vec<_> = wanted.keys().map(|&(file, _)| file).collect();
        files.dedup();
        let mut missing = wanted.len();
        for ours in run(&files, &["--simd", &simd.to_string()])? {
            let Some(theirs) = wanted.get(&(ours.file.as_str(), ours.line)) else { continue };
            let [instructions, messages] = totals.entry(ours.file.clone()).or_default();
            *instructions = [instructions[0] + ours.instructions, instructions[1] + theirs.instructions];
            *messages = [messages[0] + ours.messages, messages[1] + theirs.messages];
            missing -= 1;
        }
        if missing > 0 {
            println!("{missing} launches at SIMD{simd} pass only with IGC, and are in no figure");
        }
    }
    Ok(())
}

fn ratio([ours, theirs]: [u64; 2]) -> f64 {
    ours as f64 / theirs as f64
}

fn row(name: &str, figures: [[u64; 2]; 2]) {
    let cell = |pair @ [ours, theirs]: [u64; 2]| format!("{:>20} {:5.2}", format!("{ours}/{theirs}"), ratio(pair));
    println!("{name:64} {}", figures.map(cell).join(" "));
}

fn report(name: &str, totals: &Totals) {
    let sum = |figure: usize| [0, 1].map(|side| totals.values().map(|figures| figures[figure][side]).sum());
    row(&format!("{name}: {} files", totals.len()), [sum(0), sum(1)]);
    let mean = |figure: usize| geometric_mean(totals.values().map(|figures| ratio(figures[figure])));
    println!("{:64} {:26.2} {:26.2}", "  geometric mean over the files; and the worst:", mean(0), mean(1));
    let mut files: Vec<_> = totals.iter().collect();
    files.sort_by(|a, b| ratio(b.1[0]).total_cmp(&ratio(a.1[0])));
    for (file, &figures) in files.into_iter().take(WORST_SHOWN) {
        row(&format!("  {}", file.rsplit('/').next().unwrap_or(file)), figures);
    }
}

fn examples(options: &Options) -> Result<Totals> {
    let mut totals = Totals::new();
    for (kernel, launch) in examples::EXAMPLES {
        let (source, words) = (examples::source(kernel), examples::command(kernel, launch));
        compare(options, Path::new(PROJECT), |_| words.clone(), &mut totals)?;
        if !totals.contains_key(&source) {
            println!("{kernel} does not run with both compilers on {}", options.platform);
        }
    }
    Ok(totals)
}

fn piglit(options: &Options) -> Result<Totals> {
    let folder = fetch("corpus", &[])?.join("piglit");
    let command = |files: &[&str]| {
        let files = if files.is_empty() { &["tests/cl/program/execute", "generated_tests"] } else { files };
        ["test"].iter().chain(files).map(|&word| word.to_owned()).collect()
    };
    let mut totals = Totals::new();
    compare(options, &folder, command, &mut totals)?;
    Ok(totals)
}

fn main() -> Result<()> {
    let mut options = Options::parse();
    options.xegen = std::path::absolute(&options.xegen)?;
    println!("{:64} {:>26} {:>26}", "xegen / IGC", "instructions", "messages");
    report("examples", &examples(&options)?);
    report("piglit", &piglit(&options)?);
    Ok(())
}
