//! Options in, stages in order, results out.

mod backend;
mod classes;
mod explain;
mod goal;
mod machine;
mod object;
mod opt;
mod program;
mod thread;
mod timings;
mod warnings;
mod width;

use std::num::NonZeroUsize;

pub(crate) use explain::{Explanation, Row};
pub(crate) use goal::Goal;
pub(crate) use machine::Line as MachineLine;
pub use object::Object;
pub(crate) use opt::{Pass, run_passes};
pub use program::Program;
use thread::{no_thread, on_own_thread};
use timings::timed;

use crate::error::Result;
use crate::llvm::{self, Input, Unit};
use crate::options::{Options, Switch};
use crate::passes;
use crate::tables::RULES;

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
pub fn compile_module(module: crate::ir::Module, options: &Options) -> Result<Program> {
    let (mut program, kernels) =
        (Program::new(Goal::Visa, options), backend::compile_kernels(&module, options, Goal::Visa)?);
    program.fill(module, kernels);
    Ok(program)
}

fn run_stages(goal: Goal, input: &Input, options: &Options) -> Result<Program> {
    let mut program = Program::new(goal, options);
    let mut unit = timed(&mut program.timings.frontend, || Unit::load(input, options))?;
    program.warnings = std::mem::take(&mut unit.warnings);
    program.dependencies = std::mem::take(&mut unit.dependencies);
    if let Some(name) = &options.kernel {
        unit.keep_kernel(name)?;
    }
    program.checks = timed(&mut program.timings.optimize, || unit.optimize())?.map(Into::into);
    program.options = unit.all_options();
    if goal == Goal::CheckedVisa && program.checks.is_none() {
        return Ok(program);
    }
    if goal == Goal::Llvm {
        program.listing = unit.print();
        return Ok(program);
    }
    let module = timed(&mut program.timings.backend, || import(&unit, &mut program.options))?;
    program.timings.import = program.timings.backend;
    if goal == Goal::Ir {
        program.listing = module.functions.values().map(|function| format!("{function}\n")).collect();
        return Ok(program);
    }
    drop(unit);
    let compile = || backend::compile_kernels(&module, &program.options, goal);
    let kernels = timed(&mut program.timings.backend, || match options.jobs {
        Some(jobs) if jobs > NonZeroUsize::MIN => {
            let threads = jobs.get().min(module.functions.len()).max(1);
            rayon::ThreadPoolBuilder::new().num_threads(threads).build().map_err(no_thread)?.install(compile)
        }
        _ => compile(),
    })?;
    program.fill(module, kernels);
    Ok(program)
}

/// The module decides whether threads may be fused.
fn import(unit: &Unit, options: &mut Options) -> Result<crate::ir::Module> {
    let mut module = unit.import()?;
    let library = llvm::soft_double_library(&module);
    passes::emulate_doubles(&mut module, &library, options)?;
    options.turn_on_if(Switch::NoEuFusion, !options.has(Switch::NoEuFusion) && passes::has_divergent_dpas(&module));
    Ok(module)
}
