//! Compares xegen's finalizer with Intel's on the same vISA: `cargo bench --bench finalizer -- [PLATFORM]...`.
//!
//! Size, spills and time are those of darktable's kernels. Cycles are the simulator's, on piglit's own tests.

mod shared;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

// Linking it replaces `malloc`, as in the `xegen` program.
use mimalloc as _;
use serde_json::Value;
use shared::{Result, fetch, geometric_mean, igc_seconds, output};
use xegen::{Finalizer, Options};

const FINALIZERS: [&str; 2] = ["xegen", "intel"];
const RUNS: usize = 5;
const TIMER: &str = "vISACompile (by IGC)";

fn xegen(platform: &str, arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_xegen"));
    command.args(arguments).args(["-p", platform]).env("RAYON_NUM_THREADS", "1");
    command
}

fn rows(lines: &str) -> Result<Vec<Value>> {
    Ok(lines.lines().map(serde_json::from_str).collect::<std::result::Result<_, _>>()?)
}

fn number(row: &Value, key: &str) -> f64 {
    row[key].as_f64().unwrap_or(0.0)
}

/// The vISA of each kernel that compiles for the platform.
fn kernels(platform: &str, corpus: &Path, folder: &Path) -> Result<Vec<PathBuf>> {
    for (index, line) in fs::read_to_string(corpus.join("programs.tsv"))?.lines().enumerate() {
        let (program, options) = line.split_once('\t').ok_or("a line has no options")?;
        let mut command = xegen(platform, &["compile", program, &format!("--options={options}")]);
        command.arg("-o").arg(folder.join(index.to_string())).current_dir(corpus).output()?;
    }
    let paths =
        walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().flatten().map(walkdir::DirEntry::into_path);
    Ok(paths.filter(|path| path.extension().is_some_and(|it| it == "visaasm")).collect())
}

/// By the file and the line of each launch.
fn cycles(platform: &str, finalizer: &str, corpus: &Path, counts: &Path) -> Result<BTreeMap<String, f64>> {
    let arguments = ["test", "piglit/tests/cl/program/execute", "--native", "--simd", "16", "--finalizer", finalizer];
    xegen(platform, &arguments).arg("--counts").arg(counts).current_dir(corpus).output()?;
    let launches = rows(&fs::read_to_string(counts)?)?;
    Ok(launches.iter().map(|it| (format!("{}:{}", it["file"], it["line"]), number(it, "cycles"))).collect())
}

/// On a new thread, which has nothing cached, from the texts to checked machine code.
fn own_seconds(platform: &str, files: &[PathBuf]) -> Result<f64> {
    let (texts, mut options) =
        (files.iter().map(fs::read_to_string).collect::<std::io::Result<_>>()?, Options::new(platform.parse()?));
    options.finalizer = Finalizer::Xegen;
    let (pool, start) = (rayon::ThreadPoolBuilder::new().num_threads(1).build()?, Instant::now());
    pool.install(|| xegen::internals::finalize_texts(texts, &options))?;
    Ok(start.elapsed().as_secs_f64())
}

/// By its own timer, which a wrapper of `ocloc` turns on and reads.
fn intels_seconds(platform: &str, files: &[PathBuf]) -> Result<f64> {
    let folder = tempfile::tempdir()?;
    let (wrapper, table) = (folder.path().join("ocloc"), folder.path().join("times.csv"));
    fs::write(&wrapper, "#!/bin/sh\nIGC_DumpTimeStats=1 \"$OCLOC\" \"$@\" && cat TimeStat_Shaders.csv >>\"$TABLE\"\n")?;
    fs::set_permissions(&wrapper, fs::Permissions::from_mode(0o755))?;
    let mut command = xegen(platform, &["finalize", "--finalizer", "intel"]);
    command.env("XEGEN_OCLOC", wrapper).env("OCLOC", xegen::internals::ocloc().get_program()).env("TABLE", &table);
    output(command.args(files))?;
    igc_seconds(&fs::read_to_string(table)?, TIMER)
}

fn summary(ratios: &[f64]) -> String {
    format!("{:.2} | {:.2}", geometric_mean(ratios.iter().copied()), ratios.iter().copied().fold(0.0, f64::max))
}

fn main() -> Result<()> {
    let (corpus, named) =
        (fetch("corpus")?, std::env::args().skip(1).filter(|it| !it.starts_with('-')).collect::<Vec<_>>());
    println!(
        "| Platform | Kernels | Instructions | Worst | Spilled bytes | Intel's | Time | Launches | Cycles | Worst |"
    );
    println!("|---|{}", "--:|".repeat(9));
    for platform in if named.is_empty() { vec!["bmg".to_owned()] } else { named } {
        let folder = tempfile::tempdir()?;
        let files = kernels(&platform, &corpus, folder.path())?;
        let [ours, theirs] = FINALIZERS.map(|finalizer| -> Result<_> {
            let figures = rows(&output(xegen(&platform, &["finalize", "--finalizer", finalizer]).args(&files))?)?;
            Ok((figures, cycles(&platform, finalizer, &corpus, &folder.path().join("counts.json"))?))
        });
        let (ours, theirs) = (ours?, theirs?);
        let sizes: Vec<_> =
            ours.0.iter().zip(&theirs.0).map(|(a, b)| number(a, "instructions") / number(b, "instructions")).collect();
        let spilled = [&ours.0, &theirs.0].map(|rows| rows.iter().map(|it| number(it, "spill_bytes")).sum::<f64>());
        let cycles: Vec<_> = ours.1.iter().filter_map(|(launch, own)| Some(own / theirs.1.get(launch)?)).collect();
        print!("| `{platform}` | {} | {} | {} | {} ", sizes.len(), summary(&sizes), spilled[0], spilled[1]);
        let mut least = [f64::INFINITY; 2];
        for _ in 0..RUNS {
            least = [least[0].min(own_seconds(&platform, &files)?), least[1].min(intels_seconds(&platform, &files)?)];
        }
        println!("| {:.3} | {} | {} |", least[0] / least[1], cycles.len(), summary(&cycles));
    }
    Ok(())
}
