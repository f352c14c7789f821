//! vISA programs: the model, and its text.

mod effects;
mod instruction;
mod opcodes;
mod operand;
mod parse;
mod print;
mod program;
mod text;
mod variable;
mod verify;

pub(crate) use instruction::{Exec, Instruction, Location, Predicate, PredicateMode};
pub(crate) use opcodes::{View, build, op};
pub(crate) use operand::{Modifier, Operand, Region, Register};
pub(crate) use parse::Names;
pub(crate) use parse::without_comments;
pub(crate) use print::{ENTRY_LABEL, function_label};
pub(crate) use program::{AttributeValue, Function, Input, LabelId, Program, SymbolId};
pub(crate) use variable::{VarId, Variable, VariableKind};
pub(crate) use verify::{Violation, verify_text};

#[cfg(test)]
mod tests;
