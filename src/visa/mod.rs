//! vISA programs: the model, and its text.

mod effects;
mod finalizer_option;
mod instruction;
mod opcodes;
mod operand;
mod parse;
mod print;
mod program;
mod text;
mod variable;
mod verify;
mod violation;

pub(crate) use finalizer_option::FinalizerOption;
pub(crate) use instruction::{Exec, Instruction, Location, Predicate, PredicateMode};
pub(crate) use opcodes::{View, build, op};
pub(crate) use operand::{LabelId, Modifier, Operand, Region, Register, SymbolId};
pub(crate) use parse::{Names, without_comments};
pub(crate) use print::{ENTRY_LABEL, function_label};
pub(crate) use program::{AttributeValue, Function, Input, Program, Watch};
pub(crate) use variable::{VarId, Variable, VariableKind};
pub(crate) use verify::verify_text;
pub(crate) use violation::Violation;

#[cfg(test)]
mod tests;
