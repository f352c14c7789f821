//! What is told about the definitions: the reference pages, each intrinsic's example and evidence, and a platform's gaps.

mod evidence;
mod example;
mod gaps;
mod operation;
mod pages;

pub use evidence::fits;
pub(crate) use example::example;
pub use example::{Example, PART_BYTES};
pub(crate) use gaps::{Survey, survey};
pub(crate) use pages::pages;
