//! `xegen opt`.

use std::path::PathBuf;

use super::build_options::BuildArguments;
use super::{Failure, output};
use crate::driver::{Pass, run_passes};
use crate::llvm::Input;
use crate::tables::Platform;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// LLVM IR (.ll, .bc), OpenCL C (.cl) or SPIR-V (.spv).
    input: PathBuf,
    /// The GPU that the passes decide for.
    #[arg(short, long)]
    platform: Platform,
    /// The passes to run, in order.
    #[arg(long, required = true, value_delimiter = ',', value_name = "NAME")]
    passes: Vec<Pass>,
    /// Write to FILE, not to standard output.
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    build: BuildArguments,
}

pub(super) fn run(Arguments { input, platform, passes, output, build }: Arguments) -> Result<(), Failure> {
    let (text, read) = run_passes(&passes, &Input::file(input), &build.options(platform)?)?;
    output.map_or_else(|| output::print(&text), |path| output::write_file(&path, text.as_str(), &read))
}
