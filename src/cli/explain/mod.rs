//! `xegen explain`.

mod page;
mod text;

use std::collections::HashMap;
use std::path::PathBuf;

use super::compile::Target;
use super::{Failure, failure, output};
use crate::driver::{self, Explanation, Goal};
use crate::error::Place;
use crate::llvm::Input;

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

/// The lines of the source files that places name, where they can be read.
struct Sources(HashMap<String, Vec<String>>);

impl Sources {
    fn read<'a>(places: impl Iterator<Item = &'a Place>) -> Self {
        let mut files = HashMap::new();
        for Place { file, .. } in places {
            files.entry(file.clone()).or_insert_with(|| failure::source_lines(file).unwrap_or_default());
        }
        Self(files)
    }

    fn line(&self, place: &Place) -> &str {
        self.0[&place.file].get(place.line as usize - 1).map_or("", |line| line.trim())
    }
}

pub(super) fn run(arguments: Arguments) -> Result<(), Failure> {
    let program = driver::compile_to(Goal::Explanation, &Input::file(&arguments.input), &arguments.target.options()?)?;
    program.warnings().iter().for_each(failure::warn);
    let explained =
        program.kernels.iter().filter_map(|kernel| Some((kernel.name.as_str(), kernel.explanation.as_ref()?)));
    let kernels: Vec<(&str, &Explanation)> = explained.collect();
    let sources =
        Sources::read(kernels.iter().flat_map(|(_, kernel)| &kernel.rows).filter_map(|row| row.place.as_ref()));
    let Some(path) = &arguments.html else { return output::print(text::render(&kernels, &sources)) };
    let title = format!("{} on {}", arguments.input.display(), arguments.target.platform);
    let mut files = output::Files::default();
    files.add(path, page::render(&title, &kernels, &sources))?;
    files.commit()
}
