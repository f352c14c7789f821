//! `xegen verify`: checks vISA text, or the machine code of a zebin.

use std::path::{Path, PathBuf};

use super::{Failure, output};
use crate::native::{Code, Finding};
use crate::source::{read_bytes, read_text};
use crate::tables::Platform;
use crate::visa::{Violation, verify_text};
use crate::zebin::Zebin;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Zebins or files of vISA text, xegen's or IGC's. A text holds one kernel, followed by the functions that it calls.
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The GPU that the code is for. A zebin names its own.
    #[arg(short, long)]
    platform: Option<Platform>,
}

pub(super) fn run(Arguments { files, platform }: Arguments) -> Result<(), Failure> {
    let mut outcome = Ok(());
    for path in &files {
        let (bytes, name) = (read_bytes(path).map_err(Failure::Message)?, path.display());
        let reports = match platform {
            _ if Zebin::is_binary(&bytes) => {
                of_binary(&bytes, platform).map_err(|why| Failure::Message(format!("{name}: {why}")))?
            }
            Some(platform) => of_text(path, platform)?,
            None => return Err(Failure::Usage(format!("{name} is no zebin, so it needs --platform"))),
        };
        for report in reports {
            output::print(format!("{name}{report}\n"))?;
            outcome = Err(Failure::Reported);
        }
    }
    outcome
}

fn of_text(path: &Path, platform: Platform) -> Result<Vec<String>, Failure> {
    let report =
        |Violation { line, message }| if line == 0 { format!(": {message}") } else { format!(":{line}: {message}") };
    Ok(verify_text(&read_text(path).map_err(Failure::Message)?, platform).into_iter().map(report).collect())
}

fn of_binary(bytes: &[u8], platform: Option<Platform>) -> Result<Vec<String>, String> {
    let (binary, mut reports) = (Zebin::read(bytes)?, Vec::new());
    let (platform, info) = (super::binary::platform(&binary, platform)?, binary.info()?);
    for (name, bytes) in binary.code()? {
        let registers = info.kernel(name).map_or(platform.register_limit(), |kernel| kernel.execution_env.grf_count);
        let in_kernel = |why| format!("kernel `{}`: {why}", name.escape_debug());
        let code = Code::decode(bytes, platform).map_err(in_kernel)?;
        for Finding { at, rule, message, earlier } in code.verify(registers).map_err(in_kernel)? {
            let quoted = earlier
                .into_iter()
                .chain([at])
                .map(|at| format!("\n{:>8} | {}", code.instructions[at].offset, code.text_of(at)));
            let heading = in_kernel(format!("byte {}: {rule}: {message}", code.instructions[at].offset));
            reports.push(format!(": {heading}{}", quoted.collect::<String>()));
        }
    }
    Ok(reports)
}
