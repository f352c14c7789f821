//! Transformations of our IR, between import and selection.

mod abreast;
mod counters;
mod dead_code;
mod dpas_scan;
mod guards;
mod joint_reductions;
mod local_arguments;
pub(crate) mod local_ids;
mod long_vectors;
mod memory;
mod parameters;
mod predicate;
mod rewrite;
mod schedule;
mod sink;
mod soft_double;
mod speculate;
mod spin_locks;
mod spread;
pub(crate) mod stack;
mod structure;

pub(crate) use dpas_scan::has_divergent_dpas;
pub(crate) use local_arguments::place_local_arguments;
pub(crate) use memory::locks;
pub(crate) use memory::private::Frame;
use rewrite::Stage;
pub(crate) use schedule::Loads;
pub(crate) use soft_double::emulate_doubles;
pub(crate) use structure::structure;

use crate::analysis::Uniformity;
use crate::error::Result;
use crate::ir::Function;
use crate::options::Options;
use crate::tables::{Feature, FiredRules, Mark};

/// Brings an imported function into the form that the selector takes. Its private memory is added to `frame`.
/// `lane_bytes` is one lane's share of the registers, at the narrowest width that the kernel may get.
pub(crate) fn legalize(
    function: &mut Function,
    options: &Options,
    lane_bytes: u64,
    frame: &mut Frame,
    fired: &mut FiredRules,
) -> Result<Uniformity> {
    structure(function);
    let platform = options.platform;
    let has_atomics = function.nodes.values().any(|node| node.op.is(Mark::Atomic));
    if has_atomics && spin_locks::enclose(function) | memory::atomic_loops::expand(function, platform) {
        structure(function);
    }
    let optimizes = options.optimizes();
    // A value must stay on its side of such a region's bounds.
    let moves_code = optimizes && !function.has_unmasked_region;
    let has_surfaces = platform.has(Feature::BufferSurfaces) && options.has_small_buffers();
    if has_surfaces || !function.slots.is_empty() {
        let origins = memory::Origins::of(function);
        let has_new_parameters = optimizes && memory::arrays::promote(function, &origins, lane_bytes / 2);
        if has_surfaces {
            memory::surfaces::narrow(function, &origins, options);
        }
        if optimizes && !options.keeps_variables() {
            memory::interleave::slots(function, &origins);
        }
        if has_new_parameters {
            structure(function);
        }
    }
    if moves_code && function.blocks.len() > 1 && guards::join(function) {
        structure(function);
    }
    long_vectors::compare_indices(function, lane_bytes / 2);
    if optimizes {
        memory::offsets::expose(function);
    }
    rewrite::run(function, platform, Stage::Simplify, fired)?;
    dead_code::remove(function);
    let mut simplified = function.nodes.len();
    if moves_code && speculate::flatten_branches(function) {
        structure(function);
    }

    // Intrinsics have only now become the core's atomics.
    if memory::atomic_loops::expand(function, platform) {
        structure(function);
    }
    memory::final_fence::add(function, platform);
    if optimizes {
        memory::uniform_atomics::combine(function, platform);
        memory::merge::merge(function);
    }
    if moves_code {
        joint_reductions::join(function);
    }
    memory::private::place(function, frame, options);
    memory::split::legalize(function, platform);
    if has_surfaces {
        memory::surfaces::bind(function, options);
    }
    if moves_code && platform.has(Feature::Lsc) && predicate::loads(function) {
        structure(function);
        // The arms can now share values.
        simplified = 0;
    }
    parameters::legalize(function, platform);
    rewrite::run(function, platform, Stage::Legalize(simplified), fired)?;
    if structure::has_constant_branch(function) {
        structure(function);
    }
    if optimizes && platform.has(Feature::LscImmediateOffset) {
        memory::offsets::local::rebase(function);
    }
    if moves_code {
        memory::bundles::form(function);
    }
    dead_code::remove(function);
    if moves_code {
        counters::step_last(function);
    }
    let mut uniformity = spread::across_divergent_exits(function);
    if moves_code {
        sink::past_loads(function, &mut uniformity);
    }
    Ok(uniformity)
}

/// Reorders a legal function so that it needs fewer registers, at some cost in the latency that it hides.
pub(crate) fn reorder(function: &mut Function, uniformity: &mut Uniformity) {
    reorder_with(function, uniformity, Loads::InOrder);
}

fn reorder_with(function: &mut Function, uniformity: &mut Uniformity, loads: Loads) {
    // A value must stay on its side of such a region's bounds.
    if function.has_unmasked_region {
        return;
    }
    sink::between_blocks(function, uniformity);
    schedule::for_pressure(function, uniformity, loads);
}

/// For a function that would spill at any width: computes some values twice instead, and loads as late as it can.
pub(crate) fn recompute_values(function: &mut Function, uniformity: &mut Uniformity) {
    sink::repeat_vectors(function, uniformity);
    dead_code::remove(function);
    *uniformity = Uniformity::of(function);
    reorder_with(function, uniformity, Loads::Late);
}

/// For one that would still spill: lets its chains of arithmetic advance together.
pub(crate) fn interleave_chains(function: &mut Function, _: &mut Uniformity) {
    if !function.has_unmasked_region {
        abreast::order(function);
    }
}
