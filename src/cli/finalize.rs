//! `xegen finalize`: turns vISA text into machine code.

use std::path::PathBuf;

use serde_json::json;

use super::target::Finalizing;
use super::{Failure, output};
use crate::finalize::finalize_texts;
use crate::options::Options;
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
    #[command(flatten)]
    finalizing: Finalizing,
}

pub(super) fn run(Arguments { files, platform, output, finalizing }: Arguments) -> Result<(), Failure> {
    let read = |path: &PathBuf| crate::source::read_text(path).map_err(Failure::Message);
    let (texts, mut options) = (files.iter().map(read).collect::<Result<Vec<_>, _>>()?, Options::new(platform));
    finalizing.apply(&mut options);
    let natives = finalize_texts(texts, &options).map_err(|error| Failure::Message(error.to_string()))?;
    let mut listings = output::Files::made_from(&files);
    let mut figures = String::new();
    for (path, native) in files.iter().zip(natives) {
        if let Some(folder) = &output {
            listings.add(
                &folder.join(path.file_name().unwrap_or_default()).with_extension("asm"),
                native.listing(platform).map_err(Failure::Message)?,
            );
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
