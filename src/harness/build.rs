//! Compiles a program with xegen or with IGC.

use super::target::BuildError;
use super::{Compiler, Module, Source, Target};
use crate::driver::{Goal, compile_to};
use crate::options::Switch;
use crate::{Error, ErrorKind, Input};

impl Module {
    pub(crate) fn build(source: &Source, options: &[String], target: Target) -> Result<Self, BuildError> {
        match target.compiler {
            Compiler::Igc => super::igc::build(source, options, target),
            _ => Self::compile(source, options, target).map_err(|error| match error.kind {
                ErrorKind::Input | ErrorKind::Usage => BuildError::Rejected(error.to_string()),
                _ => BuildError::Other(error.to_string()),
            }),
        }
    }

    fn compile(source: &Source, words: &[String], target: Target) -> Result<Self, Error> {
        let mut options = target.options.clone();
        options.add_build_options(words)?;
        // The lines of the source go in the vISA, so that a fault can name them.
        options.turn_on_if(Switch::DebugLines, !target.on_gpu && !target.is_native);
        let input = match source {
            _ if target.compiler != Compiler::Xegen => super::detour::translate(source, words, target)
                .map_err(|error| Error::new(ErrorKind::Input, error.to_string()))?,
            Source::File(path) => Input::file(path),
            Source::Text { path, line, text } => Input::memory(
                path.with_extension("cl"),
                format!("#line {line} {:?}\n{text}", path.display().to_string()),
            ),
        };
        // A pipe can be read only once.
        let input = if target.checks { input.held()? } else { input };
        let mut program = crate::compile(&input, &options)?;
        if target.counts {
            program.learn_spills();
        }
        let load = |binary: Vec<u8>| {
            super::gpu::Loaded::new(&binary, target.platform).map_err(|why| Error::new(ErrorKind::Tool, why))
        };
        let gpu = (target.on_gpu && !program.kernels.is_empty()).then(|| load(program.zebin()?)).transpose()?;
        let mut module = if target.is_native { Self::of_finalized(program)? } else { Self::of(program) };
        if target.checks && !module.texts.is_empty() {
            options.turn_on_if(Switch::DebugLines, true);
            options.adds_checks = true;
            match compile_to(Goal::CheckedVisa, &input, &options) {
                Ok(checked) => module.checked = checked.checks.is_some().then(|| Self::of(checked).into()),
                Err(error) => {
                    let message = format!("the program runs without checks, since with them: {}", error.message);
                    module.warnings.push(Error { message, ..error });
                }
            }
        }
        module.gpu = gpu;
        Ok(module)
    }
}
