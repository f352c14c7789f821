//! The simulated cycles of xegen's binaries and of IGC's, on the launches of applications and of `examples/`:
//! `cargo bench --bench cycles -- --help`.
//!
//! Each compiler has its default options, so it chooses its own widths. A kernel counts if both launch it equally often.

#[path = "shared/examples.rs"]
mod examples;
#[allow(dead_code, reason = "it needs no corpus")]
mod shared;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use clap::Parser;
use serde::Deserialize;
use shared::{Result, geometric_mean, output};

const PROJECT: &str = env!("CARGO_MANIFEST_DIR");
const EXAMPLES: &str = "examples";

#[derive(Parser)]
struct Options {
    /// `examples`, or suites of `tools/applications`.
    #[arg(default_values = [EXAMPLES, "darktable", "opencv", "tinygrad"])]
    suites: Vec<String>,
    #[arg(short, long, default_value = "bmg")]
    platform: String,
    /// The xegen to measure.
    #[arg(long, default_value = env!("CARGO_BIN_EXE_xegen"))]
    xegen: PathBuf,
    /// How many of the worst kernels to list.
    #[arg(long, default_value_t = 10)]
    worst: usize,
    /// Take IGC's counts from the last run.
    #[arg(long)]
    reuse: bool,
    /// Passed by `cargo bench`.
    #[arg(long, hide = true)]
    bench: bool,
}

/// A line of `--counts`.
#[derive(Deserialize)]
struct Launch {
    kernel: String,
    simd: u32,
    cycles: u64,
    systolic_cycles: u64,
}

/// The launches of the kernels with one name.
#[derive(Default, Clone, Copy)]
struct Sum {
    launches: u32,
    simd: u32,
    cycles: u64,
    systolic_cycles: u64,
}

/// A launch that fails has no line.
fn run_suite(options: &Options, suite: &str, compiler: &str, counts: &Path) -> Result<()> {
    let choices = ["-p", &options.platform, "--native", "--no-checks", "--compiler", compiler, "--counts"];
    fs::write(counts, "")?;
    if suite != EXAMPLES {
        let mut command = Command::new(Path::new(PROJECT).join("tools/applications"));
        // Some of IGC's loads run past the end of a buffer.
        let said = output(command.args([suite, "--keep-going"]).args(choices).arg(counts).env("XEGEN", &options.xegen));
        said.err().into_iter().for_each(|why| eprintln!("{suite} with {compiler}: {why}"));
        return Ok(());
    }
    let (mut all, own) = (String::new(), tempfile::NamedTempFile::new()?);
    for (kernel, launch) in examples::EXAMPLES {
        let mut command = Command::new(&options.xegen);
        if output(command.args(examples::command(kernel, launch)).args(choices).arg(own.path())).is_ok() {
            all += &fs::read_to_string(own.path())?;
        }
    }
    Ok(fs::write(counts, all)?)
}

fn measure(options: &Options, suite: &str, compiler: &str) -> Result<BTreeMap<String, Sum>> {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("cycles");
    let counts = folder.join(format!("{suite}-{}-{compiler}.json", options.platform));
    fs::create_dir_all(&folder)?;
    if !(options.reuse && compiler == "igc" && counts.exists()) {
        run_suite(options, suite, compiler, &counts)?;
    }
    let mut sums = BTreeMap::<_, Sum>::new();
    for line in fs::read_to_string(&counts)?.lines() {
        let launch: Launch = serde_json::from_str(line)?;
        let sum = sums.entry(launch.kernel).or_default();
        (sum.launches, sum.simd) = (sum.launches + 1, launch.simd);
        (sum.cycles, sum.systolic_cycles) = (sum.cycles + launch.cycles, sum.systolic_cycles + launch.systolic_cycles);
    }
    Ok(sums)
}

fn ratio([ours, theirs]: &[Sum; 2]) -> f64 {
    ours.cycles as f64 / theirs.cycles as f64
}

fn summarize(name: &str, kernels: &[(String, [Sum; 2])]) {
    let alike: Vec<_> =
        kernels.iter().filter(|(_, [ours, theirs])| ours.simd == theirs.simd).map(|it| ratio(&it.1)).collect();
    let ratios = kernels.iter().map(|it| ratio(&it.1));
    let (mean, worst) = (geometric_mean(ratios.clone()), ratios.fold(0.0, f64::max));
    let (count, mean_alike) = (alike.len(), geometric_mean(alike.into_iter()));
    println!("| {name} | {} | {mean:.3} | {worst:.2} | {count} | {mean_alike:.2} |", kernels.len());
}

fn main() -> Result<()> {
    let mut options = Options::parse();
    options.xegen = std::path::absolute(&options.xegen)?;
    println!("| Suite | Kernels | Cycles | Worst | At one width | Cycles |\n|---|{}", "--:|".repeat(5));
    let (mut all, mut unmatched) = (Vec::new(), 0);
    for suite in &options.suites {
        let (ours, theirs) = (measure(&options, suite, "xegen")?, measure(&options, suite, "igc")?);
        let pair = |(name, &own): (&String, &Sum)| {
            Some((format!("{suite}: {name}"), [own, *theirs.get(name).filter(|it| it.launches == own.launches)?]))
        };
        let kernels: Vec<_> = ours.iter().filter_map(pair).collect();
        if kernels.is_empty() {
            return Err(format!("no kernel of `{suite}` has run with both compilers").into());
        }
        unmatched += ours.len().max(theirs.len()) - kernels.len();
        summarize(suite, &kernels);
        all.extend(kernels);
    }
    summarize("All", &all);
    println!("\n{unmatched} kernels were not launched equally often. The worst, as xegen / IGC:");
    all.sort_by(|a, b| ratio(&b.1).total_cmp(&ratio(&a.1)));
    for (name, both @ [ours, theirs]) in all.iter().take(options.worst) {
        let (simd, cycles) = ([ours.simd, theirs.simd], [ours.cycles, theirs.cycles]);
        println!("{:5.2}  {name}, SIMD{}/{}, {}/{}", ratio(both), simd[0], simd[1], cycles[0], cycles[1]);
    }
    println!("\nThe share of cycles in which the systolic pipe is busy:");
    for (name, both) in all.iter().filter(|it| it.1[1].systolic_cycles > 0) {
        let [ours, theirs] = both.map(|it| 100.0 * it.systolic_cycles as f64 / it.cycles as f64);
        println!("{ours:4.1}% / {theirs:4.1}%  {name}");
    }
    Ok(())
}
