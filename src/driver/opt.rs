//! Runs passes by name, and prints the LLVM IR that results.

use super::classes;
use super::thread::on_own_thread;
use crate::error::Result;
use crate::llvm::{Input, Unit};
use crate::options::{Options, Switch};
use crate::passes;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Pass {
    /// Set DisableEUFusion if a matrix product is in divergent control flow.
    IgcDpasScan,
    /// Split multiply-adds that need not be fused.
    BreakdownIntrinsics,
    /// Lower named barriers to the hardware's, or to a counter in local memory.
    IgcNamedBarriersResolution,
    /// Turn the ray-tracing intrinsics into implicit arguments.
    #[value(alias = "raytracing-intrinsic-resolution")]
    RaytracingIntrinsicAnalysis,
    /// Print each value's class and the divergent blocks, as comments.
    PrintUniformity,
}

/// Gives the text, and the files that were read.
pub(crate) fn run_passes(passes: &[Pass], input: &Input, options: &Options) -> Result<(String, Vec<String>)> {
    let passes = passes.to_vec();
    on_own_thread(input, options, move |input, options| {
        let unit = Unit::load(input, options)?;
        // OpenCL C has no intrinsics to scan, and keeps its variables in memory, until it is optimized.
        let analysed = || {
            if input.is_ir() && !unit.calls_builtins() {
                return unit.survey();
            }
            let copy = Unit::load(input, options)?;
            if input.is_ir() {
                copy.flatten()
            } else {
                _ = copy.optimize()?
            }
            copy.survey()
        };
        let mut comments = String::new();
        for pass in &passes {
            match pass {
                Pass::BreakdownIntrinsics => unit.break_down_intrinsics(),
                Pass::IgcNamedBarriersResolution => unit.resolve_named_barriers()?,
                Pass::RaytracingIntrinsicAnalysis => unit.pass_ray_tracing_arguments(),
                Pass::IgcDpasScan if unit.all_options().has(Switch::NoEuFusion) => {}
                Pass::IgcDpasScan => {
                    unit.record_option("DisableEUFusion", passes::has_divergent_dpas(&analysed()?.module))
                }
                Pass::PrintUniformity => comments += &classes::describe(analysed()?),
            }
        }
        let text = if passes == [Pass::PrintUniformity] { comments } else { comments + &unit.print() };
        Ok((text, unit.dependencies.clone()))
    })
}
