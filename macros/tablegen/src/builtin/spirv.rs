//! SPIR-V's names, and the rows that make an instruction a call of a builtin. Both are checked against its grammar.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use rspirv::grammar::{
    INSTRUCTION_TABLE, LogicalOperand, OPENCL_STD_100_INSTRUCTION_TABLE, OperandKind, OperandQuantifier,
};
use rspirv::spirv::{FPRoundingMode, GroupOperation};

use super::grammar::{Node, Rule, number};
use crate::diagnostic::Diagnostic;
use crate::source::Name;

const PASSINGS: [(&str, &str); 7] = [
    ("unsigned", "Unsigned"),
    ("int", "Int"),
    ("uint", "Uint"),
    ("ulong", "Ulong"),
    ("axes", "Axes"),
    ("fence", "Fence"),
    ("scope", "Scope"),
];

/// An instruction of the core or of `OpenCL.std`.
pub(super) struct Instruction {
    pub opcode: u32,
    /// Without the result and its type.
    operands: Vec<&'static LogicalOperand>,
}

impl Instruction {
    pub fn find(name: &Name, is_extended: bool) -> Result<Self, Diagnostic> {
        let all: Vec<(&str, u32, &[LogicalOperand])> = match is_extended {
            true => {
                OPENCL_STD_100_INSTRUCTION_TABLE.iter().map(|it| (it.opname, it.opcode.into(), it.operands)).collect()
            }
            false => INSTRUCTION_TABLE.iter().map(|it| (it.opname, it.opcode.into(), it.operands)).collect(),
        };
        let found = all.iter().find(|known| known.0 == name.text);
        let &(_, opcode, operands) =
            found.ok_or_else(|| Diagnostic::unknown("SPIR-V instruction", name, all.iter().map(|known| known.0)))?;
        let is_result = |kind| matches!(kind, OperandKind::IdResultType | OperandKind::IdResult);
        Ok(Self { opcode, operands: operands.iter().filter(|operand| !is_result(operand.kind)).collect() })
    }

    /// Each operand's name, kind and pattern. A row that lists none has those that the instruction must have.
    fn operands(&self, row: &Node) -> Result<Vec<(String, OperandKind, TokenStream)>, Diagnostic> {
        let required = self.operands.iter().filter(|operand| operand.quantifier == OperandQuantifier::One);
        let Some(list) = row.get(Rule::patterns) else {
            return Ok(required.map(|operand| (String::new(), operand.kind, quote!(Any))).collect());
        };
        let (least, most) = (required.count(), self.operands.len());
        if !(least..=most).contains(&list.children().count()) {
            let count = if least == most { least.to_string() } else { format!("{least} to {most}") };
            return Err(list.error(format!("this instruction has {count} operands")));
        }
        let operand = |(node, operand): (Node, &&LogicalOperand)| {
            Ok((node.name().text, operand.kind, pattern(&node.name(), operand.kind)?))
        };
        list.children().zip(&self.operands).map(operand).collect()
    }

    pub fn call(&self, row: &Node, call: &Node) -> Result<Call, Diagnostic> {
        let operands = self.operands(row)?;
        let checked_id = |node: &Node, index: usize| match operands[index].1 {
            OperandKind::IdRef | OperandKind::IdScope | OperandKind::IdMemorySemantics => Ok(index),
            kind => Err(node.error(format!("an operand of the kind {kind:?} is no value"))),
        };
        let position = |node: &Node| {
            let names = || operands.iter().map(|operand| operand.0.as_str());
            let index = names().position(|name| name == node.pair.as_str() && name.starts_with(char::is_lowercase));
            checked_id(node, index.ok_or_else(|| Diagnostic::unknown("operand", &node.name(), names()))?)
        };

        let mut arguments = Vec::new();
        for argument in call.all(Rule::argument) {
            let mut words: Vec<_> = argument.children().collect();
            let source = words.pop().expect("an argument has a word");
            let passing = words.first().map_or(Ok("Signed"), |word| {
                let found = PASSINGS.iter().find(|known| known.0 == word.pair.as_str()).map(|known| known.1);
                found.ok_or_else(|| Diagnostic::unknown("way to pass", &word.name(), PASSINGS.map(|known| known.0)))
            })?;
            let indices = match source.rule() {
                Rule::number if passing == "Uint" => {
                    let number = number(&source);
                    arguments.push(quote!(SpirvArgument::Constant(#number)));
                    continue;
                }
                Rule::number => return Err(argument.error("a constant is passed as `uint`")),
                Rule::all => (0..operands.len()).map(|index| checked_id(&source, index)).collect::<Result<_, _>>()?,
                _ => vec![position(&source)?],
            };
            let passing = format_ident!("{passing}");
            arguments
                .extend(indices.iter().map(|index| quote!(SpirvArgument::Operand(#index, SpirvPassing::#passing))));
        }

        let callee = call.child(0);
        let [start, end] = [0, 1].map(|n| callee.all(Rule::letters).nth(n).map(|it| it.string()).unwrap_or_default());
        let length = match callee.get(Rule::name) {
            None => quote!(None),
            Some(name) if name.pair.as_str() == "result" => quote!(OfResult),
            Some(name) => position(&name).map(|index| quote!(OfOperand(#index)))?,
        };
        let patterns: Vec<_> = operands.into_iter().map(|operand| operand.2).collect();
        Ok(Call {
            callee: Name { text: format!("{start}{end}"), span: callee.span() },
            patterns: patterns.iter().map(|it| it.to_string().replace("Unused", "Any")).collect(),
            code: quote!(SpirvCall {
                patterns: &[#(SpirvPattern::#patterns),*], name: [#start, #end], length: SpirvLength::#length,
                arguments: &[#(#arguments),*]
            }),
        })
    }
}

pub(super) struct Call {
    pub callee: Name,
    patterns: Vec<String>,
    pub code: TokenStream,
}

impl Call {
    /// Whether one instruction could fit both.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.patterns.len() == other.patterns.len()
            && self.patterns.iter().zip(&other.patterns).all(|(a, b)| a == b || a == "Any" || b == "Any")
    }
}

/// A name that starts with a capital is the value that the operand must have.
fn pattern(name: &Name, kind: OperandKind) -> Result<TokenStream, Diagnostic> {
    let literal = |number: u32| quote!(Literal(#number));
    let pattern = match (kind, name.text.as_str()) {
        (_, "_") => Some(quote!(Unused)),
        (_, text) if !text.starts_with(char::is_uppercase) => Some(quote!(Any)),
        (OperandKind::IdScope, "Workgroup") => Some(quote!(Workgroup)),
        (OperandKind::IdScope, "Subgroup") => Some(quote!(Subgroup)),
        (OperandKind::GroupOperation, text) => text.parse().ok().map(|it: GroupOperation| literal(it as u32)),
        (OperandKind::FPRoundingMode, text) => text.parse().ok().map(|it: FPRoundingMode| literal(it as u32)),
        _ => None,
    };
    pattern.ok_or_else(|| Diagnostic::new(name.span, format!("`{}` is no value of {kind:?}", name.text)))
}
