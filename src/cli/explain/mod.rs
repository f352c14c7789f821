//! `xegen explain`.

mod ledger;
mod page;
mod text;

use std::path::PathBuf;

use ledger::Ledger;

use super::target::Target;
use super::{Failure, failure, output};
use crate::driver::{self, Explanation, Goal, Row};
use crate::harness::read_counts;
use crate::llvm::Input;
use crate::options::Finalizer;
use crate::source::Sources;
use crate::tables::Feature;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// OpenCL C (.cl), SPIR-V (.spv) or LLVM IR (.ll, .bc).
    input: PathBuf,
    #[command(flatten)]
    target: Target,
    /// Write one self-contained page instead of text.
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Add what the launches in this file spent, by line and by kind. `--counts` of `run`, `test` or `exec` writes it.
    #[arg(long, value_name = "FILE")]
    counts: Option<PathBuf>,
    /// Also show the values that make no instruction.
    #[arg(long)]
    all: bool,
}

pub(super) fn run(arguments: Arguments) -> Result<(), Failure> {
    let Arguments { input, target, html, counts, all } = arguments;
    let launches = counts.as_deref().map(read_counts).transpose().map_err(Failure::Message)?.unwrap_or_default();
    let options = target.options()?;
    let mut program = driver::compile_to(Goal::Explanation, &Input::file(&input), &options)?;
    if options.finalizer == Finalizer::Intel || options.platform.has(Feature::OwnFinalizer) {
        // The rest of the explanation may be what shows why.
        program.finalize().err().into_iter().for_each(|error| failure::warn(&[error]));
    }
    failure::warn(program.warnings());
    let mut read = program.dependencies().to_vec();
    read.extend(counts.iter().map(|path| path.display().to_string()));

    let mut kernels = Vec::new();
    for (name, mut explanation) in program.into_explanations()? {
        if !all {
            explanation.rows = emitting(explanation.rows);
        }
        let ledger = Ledger::new(&name, &mut explanation, &launches, &input).map_err(Failure::Message)?;
        kernels.push((name, explanation, ledger));
    }
    if let Some(path) = counts.filter(|_| kernels.iter().all(|(.., ledger)| ledger.launches == 0)) {
        return Err(Failure::Message(format!("{} has no launch of a kernel of {}", path.display(), input.display())));
    }
    let kernels: Vec<(&str, &Explanation, &Ledger)> = kernels.iter().map(|it| (&*it.0, &it.1, &it.2)).collect();
    let sources = &mut Sources::default();
    let Some(path) = &html else { return output::print(text::render(&kernels, sources)) };
    let title = format!("{} on {}", input.display(), target.platform());
    output::write_file(path, page::render(&title, &kernels, sources), &read)
}

/// A row that goes leaves its registers to the one before it, so that the peak stays.
fn emitting(rows: Vec<Row>) -> Vec<Row> {
    let mut kept: Vec<Row> = Vec::new();
    for row in rows {
        match kept.last_mut().filter(|_| row.visa.is_empty() && !row.is_label) {
            Some(last) => last.registers = last.registers.max(row.registers),
            None => kept.push(row),
        }
    }
    kept
}
