//! `xegen ocloc`: the common command line of Intel's offline compiler.

use std::path::PathBuf;

use clap::Parser;

use super::{Failure, failure, output};
use crate::driver::{self, Options};
use crate::llvm::Input;
use crate::tables::Platform;

/// `ocloc`'s flags that take a value. Its long names have one dash.
const WITH_VALUE: &[&str] = &["-file", "-device", "-options", "-output", "-out_dir"];

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// As for ocloc: compile -file F -device D [-options "..."] [-output NAME] [-out_dir DIR] [-output_no_suffix] [-o FILE]
    #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
    words: Vec<String>,
}

#[derive(Parser)]
#[command(name = "xegen ocloc", no_binary_name = true, rename_all = "snake_case")]
struct Ocloc {
    #[arg(value_parser = ["compile"])]
    _command: Option<String>,
    #[arg(long)]
    file: PathBuf,
    #[arg(long)]
    device: Platform,
    #[arg(long, allow_hyphen_values = true, default_value = "")]
    options: String,
    #[arg(long)]
    output: Option<String>,
    #[arg(long, default_value = ".")]
    out_dir: PathBuf,
    #[arg(long)]
    output_no_suffix: bool,
    #[arg(short, conflicts_with_all = ["output", "out_dir"])]
    o: Option<PathBuf>,
    #[arg(long)]
    spirv_input: bool,
    #[arg(short)]
    q: bool,
}

pub(super) fn run(Arguments { words }: Arguments) -> Result<(), Failure> {
    let respell = |(index, word): (usize, &String)| {
        let is_value = index.checked_sub(1).is_some_and(|before| WITH_VALUE.contains(&words[before].as_str()));
        if !is_value && word.len() > 2 && word.starts_with('-') && !word.starts_with("--") {
            format!("-{word}")
        } else {
            word.clone()
        }
    };
    let line = Ocloc::parse_from(words.iter().enumerate().map(respell));
    let mut options = Options::new(line.device);
    options
        .add_build_options(shlex::split(&line.options).ok_or(Failure::Usage("-options has an open quote".into()))?)?;
    if line.spirv_input && line.file.extension().is_none_or(|extension| extension != "spv") {
        return Err(Failure::Usage("the name of a SPIR-V input must end in .spv".into()));
    }

    let mut program = driver::compile(&Input::file(&line.file), &options)?;
    let binary = program.zebin();
    program.warnings().iter().for_each(failure::warn);
    let name = line.output.unwrap_or_else(|| line.file.file_stem().unwrap_or_default().to_string_lossy().into_owned());
    let suffix = if line.output_no_suffix { String::new() } else { format!("_{}", line.device) };
    let mut files = output::Files::default();
    files.add(&line.o.unwrap_or_else(|| line.out_dir.join(format!("{name}{suffix}.bin"))), binary?)?;
    files.commit()?;
    output::print(if line.q { "" } else { "Build succeeded.\n" })
}
