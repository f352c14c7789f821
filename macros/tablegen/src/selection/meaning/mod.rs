//! Meanings: what one lane of an operation or an opcode computes.

mod body;
mod check;
mod code;
mod head;
mod model;
mod page;
mod primitive;

pub(super) use check::check;
pub(super) use code::code;
pub(super) use model::Meanings;
pub(super) use page::page;
