//! Transformations of our IR, between import and selection.

mod accesses;
mod dead_code;
mod dpas_scan;
mod parameters;
mod private;
mod rewrite;
mod spread;
mod structure;

pub(crate) use dpas_scan::scan_dpas;
pub(crate) use private::Frame;
use rewrite::Stage;
pub(crate) use structure::structure;

use crate::analysis::Uniformity;
use crate::error::Result;
use crate::ir::Function;
use crate::tables::{FiredRules, Platform};

/// Brings an imported function into the form that the selector takes. Its private memory is added to `frame`.
pub(crate) fn legalize(
    function: &mut Function,
    platform: Platform,
    frame: &mut Frame,
    fired: &mut FiredRules,
) -> Result<Uniformity> {
    structure(function);
    rewrite::run(function, platform, Stage::Simplify, fired)?;
    dead_code::remove(function);

    private::place(function, frame);
    accesses::legalize(function, platform);
    parameters::legalize(function, platform);
    rewrite::run(function, platform, Stage::Legalize, fired)?;
    if structure::has_constant_branch(function) {
        structure(function);
    }
    dead_code::remove(function);
    Ok(spread::across_divergent_exits(function))
}
