//! Our SSA form: arenas with 32-bit ids, block parameters in place of phis, and integers in place of pointers.

mod build;
mod function;
mod id;
mod module;
mod node;
mod print;
mod substitution;
mod types;

pub(crate) use crate::tables::{ImplicitArg, Intrinsic, Op};
pub(crate) use build::{Appender, Build};
pub(crate) use function::{Block, BlockData, Edge, Exit, Function, Input, Slot, Terminator, extend_short};
pub(crate) use id::{Id, IdMap};
pub(crate) use module::*;
pub(crate) use node::{Flags, Location, Node, Value};
pub(crate) use substitution::Substitution;
pub(crate) use types::{Scalar, Type};
