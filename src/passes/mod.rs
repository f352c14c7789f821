//! Transformations of our IR, between import and selection.

mod dead_code;
mod rewrite;
mod structure;

pub(crate) use structure::structure;
