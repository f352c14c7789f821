//! Times `clBuildProgram` under Intel's driver, with IGC and with xegen's layer: `cargo bench --bench builds -- --help`.
//!
//! The driver keeps no cache. Both times include its own loading of the binary.

mod shared;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use clap::Parser;
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_GPU, Device, get_all_devices};
use opencl3::program::Program;

use shared::{Result, geometric_mean, output};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
/// The examples of about 20 lines.
const PROGRAMS: [&str; 3] = ["blur", "histogram", "reduce"];
const PROCESSES: usize = 7;
const BUILDS: usize = 9;

#[derive(Parser)]
struct Options {
    #[arg(short, long, default_value = "bmg")]
    platform: String,
    /// The xegen to measure, with its library beside it.
    #[arg(long, default_value = env!("CARGO_BIN_EXE_xegen"))]
    xegen: PathBuf,
    /// Be the application: build this file again and again, and print the seconds of each build.
    #[arg(long, hide = true)]
    build: Option<PathBuf>,
    /// Passed by `cargo bench`.
    #[arg(long, hide = true)]
    bench: bool,
}

/// The first time starts with the first call of OpenCL, since a compiler may be loaded at any call.
fn build_repeatedly(file: &Path) -> Result<()> {
    let (source, mut start) = (std::fs::read_to_string(file)?, Instant::now());
    let device = *get_all_devices(CL_DEVICE_TYPE_GPU)?.first().ok_or("the driver has no device")?;
    let context = Context::from_device(&Device::new(device))?;
    for _ in 0..=BUILDS {
        let program = Program::create_and_build_from_source(&context, &source, "-cl-std=CL3.0")?;
        println!("{}", start.elapsed().as_secs_f64());
        drop(program);
        start = Instant::now();
    }
    Ok(())
}

fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

/// The seconds of one process's first build, and the median of its later ones.
fn measure(options: &Options, name: &str, with_layer: bool) -> Result<[f64; 2]> {
    let driver = Path::new(ROOT).join("tools/current-driver");
    let mut command = Command::new(if with_layer { &options.xegen } else { &driver });
    if with_layer {
        command.args(["exec", "--gpu", "--"]).arg(&driver);
    }
    command.arg(&options.platform).arg(std::env::current_exe()?).arg(format!("--build={ROOT}/examples/{name}.cl"));
    let times = output(&mut command)?.lines().map(str::parse).collect::<std::result::Result<Vec<f64>, _>>()?;
    let (&first, later) = times.split_first().ok_or("nothing was built")?;
    Ok([first, median(later.into())])
}

fn main() -> Result<()> {
    let options = Options::parse();
    if let Some(file) = &options.build {
        return build_repeatedly(file);
    }
    println!("{:12} {:>28} {:>28}", "xegen / IGC", "ms to the first program", "ms for each later one");
    let mut ratios = Vec::new();
    for name in PROGRAMS {
        let in_turn = |_| Ok([measure(&options, name, true)?, measure(&options, name, false)?]);
        let runs = (0..PROCESSES).map(in_turn).collect::<Result<Vec<_>>>()?;
        let pairs =
            [0, 1].map(|build| [0, 1].map(|side| 1e3 * median(runs.iter().map(|it| it[side][build]).collect())));
        let [first, later] = pairs.map(|[ours, theirs]| format!("{ours:.1}/{theirs:.1} {:.3}", ours / theirs));
        println!("{name:12} {first:>28} {later:>28}");
        ratios.push(pairs.map(|[ours, theirs]| ours / theirs));
    }
    let [first, later] = [0, 1].map(|build| geometric_mean(ratios.iter().map(|it| it[build])));
    println!("{:12} {first:28.3} {later:28.3}", "mean");
    Ok(())
}
