//! What is told about the definitions: the reference pages, and each intrinsic's example and evidence.

mod evidence;
mod example;
mod pages;

pub(crate) use example::example;
pub(crate) use pages::pages;
