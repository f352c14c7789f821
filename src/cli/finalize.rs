//! `xegen finalize`: runs Intel's finalizer on vISA text.

use std::path::PathBuf;

use serde_json::json;

use super::{Failure, output};
use crate::binary::{Job, finalize};
use crate::tables::Platform;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Files of vISA text, xegen's or IGC's. Each holds one kernel, followed by the functions that it calls.
    #[arg(required = true, value_name = "FILE.visaasm")]
    files: Vec<PathBuf>,
    /// The GPU that the code is for.
    #[arg(short, long)]
    platform: Platform,
    /// Write each file's native assembly to DIR/STEM.asm.
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
}

pub(super) fn run(Arguments { files, platform, output }: Arguments) -> Result<(), Failure> {
    let read = |path: &PathBuf| crate::source::read_text(path).map_err(Failure::Message);
    let jobs = files.iter().map(|path| Ok(Job::of_text(read(path)?, platform))).collect::<Result<Vec<_>, Failure>>()?;
    let natives = finalize(&jobs, platform).map_err(|error| Failure::Message(error.to_string()))?;
    let mut listings = output::Files::made_from(&files);
    let mut figures = String::new();
    for (path, native) in files.iter().zip(natives) {
        if let Some(folder) = &output {
            listings.add(&folder.join(path.file_name().unwrap_or_default()).with_extension("asm"), native.assembly);
        }
        let line = json!({
            "file": path.to_string_lossy(),
            "instructions": native.instructions,
            "sends": native.sends,
            "spill_bytes": native.spill_bytes,
            "grf": native.grf,
            "cycles": native.cycles,
        });
        figures += &format!("{line}\n");
    }
    listings.commit()?;
    output::print(figures)
}
