//! The Rust that emits a rule's statements. It has the emitter `e` and the pattern's values `b`.

use proc_macro2::{Literal, TokenStream};
use quote::{format_ident, quote};

use super::operands::{formula, operand, type_of};
use crate::machine::generate::{camel, snake};
use crate::machine::model::Machine;
use crate::selection::instruction::{FieldValue, Instruction, Lanes};
use crate::selection::model::Selection;
use crate::selection::sequence::{Argument, Builtin, Statement};
use crate::selection::terms::{Operand, Source, Typing};

pub(super) fn block(selection: &Selection, machine: &Machine, statements: &[Statement]) -> TokenStream {
    statements.iter().map(|it| statement(selection, machine, it)).collect()
}

fn statement(selection: &Selection, machine: &Machine, statement: &Statement) -> TokenStream {
    let (block, formula) = (|body| block(selection, machine, body), |it| formula(machine, it));
    match statement {
        Statement::Instruction(it) => instruction(machine, it),
        Statement::Builtin(it) => builtin(machine, it),
        Statement::Emitter { signature, arguments, .. } => {
            let method = snake(&selection.declarations.signatures[*signature].name);
            let arguments = arguments.iter().map(|argument| match argument {
                Argument::Binding(index) => quote!(b[#index]),
                Argument::Number(number) => quote::ToTokens::into_token_stream(Literal::i64_unsuffixed(*number)),
            });
            quote!(e.#method(#(#arguments),*);)
        }
        Statement::Temporary { index, typing, kept_as, length } => {
            let is_uniform = match kept_as.as_deref() {
                None => quote!(e.is_result_uniform()),
                Some("varying") => quote!(false),
                Some(_) => quote!(true),
            };
            let (name, ty, count) =
                (format_ident!("t{index}"), type_of(machine, typing), length.as_ref().map_or(quote!(1), formula));
            let new = match (typing, kept_as.as_deref()) {
                (Typing::Flag, _) if length.is_some() => quote!(e.wide_flag(count)),
                (Typing::Flag, _) => quote!(e.flag(is_uniform)),
                (_, Some("payload")) => quote!(e.payload(ty, count)),
                _ => quote!(e.temporary(ty, count, is_uniform)),
            };
            quote!(let (ty, count, is_uniform) = (#ty, (#count) as u16, #is_uniform); let #name = #new;)
        }
        Statement::Alias(index, value) => {
            let (name, value) = (format_ident!("t{index}"), operand(machine, value));
            quote!(let #name = #value;)
        }
        Statement::Number(index, value) => {
            let (name, value) = (format_ident!("n{index}"), formula(value));
            quote!(let #name: i64 = #value;)
        }
        Statement::Repeat(index, range, body) => {
            let (name, [start, end, step], body) =
                (format_ident!("n{index}"), range.each_ref().map(formula), block(body));
            quote!(for #name in (#start..#end).step_by(i64::max(#step, 1) as usize) { #body })
        }
        Statement::When(condition, [holds, otherwise]) => {
            let (condition, holds, otherwise) = (formula(condition), block(holds), block(otherwise));
            quote!(if #condition != 0 { #holds } else { #otherwise })
        }
        Statement::Each(index, value, body) => {
            let (name, value, body) = (format_ident!("t{index}"), operand(machine, value), block(body));
            quote!(let value = #value; e.for_each_value(value, |e, #name| { #body });)
        }
        Statement::Require(condition, reason) => {
            let condition = formula(condition);
            quote!(if #condition == 0 { return e.fail(#reason); })
        }
        Statement::Call(body) => block(body),
    }
}

fn lanes(machine: &Machine, lanes: &Lanes) -> Option<TokenStream> {
    let formula = |it| formula(machine, it);
    Some(match lanes {
        Lanes::Derived => return None,
        Lanes::Masked => quote!(Lanes::Masked),
        Lanes::Unmasked => quote!(Lanes::Unmasked),
        Lanes::Thread(size) => {
            let size = formula(size);
            quote!(Lanes::Thread(#size as u8))
        }
        Lanes::Part(first, size, no_mask) => {
            let (first, size) = (formula(first), formula(size));
            quote!(Lanes::Part(Exec { offset: #first as u8, size: #size as u8, no_mask: #no_mask }))
        }
    })
}

fn builtin(machine: &Machine, it: &Builtin) -> TokenStream {
    let (names, operands) =
        ((0..it.operands.len()).map(|at| format_ident!("a{at}")), it.operands.iter().map(|it| operand(machine, it)));
    let call = match it.name {
        "copy" => quote!(e.copy(a0, a1)),
        "move" => quote!(e.copy_elements(a0, a1)),
        "deal" => quote!(e.unpack_block(a0, a1)),
        "give" => quote!(e.define(a0)),
        "hand" => quote!(e.hand_over(a0)),
        _ => {
            let guard = match &it.guard {
                Some(Operand { source: Source::Binding(index), modifier: None, .. }) => quote!(e.guard(b[#index])),
                Some(guard) => operand(machine, guard),
                None => quote!(Arg::Null),
            };
            let (lanes, fields) = (lanes(machine, &it.lanes), it.fields.iter().map(|it| formula(machine, it)));
            quote!({
                let (lanes, guard, [function, bits]) = (#lanes, #guard, [#(#fields),*]);
                e.raw_send(lanes, guard, RawMessage { function: function as u8, descriptor: bits as u32 }, [a0, a1, a2, a3])
            })
        }
    };
    quote!(#(let #names = #operands;)* #call;)
}

fn instruction(machine: &Machine, instruction: &Instruction) -> TokenStream {
    let opcode = camel(&machine.opcodes[instruction.opcode].name);
    let mut issue = quote!(Issue::new(Opcode::#opcode));
    issue.extend(instruction.saturate.then(|| quote!(.saturated())));
    issue.extend(instruction.guard.iter().map(|guard| operand(machine, guard)).map(|guard| quote!(.guarded(#guard))));
    issue.extend(instruction.rounding.iter().map(camel).map(|mode| quote!(.rounding(Rounding::#mode))));
    issue.extend(lanes(machine, &instruction.lanes).map(|lanes| quote!(.lanes(#lanes))));
    issue.extend(instruction.fields.iter().map(|(index, value)| match value {
        FieldValue::Fixed(number) => quote!(.field(#index, #number)),
        FieldValue::Formula(it) => {
            let number = formula(machine, it);
            quote!(.field(#index, #number))
        }
        FieldValue::Variant(binding, count) => quote!(.field(#index, e.variant(b[#binding], #count))),
        FieldValue::LookedUp(binding, entries) => {
            let entries = entries.iter().map(|(key, value)| quote!((#key, #value)));
            quote!(.field(#index, e.look_up(b[#binding], &[#(#entries),*])))
        }
        FieldValue::Used(kind) => {
            let variants = &machine.enums[*kind].variants;
            let with_mask = |mask| variants.iter().position(|variant| variant.values[0].number() == Some(mask));
            let table = (0..16).map(|mask| with_mask(mask).unwrap_or(0) as i64);
            quote!(.field(#index, [#(#table),*][e.used_elements() as usize & 15]))
        }
    }));
    let operands = instruction.operands.iter().map(|it| operand(machine, it));
    quote!(let issue = #issue; let operands = [#(#operands),*]; e.issue(issue, &operands);)
}
