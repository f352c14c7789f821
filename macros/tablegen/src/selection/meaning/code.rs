//! Meanings as Rust, for `src/meaning`: a table for each subject, and the functions that it points to.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

use super::model::{
    Application, Body, Code, MOST_INPUTS, MOST_OUTPUTS, Meaning, Meanings, Output, Slot, Subject, Term, View,
};
use super::primitive::Sort;
use crate::machine::generate::{camel, optional};
use crate::machine::model::Machine;
use crate::selection::signature::Declarations;
use crate::selection::tokens::op;

/// What a function computes with.
#[derive(Clone, Copy, PartialEq)]
enum Domain {
    /// Numbers, in a loop over the lanes.
    Exact,
    /// Numbers and which of their bits are unknown, for one lane.
    Partial,
}

/// Each distinct `Code`, with its text to know it by.
#[derive(Default)]
struct Codes(Vec<(String, TokenStream)>);

pub(in crate::selection) fn code(meanings: &Meanings, declarations: &Declarations, machine: &Machine) -> TokenStream {
    let (mut codes, mut operations, mut opcodes, mut free) = (Codes::default(), Vec::new(), Vec::new(), Vec::new());
    for group in meanings.stated.chunk_by(|a, b| a.subject == b.subject) {
        let rows: Vec<_> = group.iter().flat_map(|meaning| rows(meaning, &mut codes)).collect();
        match group[0].subject {
            Subject::Operation(index) => {
                let op = op(&declarations.signatures[index]);
                operations.push(quote!(#op => const { &[#(#rows),*] }));
            }
            Subject::Free(index) => free.push(quote!(#index => const { &[#(#rows),*] })),
            Subject::Opcode(index) => {
                let opcode = camel(&machine.opcodes[index].name);
                opcodes.push(quote!(Opcode::#opcode => const { &[#(#rows),*] }));
            }
        }
    }
    let (names, codes) = ((0..codes.0.len()).map(code_name), codes.0.iter().map(|(_, code)| code));
    quote! {
        const _: () = assert!(MOST_INPUTS == #MOST_INPUTS && MOST_OUTPUTS == #MOST_OUTPUTS);

        pub(super) fn of_operation(op: Op) -> &'static [Meaning] {
            match op { #(#operations,)* _ => &[] }
        }

        pub(super) fn of_opcode(opcode: Opcode) -> &'static [Meaning] {
            match opcode { #(#opcodes,)* _ => &[] }
        }

        pub(super) fn of_machine_code(index: usize) -> &'static [Meaning] {
            match index { #(#free,)* _ => &[] }
        }

        #(static #names: Code = #codes;)*
    }
}

fn code_name(index: usize) -> Ident {
    format_ident!("CODE_{index}")
}

fn rows(meaning: &Meaning, codes: &mut Codes) -> Vec<TokenStream> {
    let settings = meaning.settings.iter().map(|&(field, value)| (field, i64::from(value)));
    let settings: Vec<_> = settings.map(|(field, value)| quote!((#field, #value))).collect();
    let output = |output: &Output| match output {
        Output::Operand(view) => {
            let view = format_ident!("{view:?}");
            quote!(Output::Operand(View::#view))
        }
        Output::HighHalf => quote!(Output::HighHalf),
        Output::Predicate => quote!(Output::Predicate),
    };
    let outputs: Vec<_> = meaning.outputs.iter().map(output).collect();
    let (is_simulated, is_folded) = (!matches!(meaning.subject, Subject::Operation(_)), meaning.is_folded);
    let mut rows = Vec::new();
    for form in &meaning.forms {
        let (types, fields, code) = (&form.types, &form.code.fields, codes.name(&form.code, is_simulated));
        let on_bits = optional(form.on_bits.as_ref().map(|code| codes.name(code, is_simulated)));
        rows.push(quote!(Meaning {
            types: &[#(#types),*], settings: &[#(#settings),*], fields: &[#(#fields),*], outputs: &[#(#outputs),*],
            code: #code, on_bits: #on_bits, is_folded: #is_folded
        }));
    }
    rows
}

impl Codes {
    fn name(&mut self, code: &Code, is_simulated: bool) -> TokenStream {
        let Code { body, real_inputs, .. } = code;
        let real_outputs: u8 = body.values.iter().zip(0..).map(|((_, it), at)| u8::from(*it == Sort::Real) << at).sum();
        let has_reals = code.computes_reals || *real_inputs != 0;
        let (partial, exact) = (function(body, Domain::Partial), function(body, Domain::Exact));
        let lanes = optional(is_simulated.then(|| {
            quote!(|cx, inputs, outputs, active| {
                #[inline(always)]
                fn compute<const PLAIN: bool>(cx: &Context, inputs: &Inputs, outputs: &mut Outputs, lane: usize) { #exact }
                run_lanes!(compute, #has_reals, cx, inputs, outputs, active)
            })
        }));
        let code = quote!(Code {
            real_inputs: #real_inputs, real_outputs: #real_outputs, has_reals: #has_reals,
            partial: |cx, inputs, outputs, lane| { #partial },
            lanes: #lanes
        });
        let text = code.to_string();
        let index = self.0.iter().take_while(|(other, _)| *other != text).count();
        if index == self.0.len() {
            self.0.push((text, code));
        }
        let name = code_name(index);
        quote!(&#name)
    }
}

fn function(body: &Body, domain: Domain) -> TokenStream {
    let definitions = definitions(body, domain);
    let results = body.values.iter().enumerate().map(|(index, (value, sort))| {
        let (value, give) = (term(value, domain), format_ident!("give_{}", sort.name()));
        match domain {
            Domain::Exact => quote!(outputs[#index].value[lane] = cx.#give::<PLAIN>(#index, #value);),
            Domain::Partial => quote!(outputs[#index] = partial::#give(cx, #index, #value);),
        }
    });
    quote!(#definitions #(#results)*)
}

fn definitions(body: &Body, domain: Domain) -> TokenStream {
    let definition = |(local, value): &(usize, Term)| {
        let (local, value) = (format_ident!("v{local}"), term(value, domain));
        quote!(let #local = #value;)
    };
    body.definitions.iter().map(definition).collect()
}

fn term(value: &Term, domain: Domain) -> TokenStream {
    let known = |value| if domain == Domain::Exact { value } else { quote!(Partial::known(#value)) };
    let element = |slot: &Slot| match slot {
        Slot::Input(index) => quote!(cx.types.inputs[#index]),
        Slot::Output(index) => quote!(cx.types.outputs[#index]),
    };
    match value {
        Term::Integer(number) => known(quote!(#number)),
        Term::Real(bits) => known(quote!(f64::from_bits(#bits))),
        Term::Predicate => known(quote!(i128::from(cx.predicate >> lane & 1))),
        Term::Width(slot) => known([element(slot), quote!(.bits as i128)].into_iter().collect()),
        Term::IsSigned(slot) => known([element(slot), quote!(.is_signed() as i128)].into_iter().collect()),
        Term::Local(local) => quote::ToTokens::into_token_stream(format_ident!("v{local}")),
        Term::Read(index, view, sort) => {
            let reader = if *view == View::Typed { sort.name().to_owned() } else { format!("{view:?}").to_lowercase() };
            let reader = format_ident!("{reader}");
            match domain {
                Domain::Exact if *sort == Sort::Real => quote!(cx.real::<PLAIN>(#index, inputs[#index].value[lane])),
                Domain::Exact => quote!(cx.#reader(#index, inputs[#index].value[lane])),
                Domain::Partial => quote!(partial::#reader(cx, #index, inputs[#index])),
            }
        }
        Term::Block(body) => {
            let (definitions, value) = (definitions(body, domain), term(&body.values[0].0, domain));
            quote!(({ #definitions #value }))
        }
        Term::Apply(application) => apply(application, domain),
    }
}

fn apply(application: &Application, domain: Domain) -> TokenStream {
    let name = format_ident!("{}", application.primitive.name);
    let operands: Vec<_> = application.operands.iter().map(|operand| term(operand, domain)).collect();
    if !application.is_on_reals {
        return match (domain, &operands[..]) {
            // Only the chosen one is computed.
            (Domain::Exact, [condition, a, b]) if name == "choose" => quote!((if #condition != 0 { #a } else { #b })),
            (Domain::Exact, _) => quote!(integer::#name(#(#operands),*)),
            (Domain::Partial, _) => quote!(partial::#name(#(#operands),*)),
        };
    }
    let [format, round] =
        [application.format, application.round].map(|it| it.map(|it| format_ident!("{it}")).into_iter());
    let plain = if domain == Domain::Exact { quote!(PLAIN) } else { quote!(false) };
    let unit = quote!(cx.unit::<#plain>() #(.in_format(Format::#format))* #(.rounding(Round::#round))*);
    let bound = application.bound.iter().map(camel);
    if domain == Domain::Exact {
        return quote!(#unit.#name(#(Approximation::#bound,)* #(#operands),*));
    }
    let locals: Vec<_> = (0..operands.len()).map(|index| format_ident!("a{index}")).collect();
    quote!(({
        let (#(#locals,)*) = (#(#operands,)*);
        Partial::opaque(#unit.#name(#(Approximation::#bound,)* #(#locals.value),*), 0 #(| #locals.unknown)*)
    }))
}
