//! `lowering`: the instructions of machine code that stand for one of vISA.

use proc_macro2::TokenStream;
use quote::quote;

use super::formula::{Formulas, parse};
use super::grammar;
use super::pool::Pool;
use crate::diagnostic::Diagnostic;
use crate::machine::expression::Sort;
use crate::machine::generate::{camel, optional};
use crate::machine::grammar::{Node, Rule};
use crate::machine::model::{FieldKind, Opcode, find, position};
use crate::source::Name;

/// What the finalizer asks for that is no opcode.
const SEQUENCES: [&str; 13] = [
    "group_id_x",
    "group_id_y",
    "group_id_z",
    "hw_id",
    "thread_in_group",
    "indirect_data",
    "scratch_surface",
    "barrier_header",
    "sampler_header",
    "far_sampler",
    "before",
    "before_with_large_file",
    "between_sources",
];
const OPERANDS: [&str; 6] = ["dst", "src0", "src1", "src2", "src3", "dst2"];
const CASTS: [&str; 5] = ["low", "high", "abs", "dword", "plain"];
const MOST_OPERANDS: usize = 4;

/// A slice of `Lowering`s.
pub(super) fn generate(formulas: &Formulas, pool: &mut Pool) -> Result<TokenStream, Diagnostic> {
    let all = formulas.encoding.all(grammar::Rule::lowering);
    let rows = all.map(|(name, head)| lowering(name, &parse(head, Rule::lowering)?, formulas, pool));
    let rows = rows.collect::<Result<Vec<_>, _>>()?;
    let constant = pool.slice(quote!(Lowering), &rows);
    Ok(quote!(#constant))
}

fn lowering(name: &Name, node: &Node, formulas: &Formulas, pool: &mut Pool) -> Result<TokenStream, Diagnostic> {
    let (opcodes, variant) = (&formulas.machine.opcodes, camel(name));
    let opcode = position(opcodes, &name.text).map(|index| &opcodes[index]);
    let subject = match opcode {
        Some(_) => quote!(Opcode(Opcode::#variant)),
        None if SEQUENCES.contains(&&*name.text) => quote!(#variant),
        None => {
            let known = opcodes.iter().map(|it| it.name.text.as_str()).chain(SEQUENCES);
            return Err(Diagnostic::unknown("opcode", name, known));
        }
    };
    // For each of `OPERANDS`, whether there is one.
    let count = |is_output| opcode.map_or(1, |it| it.operands.iter().filter(|it| it.is_output == is_output).count());
    let results = count(true) + usize::from(opcode.is_some_and(|it| it.effects.halves.is_some()));
    let given = [0, 1, 2, 3, 4, 5].map(|at| if at % 5 == 0 { results > at / 5 } else { count(false) >= at });
    let operand = |name: &Name| {
        let known = || OPERANDS.into_iter().zip(given).filter(|it| it.1).map(|it| it.0);
        let index = OPERANDS.iter().position(|it| *it == name.text).filter(|&index| given[index]);
        index.ok_or_else(|| Diagnostic::unknown("operand", name, known()))
    };
    let narrows = node.all(Rule::narrows).flat_map(|clause| clause.names()).map(|name| operand(&name));
    let narrows = narrows.collect::<Result<Vec<_>, _>>()?;
    let takes = node.all(Rule::takes).map(|clause| taken(&clause, opcode, formulas)).collect::<Result<Vec<_>, _>>()?;
    let way = |node: Node| {
        let formula = |rule, sort| node.get(rule).map(|it| formulas.function(&it.child(0), sort)).transpose();
        let (holds, lanes) = (optional(formula(Rule::condition, Sort::Boolean)?), formula(Rule::by, Sort::Number)?);
        let (mut way, lanes) = (Way { formulas, operand: &operand, temporaries: Vec::new() }, optional(lanes));
        let actions = node.all(Rule::action).map(|it| way.action(&it)).collect::<Result<Vec<_>, _>>()?;
        Ok(quote!(Way { holds: #holds, lanes: #lanes, actions: &[#(#actions),*] }))
    };
    let ways = node.all(Rule::way).map(way).collect::<Result<Vec<_>, Diagnostic>>()?;
    let ways = pool.slice(quote!(Way), &ways);
    Ok(quote! {
        Lowering {
            subject: Lowered::#subject, narrows: &[#(#narrows),*], takes: &[#(#takes),*], ways: #ways,
        }
    })
}

/// The slot, the opcode's field, and for an enum the value of the same name for each of the field's.
fn taken(clause: &Node, opcode: Option<&Opcode>, formulas: &Formulas) -> Result<TokenStream, Diagnostic> {
    let ((slot, own), fields) =
        (formulas.fields.find(&clause.child(0).name())?, opcode.map_or(&[][..], |it| &it.fields));
    let index = find(fields, &clause.child(1).name())?;
    let values = match (&fields[index].kind, own.values) {
        (&FieldKind::Enum(theirs), Some(own)) => {
            let theirs = formulas.machine.enums[theirs].variants.iter();
            theirs.map(|it| find(&own.variants, &it.name).map(|at| at as i64)).collect::<Result<_, _>>()?
        }
        (FieldKind::Enum(_), None) | (_, Some(_)) => return Err(clause.error("type mismatch: only one is an enum")),
        _ => Vec::new(),
    };
    Ok(quote!((#slot, #index, &[#(#values),*])))
}

struct Way<'w, 'a> {
    formulas: &'w Formulas<'a>,
    operand: &'w dyn Fn(&Name) -> Result<usize, Diagnostic>,
    temporaries: Vec<String>,
}

impl Way<'_, '_> {
    fn action(&mut self, node: &Node) -> Result<TokenStream, Diagnostic> {
        let name = node.get(Rule::name).expect("it names an instruction").name();
        self.formulas.encoding.find(grammar::Rule::native, &name)?;
        let views: Vec<_> = node.all(Rule::view).collect();
        if views.is_empty() || views.len() > MOST_OPERANDS {
            return Err(node.error("an instruction has a destination, and at most three sources"));
        }
        // Sources come first, so that a temporary is not read before it is written.
        let views = views.iter().enumerate().rev().map(|(at, view)| self.view(view, at == 0));
        let views = views.collect::<Result<Vec<_>, _>>()?.into_iter().rev();
        let settings = node.all(Rule::assignment).map(|it| self.setting(&it)).collect::<Result<Vec<_>, _>>()?;
        let guard = node.get(Rule::guard).map_or(quote!(Plain), |guard| {
            let word = camel(&guard.name());
            quote!(#word)
        });
        let opcode = camel(&name);
        Ok(quote! {
            Action {
                opcode: NativeOpcode::#opcode, guard: Guard::#guard,
                operands: &[#(#views),*], settings: &[#(#settings),*],
            }
        })
    }

    fn setting(&self, node: &Node) -> Result<TokenStream, Diagnostic> {
        let (slot, field) = self.formulas.fields.find(&node.child(0).name())?;
        let plain = if field.ty == "flag" { Sort::Boolean } else { Sort::Number };
        let values = field.values.and_then(|values| position(&self.formulas.machine.enums, &values.name.text));
        let value = self.formulas.function(&node.child(1), values.map_or(plain, Sort::Enum))?;
        Ok(quote!((#slot, |it, platform| i64::from(#value(it, platform)))))
    }

    fn view(&mut self, node: &Node, is_written: bool) -> Result<TokenStream, Diagnostic> {
        let is_negated = node.get(Rule::minus).is_some();
        let core = node.child(is_negated.into());
        let name = core.name();
        let base = match (core.rule(), name.text.as_str()) {
            (Rule::number | Rule::decimal, _) if is_written || is_negated => {
                return Err(node.error("a constant is neither written nor negated"));
            }
            (Rule::number, _) => core.number().map(|value| quote!(Integer(#value as u64)))?,
            (Rule::decimal, text) => text.parse::<f64>().map(|value| quote!(Real(#value))).expect("it has digits"),
            (_, "null") => quote!(Null),
            (_, "acc") => quote!(Accumulator),
            (_, text) if OPERANDS.contains(&text) => (self.operand)(&name).map(|index| quote!(Operand(#index)))?,
            (_, text) => {
                if is_written && !self.temporaries.iter().any(|it| it == text) {
                    self.temporaries.push(text.to_owned());
                }
                let known = || self.temporaries.iter().map(String::as_str);
                let index = known().position(|it| it == text);
                let index = index.ok_or_else(|| Diagnostic::unknown("operand", &name, known().chain(OPERANDS)))?;
                quote!(Temporary(#index))
            }
        };
        let casts = node.children().skip(1 + usize::from(is_negated)).map(|cast| self.cast(&cast));
        let casts = casts.collect::<Result<Vec<_>, _>>()?;
        Ok(quote! {
            View { base: Base::#base, is_negated: #is_negated, casts: &[#(Cast::#casts),*] }
        })
    }

    fn cast(&self, node: &Node) -> Result<TokenStream, Diagnostic> {
        if node.rule() == Rule::number {
            return node.number().map(|index| quote!(Index(#index as u32)));
        }
        let (name, enums) = (node.name(), &self.formulas.machine.enums);
        let (word, words) = (camel(&name), |of: &str| {
            position(enums, of).into_iter().flat_map(|at| &enums[at].variants).map(|it| it.name.text.as_str())
        });
        match name.text.as_str() {
            text if CASTS.contains(&text) => Ok(quote!(#word)),
            text if words("native_type").any(|it| it == text) => Ok(quote!(Type(NativeType::#word))),
            text if words("extra_bits").any(|it| it == text) => Ok(quote!(Extra(ExtraBits::#word))),
            _ => Err(Diagnostic::unknown("view", &name, words("native_type").chain(words("extra_bits")).chain(CASTS))),
        }
    }
}
