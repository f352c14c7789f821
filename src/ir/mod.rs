//! Our SSA form: arenas with 32-bit ids, block parameters in place of phis, and integers in place of pointers.

mod assembly;
mod build;
mod element;
mod function;
mod id;
mod kernel;
mod module;
mod node;
pub(crate) mod operands;
mod print;
mod stack;
mod substitution;
mod terms;

pub(crate) use assembly::{Assembly, AssemblyOperand, Constraint};
pub(crate) use build::{Appender, Build};
pub(crate) use element::Element;
pub(crate) use function::extend_short;
pub use function::{Block, BlockData, Edge, Exit, Function, Input, Slot, Terminator};
pub(crate) use id::{Id, IdMap};
pub use kernel::*;
pub use module::*;
pub use node::{Flags, Location, Node, Value};
pub(crate) use stack::{KEPT_SLOTS, Kept, LEAST_STACK_BYTES, STACK_ALIGN};
pub(crate) use substitution::Substitution;

pub use crate::tables::value::{Scalar, Type};
pub use crate::tables::{ImplicitArg, Intrinsic, Op};
