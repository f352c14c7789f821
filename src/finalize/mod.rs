//! From vISA to machine code, by xegen's own finalizer or by Intel's.

mod allocate;
mod assemble;
mod build;
mod code;
mod fit;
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
mod watch;

use rayon::prelude::*;

use crate::error::{Error, ErrorKind, Result};
use crate::native::Native;
use crate::options::{Finalizer, Options, Switch};
use crate::parallel::try_map;
use crate::visa::Program;

/// A kernel, and whether its compiler has another way for it, should it spill.
pub(crate) type Request<'a> = (&'a Program, bool);

/// Gives nothing for a kernel that spills and has another way.
pub(crate) fn finalize(requests: &[Request], options: &Options) -> Result<Vec<Option<Native>>> {
    if options.finalizer == Finalizer::Xegen {
        let own = |&(program, may_yield): &Request| kernel::finalize(program, options.register_limit, may_yield);
        return try_map(requests, own);
    }
    let job = |it: &Request| intel::Job::new(it.0, options.has(Switch::DebugLines));
    let natives = intel::finalize(&requests.par_iter().map(job).collect::<Vec<_>>(), options.platform)?;
    Ok(natives
        .into_iter()
        .zip(requests)
        .map(|(it, request)| (it.spill_bytes == 0 || !request.1).then_some(it))
        .collect())
}

/// Each text holds a kernel and the functions that it calls.
pub(crate) fn finalize_texts(texts: Vec<String>, options: &Options) -> Result<Vec<Native>> {
    let platform = options.platform;
    if options.finalizer == Finalizer::Intel {
        let jobs: Vec<_> = texts.into_iter().map(|text| intel::Job::of_text(text, platform)).collect();
        return intel::finalize(&jobs, platform);
    }
    try_map(&texts, |text| {
        let invalid = |violation| Error::new(ErrorKind::Input, format!("the vISA is not valid: {violation}"));
        let program = Program::parse(text, platform).map_err(invalid)?;
        program.verify().into_iter().next().map_or(Ok(()), |violation| Err(invalid(violation)))?;
        kernel::finalize(&program, options.register_limit, false).map(Option::unwrap_or_default)
    })
}
