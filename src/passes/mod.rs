//! Transformations of our IR, between import and selection.

mod dead_code;
mod dpas_scan;
mod rewrite;
mod structure;

pub(crate) use dpas_scan::scan_dpas;
pub(crate) use structure::structure;
