//! `xegen explain`.

mod page;
mod text;

use std::path::PathBuf;

use super::target::Target;
use super::{Failure, failure, output};
use crate::driver::{self, Explanation, Goal};
use crate::llvm::Input;
use crate::source::Sources;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// OpenCL C (.cl), SPIR-V (.spv) or LLVM IR (.ll, .bc).
    input: PathBuf,
    #[command(flatten)]
    target: Target,
    /// Write one self-contained page instead of text.
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

pub(super) fn run(arguments: Arguments) -> Result<(), Failure> {
    let program = driver::compile_to(Goal::Explanation, &Input::file(&arguments.input), &arguments.target.options()?)?;
    failure::warn(program.warnings());
    let explained =
        program.kernels.iter().filter_map(|kernel| Some((kernel.name.as_str(), kernel.explanation.as_ref()?)));
    let kernels: Vec<(&str, &Explanation)> = explained.collect();
    let sources = &mut Sources::default();
    let Some(path) = &arguments.html else { return output::print(text::render(&kernels, sources)) };
    let title = format!("{} on {}", arguments.input.display(), arguments.target.platform());
    output::write_file(path, page::render(&title, &kernels, sources), program.dependencies())
}
