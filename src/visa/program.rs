//! A kernel and the functions that it calls.

use compact_str::CompactString;

use super::operand::{LabelId, SymbolId};
use super::{FinalizerOption, Instruction, VarId, Variable, VariableKind, variable};
use crate::tables::{Platform, Type};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Program {
    pub platform: Platform,
    pub kernel: Function,
    /// The `.global_function`s.
    pub functions: Vec<Function>,
    pub options: Vec<FinalizerOption>,
    /// If a debugger is to be told. A term counts the watches of the kernel, and then of each function.
    pub terms: Option<crate::debug::Terms>,
}

/// A kernel or a `.global_function`. Its subroutines are runs of its instructions.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Function {
    pub name: String,
    pub attributes: Vec<Attribute>,
    pub inputs: Vec<Input>,
    /// Starts with the predefined ones.
    pub variables: Vec<Variable>,
    /// For each label, its name in parsed text. The printer numbers labels.
    pub labels: Vec<Option<CompactString>>,
    /// The names of functions and of source files.
    pub symbols: Vec<String>,
    pub instructions: Vec<Instruction>,
    pub watches: Vec<Watch>,
    /// A debugger steps through it, so its lines are to stay in order.
    pub is_stepped: bool,
}

/// What some bytes of a variable hold before the instruction at a position. A debugger wants to know where that goes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Watch {
    pub var: VarId,
    /// Each of `lanes` has so many bytes, `pitch` after the last one's.
    pub offset: u32,
    pub bytes: u32,
    pub pitch: u32,
    pub lanes: u32,
    pub position: usize,
    /// It comes along each edge to that instruction.
    pub is_parameter: bool,
    /// It must not be spilled.
    pub is_anchor: bool,
}

/// A variable that is filled from the thread's payload.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Input {
    pub var: VarId,
    /// In bytes from the start of `r0`.
    pub offset: u32,
    pub size: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Attribute {
    pub name: String,
    pub value: AttributeValue,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum AttributeValue {
    Present,
    Number(i64),
    Text(String),
}

impl Function {
    pub fn new(name: &str, platform: Platform) -> Self {
        Self {
            name: name.to_owned(),
            attributes: Vec::new(),
            inputs: Vec::new(),
            variables: variable::predefined(platform).collect(),
            labels: Vec::new(),
            symbols: Vec::new(),
            instructions: Vec::new(),
            watches: Vec::new(),
            is_stepped: false,
        }
    }

    pub fn declare(&mut self, variable: Variable) -> VarId {
        self.variables.push(variable);
        VarId(self.variables.len() as u32 - 1)
    }

    /// `count` elements, aligned to `align` bytes.
    pub fn new_general(&mut self, ty: Type, count: u32, align: u32) -> VarId {
        self.declare(Variable::general(ty, count, align))
    }

    pub fn new_predicate(&mut self, lanes: u32) -> VarId {
        self.declare(Variable::special(VariableKind::Predicate, lanes))
    }

    pub fn new_label(&mut self) -> LabelId {
        self.labels.push(None);
        LabelId(self.labels.len() as u32 - 1)
    }

    pub fn symbol(&mut self, name: &str) -> SymbolId {
        let index = self.symbols.iter().position(|symbol| symbol == name).unwrap_or_else(|| {
            self.symbols.push(name.to_owned());
            self.symbols.len() - 1
        });
        SymbolId(index as u32)
    }

    #[inline]
    pub fn variable(&self, var: VarId) -> &Variable {
        &self.variables[var.index()]
    }

    /// What messages call a variable: its name in the text, whether parsed or printed.
    pub fn variable_name(&self, var: VarId) -> String {
        let variable = self.variable(var);
        let name = var.predefined_name().or(variable.name.as_deref());
        name.map_or_else(|| format!("{}{}", variable::prefix(variable.kind), var.0), str::to_owned)
    }

    pub fn attribute(&self, name: &str) -> Option<&AttributeValue> {
        self.attributes.iter().find(|attribute| attribute.name == name).map(|attribute| &attribute.value)
    }

    pub fn add_attribute(&mut self, name: &str, value: AttributeValue) {
        self.attributes.push(Attribute { name: name.to_owned(), value });
    }
}
