//! A kernel as the machine runs it, and all that a front end has to make: steps whose names are resolved.

mod arithmetic;
mod lanes;
mod matrix;
mod message;
mod native;
mod operand;
pub(crate) mod predefined;
mod program;
mod scalar;

pub(crate) use arithmetic::*;
pub(crate) use lanes::*;
pub(crate) use matrix::*;
pub(crate) use message::*;
pub(crate) use native::*;
pub(crate) use operand::*;
pub(crate) use program::*;
pub(crate) use scalar::*;
