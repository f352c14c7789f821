//! The instruction selector's matcher, and a function that emits each rule's sequence.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use super::matcher::{tree, value};
use crate::machine::generate::{camel, snake};
use crate::machine::model::Machine;
use crate::selection::candidate::Candidate;
use crate::selection::grammar::Number;
use crate::selection::model::Selection;
use crate::selection::operand::{Cast, Operand, Source};
use crate::selection::rule::{Body, Phase};
use crate::selection::sequence::{Argument, FieldValue, Instruction, Lanes, Sequence, Statement};

pub(super) fn matcher(selection: &Selection) -> TokenStream {
    let action = |index: usize, candidate: &Candidate| {
        let bindings = candidate.bindings.values().map(value);
        quote!(return Some(cx.choose(#index, &[#(#bindings),*]));)
    };
    let matcher = tree(selection, Phase::Select, action);
    quote!(pub(super) fn select(cx: &mut Selector, v: Value) -> Option<Choice> { #matcher None })
}

pub(super) fn sequences(selection: &Selection, machine: &Machine) -> TokenStream {
    let sequences = selection.rules.iter().enumerate().filter_map(|(index, rule)| match &rule.body {
        Body::Sequence(sequence) => Some((index, format_ident!("emit_{index}"), sequence)),
        _ => None,
    });
    let arms = sequences.clone().map(|(index, name, _)| quote!(#index => #name(e, b)));
    let functions = sequences.map(|(_, name, sequence)| {
        let body = body(selection, machine, sequence);
        quote!(fn #name(e: &mut Emitter, b: &[Value]) { #body })
    });
    quote! {
        /// Emits the sequence of `rule`, with the values that its pattern bound.
        pub(super) fn emit(e: &mut Emitter, rule: usize, b: &[Value]) {
            match rule { #(#arms,)* _ => {} }
        }

        #(#functions)*
    }
}

fn body(selection: &Selection, machine: &Machine, sequence: &Sequence) -> TokenStream {
    let temporaries = sequence.temporaries.iter().enumerate().map(|(index, temporary)| {
        let (name, length, is_uniform) = (format_ident!("t{index}"), temporary.length, temporary.is_uniform);
        let is_uniform = if is_uniform { quote!(true) } else { quote!(e.is_result_uniform()) };
        match temporary.ty.map(|ty| camel(&machine.types()[ty].name)) {
            Some(ty) => quote!(let is_uniform = #is_uniform; let #name = e.temporary(Type::#ty, #length, is_uniform);),
            None => quote!(let is_uniform = #is_uniform; let #name = e.flag(is_uniform);),
        }
    });
    let statements = sequence.statements.iter().map(|statement| match statement {
        Statement::Instruction(it) => instruction(machine, it),
        Statement::Emitter { signature, arguments, .. } => {
            let method = snake(&selection.declarations.signatures[*signature].name);
            let arguments = arguments.iter().map(|argument| match argument {
                Argument::Binding(index) => quote!(b[#index]),
                Argument::Number(number) => {
                    let number = proc_macro2::Literal::i128_unsuffixed(*number);
                    quote!(#number)
                }
            });
            quote!(e.#method(#(#arguments),*);)
        }
    });
    quote!(#(#temporaries)* #(#statements)*)
}

fn instruction(machine: &Machine, instruction: &Instruction) -> TokenStream {
    let opcode = camel(&machine.opcodes[instruction.opcode].name);
    let mut issue = quote!(Issue::new(Opcode::#opcode));
    issue.extend(instruction.saturate.then(|| quote!(.saturated())));
    issue.extend(instruction.guard.iter().map(|guard| operand(machine, guard)).map(|guard| quote!(.guarded(#guard))));
    issue.extend(instruction.rounding.iter().map(camel).map(|mode| quote!(.rounding(Rounding::#mode))));
    issue.extend(match instruction.lanes {
        Lanes::Derived => quote!(),
        Lanes::Masked => quote!(.lanes(Lanes::Masked)),
        Lanes::Unmasked => quote!(.lanes(Lanes::Unmasked)),
        Lanes::Thread(size) => quote!(.lanes(Lanes::Thread(#size))),
        Lanes::ThreadOf(parameter) => {
            let parameter = snake(&machine.parameters[parameter].name);
            quote!(.lanes(Lanes::Thread(e.platform.#parameter() as u8)))
        }
    });
    issue.extend(instruction.fields.iter().map(|(index, value)| match value {
        FieldValue::Fixed(number) => quote!(.field(#index, #number)),
        FieldValue::Constant(binding) => quote!(.field(#index, e.signed(b[#binding]))),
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

fn operand(machine: &Machine, operand: &Operand) -> TokenStream {
    let ty = |ty: usize| camel(&machine.types()[ty].name);
    let mut casts = operand.casts.iter();
    let mut code = match &operand.source {
        Source::Null => quote!(Arg::Null),
        Source::Result => quote!(e.result()),
        Source::Binding(index) => quote!(e.arg(b[#index])),
        Source::Temporary(index) => quote::ToTokens::into_token_stream(format_ident!("t{index}")),
        Source::Predefined(name) => {
            let name = format_ident!("{}", name.to_uppercase());
            quote!(Arg::predefined(VarId::#name))
        }
        Source::Nibbles(bindings) => quote!(e.nibbles(&[#(b[#bindings]),*])),
        Source::Literal(number) => {
            let Some(&Cast::Type(first)) = casts.next() else { unreachable!("a number has a type") };
            let first = ty(first);
            match *number {
                Number::Float(bits) => quote!(Arg::float(f64::from_bits(#bits), Type::#first)),
                Number::Integer(number) => {
                    let bits = number as u64;
                    quote!(Arg::immediate(#bits, Type::#first))
                }
            }
        }
    };
    code.extend(operand.element.map(|index| quote!(.element(#index))));
    for cast in casts {
        code = match *cast {
            Cast::Type(to) => {
                let to = ty(to);
                quote!({ let arg = #code; e.reinterpreted(arg, Type::#to) })
            }
            Cast::Unsigned => quote!(#code.unsigned()),
            Cast::First => quote!({ let arg = #code; e.in_first_lane(arg) }),
            Cast::Dwords => quote!({ let arg = #code; e.dwords(arg) }),
            Cast::Storage => quote!({ let arg = #code; e.storage(arg) }),
            Cast::Run => quote!(#code.run(0, 1)),
            Cast::Repeated => quote!({ let arg = #code; e.repeated(arg) }),
            Cast::At(bytes, factor) => {
                let factor = factor.map_or(quote!(1), |index| quote!(e.signed(b[#index])));
                quote!({ let (arg, byte) = (#code, #bytes.saturating_mul(#factor)); e.registers_at(arg, byte) })
            }
            Cast::Each => quote!({ let arg = #code; e.per_lane(arg) }),
        };
    }
    match operand.modifier {
        Some('-') => quote!(#code.negated()),
        Some(_) => quote!(#code.inverted()),
        None => code,
    }
}
