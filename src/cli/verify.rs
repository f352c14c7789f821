//! `xegen verify`: checks vISA text.

use std::path::PathBuf;

use super::{Failure, output};
use crate::tables::Platform;
use crate::visa::{Violation, verify_text};

#[derive(clap::Args)]
pub(super) struct VisaFiles {
    /// Files of vISA text, xegen's or IGC's. Each holds one kernel, followed by the functions that it calls.
    #[arg(required = true, value_name = "FILE.visaasm")]
    pub files: Vec<PathBuf>,
    /// The GPU that the code is for.
    #[arg(short, long)]
    pub platform: Platform,
}

pub(super) fn run(arguments: VisaFiles) -> Result<(), Failure> {
    let mut outcome = Ok(());
    for path in &arguments.files {
        let text = crate::source::read_text(path).map_err(Failure::Message)?;
        for Violation { line, message } in verify_text(&text, arguments.platform) {
            let line = if line == 0 { String::new() } else { format!(":{line}") };
            output::print(format!("{}{line}: {message}\n", path.display()))?;
            outcome = Err(Failure::Reported);
        }
    }
    outcome
}
