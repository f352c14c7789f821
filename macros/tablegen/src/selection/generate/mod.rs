//! Turns the checked selection half into Rust: the tables of operations, the rewriter's rules and the selector's.

mod matcher;
mod operations;
mod rewrites;
mod selector;

use heck::ToUpperCamelCase;
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

use super::signature::{Kind, Signature};
use super::types::{SCALARS, Scalars};
use super::{Selection, meaning};
use crate::machine::model::Machine;
use crate::source::Sources;
use crate::{Generated, format};

pub(crate) fn generate(selection: &Selection, machine: &Machine, sources: &Sources) -> Vec<Generated> {
    vec![
        ("operations.rs", format(operations::generate(selection, machine, sources))),
        ("operands.rs", format(operations::accessors(selection))),
        ("rewrites.rs", format(rewrites::generate(selection))),
        ("selector.rs", format(selector::generate(selection, machine))),
        ("meanings.rs", format(meaning::code(&selection.meanings, &selection.declarations, machine))),
        ("meanings.md", meaning::page(&selection.meanings, &selection.declarations)),
    ]
}

fn variant(signature: &Signature) -> Ident {
    let name = signature.name.text.to_upper_camel_case();
    if name.starts_with(|first: char| first.is_ascii_digit()) {
        format_ident!("N{name}")
    } else {
        format_ident!("{name}")
    }
}

/// The `Op` of an operation or an intrinsic.
pub(super) fn op(signature: &Signature) -> TokenStream {
    let variant = variant(signature);
    if signature.kind == Kind::Intrinsic { quote!(Op::Intrinsic(Intrinsic::#variant)) } else { quote!(Op::#variant) }
}

fn scalar(scalar: Scalars) -> TokenStream {
    let name = format_ident!("{}", SCALARS[scalar.trailing_zeros() as usize].0.to_upper_camel_case());
    quote!(Scalar::#name)
}

fn flags(names: &[String]) -> TokenStream {
    let names = names.iter().map(|name| format_ident!("{}", name.to_uppercase()));
    quote!(Flags::empty() #(.union(Flags::#names))*)
}

pub(super) fn option(value: Option<impl quote::ToTokens>) -> TokenStream {
    value.map_or(quote!(None), |value| quote!(Some(#value)))
}
