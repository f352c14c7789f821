//! LLVM's passes, in the order that suits kernels.

use std::ffi::CStr;

use super::api::{FastMath, Module, Val};
use super::{builtins, inline, passes};
use crate::error::{Error, ErrorKind, Result};
use crate::options::BuildOptions;
use crate::tables::Platform;

const TRIPLE: &str = "spir64-unknown-unknown";
/// SPIR's layout, with 32-bit offsets into local memory, and no wish for 64-bit integers.
const LAYOUT: &str =
    "e-p3:64:64:64:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-n8:16:32-G1";

/// Unrolling far enough turns a private array into registers.
const SETTINGS: &[&CStr] = &[c"-unroll-threshold=2000"];

/// Functions are cleaned once before they are copied.
const INLINE: &str = "globaldce,function(lower-expect,sroa),always-inline,globaldce";

const SIMPLIFY: &str = "function(\
    sroa,early-cse,simplifycfg,infer-address-spaces,instcombine<no-verify-fixpoint>,lower-constant-intrinsics,\
    loop-mssa(loop-rotate,licm<allowspeculation>),loop(indvars,loop-deletion,loop-unroll-full),\
    loop-unroll<O2;no-partial;no-peeling>,sroa,infer-address-spaces,early-cse<memssa>,\
    instcombine<no-verify-fixpoint>,simplifycfg,adce),globaldce";

pub(super) fn run(module: &Module, platform: Platform, options: &BuildOptions) -> Result<()> {
    let run =
        |pipeline| module.run_passes(pipeline, SETTINGS).map_err(|message| Error::new(ErrorKind::Internal, message));
    module.set_target(TRIPLE, LAYOUT);
    let resolve_and_inline = || {
        builtins::resolve(module, platform, options)?;
        inline::mark(module);
        run(INLINE)
    };
    resolve_and_inline()?;
    // Each inlined copy of a function makes barriers of its own.
    if passes::uses_named_barriers(module) {
        passes::resolve_named_barriers(module, platform)?;
        resolve_and_inline()?;
    }
    passes::fold_launch_sizes(module);
    keep_accuracy(module);
    run(SIMPLIFY)
}

/// LLVM drops `!fpmath` from what it moves or rebuilds, but keeps the flag `afn`, which the importer reads the same way.
fn keep_accuracy(module: &Module) {
    let accuracy = module.metadata_kind("fpmath");
    let instructions = module.definitions().into_iter().flat_map(Val::instructions);
    for relaxed in instructions.filter(|instruction| instruction.metadata(accuracy).is_some()) {
        relaxed.set_fast_math(relaxed.fast_math() | FastMath::APPROXIMATE);
    }
}
