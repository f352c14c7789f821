//! Compares xegen's finalizer with Intel's on the same vISA: `cargo bench --bench finalizer -- [PLATFORM]...`.
//!
//! Size, spills and time are those of the corpus, which is darktable's kernels and the examples, and of a sample of SYCL's.
//! Cycles are the simulator's, on the corpus and on piglit's own tests.

#[path = "../shared/examples.rs"]
#[allow(dead_code, reason = "it runs binaries, and no source")]
mod examples;
mod launches;
#[path = "../shared/mod.rs"]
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
/// A time is the least of so many. Those of the corpus are short, and a busy machine can spoil several in a row.
const CORPUS_RUNS: usize = 15;
const SYCL_RUNS: usize = 5;
/// One of so many modules of the SYCL library is taken.
const SYCL_STEP: usize = 128;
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

/// A file and its build options.
type Source = (PathBuf, String);

fn darktable(corpus: &Path) -> Result<Vec<Source>> {
    let source = |line: &str| line.split_once('\t').map(|(file, options)| (file.into(), options.into()));
    let sources = fs::read_to_string(corpus.join("programs.tsv"))?.lines().map(source).collect::<Option<_>>();
    Ok(sources.ok_or("a line has no options")?)
}

fn examples() -> Vec<Source> {
    let file = |name| Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("examples/{name}.cl"));
    examples::EXAMPLES.iter().map(|(name, _)| (file(name), "-cl-std=CL3.0".into())).collect()
}

fn sycl() -> Result<Vec<Source>> {
    let modules = walkdir::WalkDir::new(fetch("corpus", &["--sycl"])?).min_depth(1).sort_by_file_name().into_iter();
    modules.step_by(SYCL_STEP).map(|module| Ok((module?.into_path(), String::new()))).collect()
}

/// The vISA of each kernel that compiles for the platform.
fn kernels(platform: &str, sources: &[Source], corpus: &Path, folder: &Path) -> Result<Vec<PathBuf>> {
    for (index, (file, options)) in sources.iter().enumerate() {
        let mut command = xegen(platform, &["compile", &format!("--options={options}")]);
        command.arg(file).arg("-o").arg(folder.join(index.to_string())).current_dir(corpus).output()?;
    }
    let paths =
        walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().flatten().map(walkdir::DirEntry::into_path);
    Ok(paths.filter(|path| path.extension().is_some_and(|it| it == "visaasm")).collect())
}

/// By the file and the line of each launch.
fn cycles(platform: &str, finalizer: &str, corpus: &Path, counts: &Path) -> Result<BTreeMap<String, f64>> {
    let arguments = ["test", "piglit/tests/cl/program/execute", "--native", "--simd", "16", "--finalizer", finalizer];
    xegen(platform, &arguments).args(["--no-checks", "--counts"]).arg(counts).current_dir(corpus).output()?;
    let launches = rows(&fs::read_to_string(counts)?)?;
    Ok(launches.iter().map(|it| (format!("{}:{}", it["file"], it["line"]), number(it, "cycles"))).collect())
}

/// On a new thread, which has nothing cached, from the texts to checked machine code.
fn own_seconds(platform: &str, files: &[PathBuf]) -> Result<f64> {
    let (texts, mut options) =
        (files.iter().map(fs::read_to_string).collect::<std::io::Result<_>>()?, Options::new(platform.parse()?));
    options.finalizer = Finalizer::Xegen;
    Ok(rayon::ThreadPoolBuilder::new().num_threads(1).build()?.install(|| {
        let start = Instant::now();
        xegen::internals::finalize_texts(texts, &options).map(|_| start.elapsed().as_secs_f64())
    })?)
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

/// xegen's figure over Intel's, with what it was measured on.
type Ratio = (f64, String);

/// The mean and the worst, whose name goes to the standard error.
fn summary(platform: &str, ratios: &[Ratio]) -> String {
    let (worst, name) = ratios.iter().max_by(|a, b| a.0.total_cmp(&b.0)).cloned().unwrap_or_default();
    eprintln!("{platform}: {worst:.3} is {name}");
    format!("{:.2} | {worst:.2}", geometric_mean(ratios.iter().map(|it| it.0)))
}

/// The cells from the count of kernels to the time.
fn compared(platform: &str, files: &[PathBuf], runs: usize) -> Result<String> {
    let [ours, theirs] = FINALIZERS
        .map(|finalizer| rows(&output(xegen(platform, &["finalize", "--finalizer", finalizer]).args(files))?));
    let (ours, theirs) = (ours?, theirs?);
    let sizes: Vec<_> = ours
        .iter()
        .zip(&theirs)
        .map(|(a, b)| (number(a, "instructions") / number(b, "instructions"), a["file"].to_string()))
        .collect();
    let spilled = [&ours, &theirs].map(|rows| rows.iter().map(|it| number(it, "spill_bytes")).sum::<f64>());
    let mut least = [f64::INFINITY; 2];
    for _ in 0..runs {
        least = [least[0].min(own_seconds(platform, files)?), least[1].min(intels_seconds(platform, files)?)];
    }
    Ok(format!(
        "{} | {} | {} | {} | {:.3}",
        sizes.len(),
        summary(platform, &sizes),
        spilled[0],
        spilled[1],
        least[0] / least[1]
    ))
}

fn main() -> Result<()> {
    let (corpus, named) = (fetch("corpus", &[])?, std::env::args().skip(1).filter(|it| !it.starts_with('-')));
    let platforms = Some(named.collect::<Vec<_>>()).filter(|it| !it.is_empty()).unwrap_or(vec!["bmg".to_owned()]);
    println!("| Platform | Kernels | Count | Instructions | Worst | Spilled bytes | Intel's | Time |");
    println!("|---|---|{}", "--:|".repeat(6));
    let (darktable, examples) = (darktable(&corpus)?, examples());
    for (name, sources, runs) in
        [("Corpus", [&darktable[..], &examples].concat(), CORPUS_RUNS), ("SYCL", sycl()?, SYCL_RUNS)]
    {
        for platform in &platforms {
            let folder = tempfile::tempdir()?;
            let files = kernels(platform, &sources, &corpus, folder.path())?;
            println!("| `{platform}` | {name} | {} |", compared(platform, &files, runs)?);
        }
    }
    println!("\n| Platform | Corpus | Cycles | Worst | Piglit | Cycles | Worst |\n|---|{}", "--:|".repeat(6));
    for platform in &platforms {
        let folder = tempfile::tempdir()?;
        let [ours, theirs] = FINALIZERS.map(|it| cycles(platform, it, &corpus, &folder.path().join("counts.json")));
        let (ours, theirs) = (ours?, theirs?);
        let ratios: Vec<_> =
            ours.iter().filter_map(|(launch, own)| Some((own / theirs.get(launch)?, launch.clone()))).collect();
        let cells = [launches::ratios(platform, &darktable, &examples, &corpus)?, ratios]
            .map(|ratios| format!("{} | {}", ratios.len(), summary(platform, &ratios)));
        println!("| `{platform}` | {} |", cells.join(" | "));
    }
    Ok(())
}
