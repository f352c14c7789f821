//! The instruction selector's matcher, and a function that emits each rule's sequence.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use super::matcher::{tree, value};
use super::statements::block;
use crate::machine::model::Machine;
use crate::selection::candidate::Candidate;
use crate::selection::model::Selection;
use crate::selection::rule::{Body, Phase};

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
        let body = block(selection, machine, &sequence.statements);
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
