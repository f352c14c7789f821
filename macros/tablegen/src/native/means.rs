//! `means`: what an instruction computes, as the meanings of opcodes.

use proc_macro2::TokenStream;
use quote::quote;

use super::formula::{Formulas, parse};
use super::grammar;
use crate::diagnostic::Diagnostic;
use crate::machine::expression::Sort;
use crate::machine::generate::{camel, optional};
use crate::machine::grammar::{Node, Rule};
use crate::machine::model::{FieldKind, find, position};

const ARGUMENTS: [&str; 9] = ["dst", "high", "src0", "src1", "src2", "flag", "accumulator", "wide_accumulator", "zero"];
/// In place of an instruction's name: how a result sets the flag.
const CONDITION: &str = "condition";

/// The meanings that belong to no opcode: each one's name, and which of its operands are written.
pub(crate) type FreeMeanings = [(String, Vec<bool>)];

pub(super) fn check_names(formulas: &Formulas) -> Result<(), Diagnostic> {
    let known = || formulas.opcodes.iter().map(|(name, _)| name.text.as_str()).chain([CONDITION]);
    let unknown = formulas.encoding.all(grammar::Rule::means).find(|(name, _)| !known().any(|it| it == name.text));
    unknown.map_or(Ok(()), |(name, _)| Err(Diagnostic::unknown("instruction", name, known())))
}

pub(super) fn of_condition(formulas: &Formulas, free: &FreeMeanings) -> Result<TokenStream, Diagnostic> {
    of(CONDITION, formulas, free)
}

/// A slice of `Reading`s.
pub(super) fn of(name: &str, formulas: &Formulas, free: &FreeMeanings) -> Result<TokenStream, Diagnostic> {
    let Some(head) = formulas.encoding.get(grammar::Rule::means, name) else { return Ok(quote!(&[])) };
    let mut readings = Vec::new();
    for reading in parse(head, Rule::means)?.all(Rule::reading) {
        let holds = reading.get(Rule::condition).map(|it| formulas.function(&it.child(0), Sort::Boolean));
        let steps = reading.all(Rule::application).map(|it| application(&it, formulas, free));
        let (holds, steps) = (optional(holds.transpose()?), steps.collect::<Result<Vec<_>, _>>()?);
        readings.push(quote!(Reading { holds: #holds, steps: &[#(#steps),*] }));
    }
    let constant = formulas.pool.borrow_mut().slice(quote!(Reading), &readings);
    Ok(quote!(#constant))
}

fn application(node: &Node, formulas: &Formulas, free: &FreeMeanings) -> Result<TokenStream, Diagnostic> {
    let (name, opcodes) = (node.child(0).name(), &formulas.machine.opcodes);
    let (subject, outputs, fields) = match (position(opcodes, &name.text), free.iter().position(|it| it.0 == name.text))
    {
        (_, Some(index)) => (quote!(Subject::Free(#index)), free[index].1.clone(), &[][..]),
        (Some(index), None) => {
            let (opcode, outputs) = (camel(&name), opcodes[index].operands.iter().map(|it| it.is_output).collect());
            (quote!(Subject::Opcode(Opcode::#opcode)), outputs, &opcodes[index].fields[..])
        }
        (None, None) => {
            let known = opcodes.iter().map(|it| it.name.text.as_str()).chain(free.iter().map(|it| it.0.as_str()));
            return Err(Diagnostic::unknown("opcode or meaning", &name, known));
        }
    };
    let given: Vec<_> = node.all(Rule::name).skip(1).map(|it| it.name()).collect();
    if given.len() != outputs.len() {
        return Err(node.error(format!("`{}` has {} operands", name.text, outputs.len())));
    }
    if let Some(unknown) = given.iter().find(|it| !ARGUMENTS.contains(&&*it.text)) {
        return Err(Diagnostic::unknown("operand", unknown, ARGUMENTS));
    }
    let setting = |setting: Node| {
        let index = find(fields, &setting.child(0).name())?;
        let sort = if let FieldKind::Enum(values) = fields[index].kind { Sort::Enum(values) } else { Sort::Number };
        formulas.function(&setting.child(1), sort).map(|value| quote!((#index, #value)))
    };
    let (settings, given) =
        (node.all(Rule::assignment).map(setting).collect::<Result<Vec<_>, _>>()?, given.iter().map(camel));
    Ok(
        quote!(Application { subject: #subject, operands: &[#((Argument::#given, #outputs)),*], fields: &[#(#settings),*] }),
    )
}
