//! The front end for vISA: it turns a program into the machine's code.

mod access;
mod arithmetic;
mod decoder;
mod frame;
mod instruction;
mod kernel;
mod message;
mod payload;
mod record;
mod texel;
mod units;

pub(super) use decoder::Decoder;
pub(super) use frame::{Frame, immediate, scalar_type};
