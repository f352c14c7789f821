//! From vISA's instructions to those of machine code, with variables for operands.

mod arithmetic;
mod control;
mod function;
mod fusion;
mod graphics;
mod guard;
mod lowerer;
mod messages;
mod operands;
mod product;
mod prolog;
mod video;

pub(super) use function::{Fault, Lowered, lower};
pub(super) use lowerer::{Layout, frame};
pub(super) use prolog::{payload_end, prolog};
