//! What one lane of an operation or an opcode computes, as the definitions state it.
//!
//! The constant folder and the simulator both run a [`Computation`]. It applies the operands' types, saturation, the
//! floating-point modes and never-written bits around the code that `build.rs` made of a meaning.

mod computation;
mod context;
mod element;
mod format;
mod generated;
mod integer;
mod math_error;
mod mode;
mod partial;
mod real;
mod table;

#[cfg(test)]
mod tests;

pub use computation::Computation;
pub(crate) use computation::Typed;
pub(crate) use element::{Class, Element, Inputs, Outputs, Vector, each_lane};
pub use format::Format;
pub use math_error::MathError;
pub(crate) use mode::Mode;
pub(crate) use table::{Meaning, Output};

/// The body of the reference page.
pub(crate) const REFERENCE: &str = include_str!(concat!(env!("OUT_DIR"), "/meanings.md"));
