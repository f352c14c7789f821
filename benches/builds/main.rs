//! Times `clBuildProgram` under Intel's driver, with IGC and with xegen's layer: `cargo bench --bench builds -- --help`.
//!
//! The driver keeps no cache. Both times include its own loading of the binary.

#[path = "../shared/mod.rs"]
#[allow(dead_code, reason = "it only runs a command")]
mod shared;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use clap::Parser;
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_GPU, Device, get_all_devices};
use opencl3::program::Program;

use shared::{Result, output};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
/// It has 20 lines.
const SOURCE: &str = include_str!("softmax.cl");
const PROCESSES: usize = 15;
const BUILDS: usize = 9;

#[derive(Parser)]
struct Options {
    #[arg(short, long, default_value = "bmg")]
    platform: String,
    /// The xegen to measure, with its library beside it.
    #[arg(long, default_value = env!("CARGO_BIN_EXE_xegen"))]
    xegen: PathBuf,
    /// Be the application: build the kernel again and again, and print the seconds of each build.
    #[arg(long, hide = true)]
    build: bool,
    /// Passed by `cargo bench`.
    #[arg(long, hide = true)]
    bench: bool,
}

/// The first time starts with the first call of OpenCL, since a compiler may be loaded at any call.
fn build_repeatedly() -> Result<()> {
    let mut start = Instant::now();
    let device = *get_all_devices(CL_DEVICE_TYPE_GPU)?.first().ok_or("the driver has no device")?;
    let context = Context::from_device(&Device::new(device))?;
    for _ in 0..=BUILDS {
        let program = Program::create_and_build_from_source(&context, SOURCE, "")?;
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
fn measure(options: &Options, with_layer: bool) -> Result<[f64; 2]> {
    let driver = Path::new(ROOT).join("tools/current-driver");
    let mut command = Command::new(if with_layer { &options.xegen } else { &driver });
    if with_layer {
        command.args(["exec", "--gpu", "--"]).arg(&driver);
    }
    command.arg(&options.platform).arg(std::env::current_exe()?).arg("--build");
    let times = output(&mut command)?.lines().map(str::parse).collect::<std::result::Result<Vec<f64>, _>>()?;
    let (&first, later) = times.split_first().ok_or("nothing was built")?;
    Ok([first, median(later.into())])
}

fn main() -> Result<()> {
    let options = Options::parse();
    if options.build {
        return build_repeatedly();
    }
    let in_turn = |_| Ok([measure(&options, true)?, measure(&options, false)?]);
    let runs = (0..PROCESSES).map(in_turn).collect::<Result<Vec<_>>>()?;
    for (build, name) in ["from the first call of OpenCL to the first program", "each later program"].iter().enumerate()
    {
        let [ours, theirs] = [0, 1].map(|side| 1e3 * median(runs.iter().map(|it| it[side][build]).collect()));
        println!("{name}: xegen {ours:.1} ms, IGC {theirs:.1} ms, {:.3}", ours / theirs);
    }
    Ok(())
}
