//! From vISA to machine code, by xegen's own finalizer or by Intel's.

mod allocate;
mod assemble;
mod build;
mod code;
mod flow;
pub(crate) mod intel;
mod interludes;
mod kernel;
mod liveness;
mod lower;
mod matrices;
mod place;
mod schedule;
mod scoreboard;
mod step;
mod tidy;

use rayon::prelude::*;

use crate::error::{Error, ErrorKind, Result};
use crate::native::Native;
use crate::options::{Finalizer, Options, Switch};
use crate::visa::Program;

pub(crate) fn finalize(programs: &[&Program], options: &Options) -> Result<Vec<Native>> {
    match options.finalizer {
        Finalizer::Intel => {
            let job = |program: &&Program| intel::Job::new(program, options.has(Switch::DebugLines));
            intel::finalize(&programs.par_iter().map(job).collect::<Vec<_>>(), options.platform)
        }
        Finalizer::Xegen => in_order(programs.par_iter().map(|it| kernel::finalize(it, options.register_limit))),
    }
}

/// Each text holds a kernel and the functions that it calls.
pub(crate) fn finalize_texts(texts: Vec<String>, options: &Options) -> Result<Vec<Native>> {
    let platform = options.platform;
    if options.finalizer == Finalizer::Intel {
        let jobs: Vec<_> = texts.into_iter().map(|text| intel::Job::of_text(text, platform)).collect();
        return intel::finalize(&jobs, platform);
    }
    in_order(texts.par_iter().map(|text| {
        let invalid = |violation| Error::new(ErrorKind::Input, format!("the vISA is not valid: {violation}"));
        let program = Program::parse(text, platform).map_err(invalid)?;
        program.verify().into_iter().next().map_or(Ok(()), |violation| Err(invalid(violation)))?;
        kernel::finalize(&program, options.register_limit)
    }))
}

/// The error is the first kernel's, for any number of threads.
fn in_order(results: impl ParallelIterator<Item = Result<Native>>) -> Result<Vec<Native>> {
    results.collect::<Vec<_>>().into_iter().collect()
}
