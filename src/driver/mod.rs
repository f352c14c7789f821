//! Options in, stages in order, results out.

mod backend;
mod classes;
mod explain;
mod opt;
mod options;
mod program;
mod warnings;
mod width;

use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

use backend::BackendOptions;
pub(crate) use explain::{Explanation, Row};
pub(crate) use opt::{Pass, run_passes};
pub use options::{Options, Registers};
pub use program::Program;

use crate::error::{Error, ErrorKind, Result};
use crate::llvm::Input;
use crate::tables::RULES;

/// LLVM recurses on deeply nested input. Only the pages that are touched take memory.
const STACK_BYTES: usize = 1 << 30;

/// How far a compilation goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Goal {
    /// The optimized LLVM module, as text.
    Llvm,
    /// Our IR as it is imported, as text.
    Ir,
    Visa,
    /// vISA, and why it is as it is.
    Explanation,
}

/// Compiles a program to vISA.
///
/// ```
/// use xegen::{Input, Options, Platform};
///
/// let source = "kernel void twice(global float *x) { x[get_global_id(0)] *= 2; }";
/// let options = Options::new(Platform::from_name("bmg").unwrap());
/// let program = xegen::compile(&Input::memory("twice.cl", source), &options)?;
/// assert!(program.visa("twice").unwrap().contains(".kernel"));
/// # Ok::<(), xegen::Error>(())
/// ```
///
/// # Errors
/// Input that is malformed or that xegen cannot compile for the platform, a missing outside program, and a crash
/// inside LLVM. To catch that, the first call installs signal handlers, which pass on the signals of other threads.
pub fn compile(input: &Input, options: &Options) -> Result<Program> {
    compile_to(Goal::Visa, input, options)
}

pub(crate) fn compile_to(goal: Goal, input: &Input, options: &Options) -> Result<Program> {
    options.check()?;
    on_own_thread(input, options, move |input, options| run_stages(goal, input, options))
}

/// The indices of the rules that made a program's kernels.
pub fn fired_rules(program: &Program) -> Vec<usize> {
    (0..RULES.len()).filter(|&rule| program.kernels.iter().any(|kernel| kernel.fired.contains(rule))).collect()
}

/// Runs the backend alone.
pub fn compile_module(module: crate::ir::Module, platform: crate::Platform, simd: Option<u32>) -> Result<Program> {
    let options = BackendOptions {
        platform,
        simd,
        kernel: None,
        debug_lines: false,
        registers: Default::default(),
        explains: false,
        warns: false,
    };
    let (mut program, kernels) = (Program::new(platform), backend::compile_kernels(&module, &options)?);
    program.fill(module, options, kernels);
    Ok(program)
}

/// Runs `work` with a deep stack, on a thread that is given up if LLVM crashes.
fn on_own_thread<T: Send + 'static>(
    input: &Input,
    options: &Options,
    work: impl FnOnce(&Input, &Options) -> Result<T> + Send + 'static,
) -> Result<T> {
    // A caller on rayon's pool blocks one of its threads, and others like it may block all the rest.
    let on_pool = rayon::current_thread_index().map(|_| NonZeroUsize::MIN);
    let spawn = |job| match options.jobs.or(on_pool) {
        // One thread does it all, so the kernels are not handed to another.
        Some(NonZeroUsize::MIN) => {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(1).stack_size(STACK_BYTES).build();
            pool.map(|pool| pool.spawn(job)).map_err(no_thread)
        }
        _ => std::thread::Builder::new().stack_size(STACK_BYTES).spawn(job).map(drop).map_err(no_thread),
    };
    let own = (input.clone(), options.clone());
    crate::llvm::survive_crashes(&input.name(), move || work(&own.0, &own.1), spawn)
}

fn no_thread(error: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Io, format!("cannot start a thread: {error}"))
}

fn timed<T>(total: &mut Duration, stage: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = stage();
    *total += start.elapsed();
    result
}

fn run_stages(goal: Goal, input: &Input, options: &Options) -> Result<Program> {
    let mut program = Program::new(options.platform);
    let mut unit = timed(&mut program.timings.frontend, || options.load(input))?;
    program.warnings = std::mem::take(&mut unit.warnings);
    program.dependencies = std::mem::take(&mut unit.dependencies);
    if let Some(name) = &options.kernel {
        unit.keep_kernel(name)?;
    }
    timed(&mut program.timings.optimize, || unit.optimize(options.needs_breakdown_mul_add))?;
    program.options = unit.module_options();
    if goal == Goal::Llvm {
        program.listing = unit.print();
        return Ok(program);
    }
    let mut module = timed(&mut program.timings.backend, || unit.import(program.options))?;
    timed(&mut program.timings.backend, || crate::passes::scan_dpas(&mut module));
    program.timings.import = program.timings.backend;
    if goal == Goal::Ir {
        program.listing = module.functions.values().map(|function| format!("{function}\n")).collect();
        return Ok(program);
    }
    let backend = BackendOptions {
        platform: options.platform,
        simd: options.simd,
        registers: options.registers,
        explains: goal == Goal::Explanation,
        warns: !unit.options.has("-w"),
        kernel: options.kernel.clone(),
        debug_lines: unit.options.has("-g"),
    };
    drop(unit);
    let compile = || backend::compile_kernels(&module, &backend);
    let kernels = timed(&mut program.timings.backend, || match options.jobs {
        Some(jobs) if jobs > NonZeroUsize::MIN => {
            let threads = jobs.get().min(module.functions.len()).max(1);
            rayon::ThreadPoolBuilder::new().num_threads(threads).build().map_err(no_thread)?.install(compile)
        }
        _ => compile(),
    })?;
    program.fill(module, backend, kernels);
    Ok(program)
}
