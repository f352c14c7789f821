//! LLVM's passes, in the order that suits kernels.

use rustc_hash::FxHashSet;

use super::api::{FastMath, Module, Opcode, Val};
use super::{builtins, checks, igc, inline, passes};
use crate::clues::Checks;
use crate::error::Result;
use crate::options::{Options, Switch};

const TRIPLE: &str = "spir64-unknown-unknown";
/// SPIR's layout, with 32-bit offsets into local memory, and no wish for 64-bit integers.
const LAYOUT: &str =
    "e-p3:64:64:64:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-n8:16:32-G1";

/// Functions are cleaned once before they are copied.
const INLINE: &str = "globaldce lower-expect sroa unwrap-kernels always-inline globaldce";

/// Shows which variable each access reaches, and removes no access to an array.
const EXPOSE: &str = "strip-nonlinetable-debuginfo globaldce unreachableblockelim mem2reg always-inline globaldce \
                      unreachableblockelim mem2reg";

/// Each part after the first starts by inferring address spaces.
const SIMPLIFY: [&str; 3] = [
    "sroa early-cse simplifycfg",
    "infer-address-spaces instcombine lower-constant-intrinsics loop-rotate,licm \
     loop-deletion,loop-unroll-full loop-unroll sroa unreachableblockelim",
    "infer-address-spaces early-cse<memssa> thread-repeated-branches instcombine simplifycfg divide-small-numbers globaldce",
];

/// Without optimization, variables still become values, and a builtin's constant operands and conditions are folded.
const NECESSARY: &str = "sroa lower-constant-intrinsics sccp instsimplify unreachableblockelim globaldce";

/// Resolves the builtins, and inlines them and the program's own functions.
pub(super) fn flatten(module: &Module, options: &Options) {
    inline_with(INLINE, module, options);
}

fn inline_with(pipeline: &str, module: &Module, options: &Options) {
    module.set_target(TRIPLE, LAYOUT);
    builtins::resolve(module, options);
    passes::resolve_saturation(module);
    inline::mark(module);
    module.run_passes(pipeline);
}

/// Gives the checks that are in the code, if any are.
pub(super) fn run(module: &Module, options: &Options) -> Result<Option<Checks>> {
    let is_from_igc = igc::is_from_igc(module);
    if !is_from_igc {
        builtins::adopt_llvm_math(module);
    }
    if !options.optimizes() {
        inline::keep_calls(module);
    }
    if !options.adds_checks || is_from_igc {
        if options.has(Switch::DebugInfo) {
            passes::simplify_declarations(module);
        }
        if options.keeps_variables() {
            passes::hold_variables(module);
        }
        simplify(module, options)?;
        passes::release_variables(module);
        return Ok(None);
    }
    let mut all = Checks::default();
    let variables = checks::Variables::watch(module, &mut all);
    inline_with(EXPOSE, module, options);
    checks::check_bounds(module, &variables, &mut all);
    simplify(module, options)?;
    if !checks::lower_markers(module) {
        return Ok(None);
    }
    flatten(module, options);
    Ok(Some(all))
}

fn simplify(module: &Module, options: &Options) -> Result<()> {
    flatten(module, options);
    // Each inlined copy of a function makes barriers of its own.
    if passes::uses_named_barriers(module) {
        passes::resolve_named_barriers(module, options.platform)?;
        flatten(module, options);
    }
    if !options.optimizes() {
        module.run_passes(NECESSARY);
        return Ok(());
    }
    passes::fold_launch_sizes(module);
    let relaxed = keep_accuracy(module);
    if passes::has_generic_pointers(module) {
        module.run_passes(SIMPLIFY[0]);
        for pipeline in &SIMPLIFY[1..] {
            passes::root_generic_pointers(module);
            module.run_passes(pipeline);
        }
    } else {
        module.run_passes(&SIMPLIFY.join(" "));
    }
    module.definitions().into_iter().filter(|function| relaxed.contains(function)).for_each(relax_divisions);
    Ok(())
}

/// LLVM drops `!fpmath` from what it moves or rebuilds, but keeps the flag `afn`, which the importer reads the same way.
/// Gives the functions whose divisions of floats all have it.
fn keep_accuracy(module: &Module) -> FxHashSet<Val> {
    let accuracy = module.metadata_kind("fpmath");
    let has_only_relaxed = |function: &Val| {
        let mut all = true;
        for instruction in function.instructions() {
            if instruction.metadata(accuracy).is_some() {
                instruction.set_fast_math(instruction.fast_math() | FastMath::APPROXIMATE);
            }
            all &= !divides_floats(instruction) || instruction.fast_math().contains(FastMath::APPROXIMATE);
        }
        all
    };
    module.definitions().into_iter().filter(has_only_relaxed).collect()
}

/// A division that LLVM folds a negation into loses even the flag.
fn relax_divisions(function: Val) {
    for division in function.instructions().filter(|&instruction| divides_floats(instruction)) {
        division.set_fast_math(division.fast_math() | FastMath::APPROXIMATE);
    }
}

fn divides_floats(instruction: Val) -> bool {
    instruction.opcode() == Some(Opcode::LLVMFDiv) && instruction.ty().element_bits() == 32
}
