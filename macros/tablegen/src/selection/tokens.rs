//! How generated code spells operations, types and flags.

use heck::ToUpperCamelCase;
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

use super::signature::{Kind, Signature};
use super::types::{SCALARS, Scalars};

pub(super) fn variant(signature: &Signature) -> Ident {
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

pub(super) fn scalar(scalar: Scalars) -> TokenStream {
    let name = format_ident!("{}", SCALARS[scalar.trailing_zeros() as usize].0.to_upper_camel_case());
    quote!(Scalar::#name)
}

pub(super) fn flags(names: &[String]) -> TokenStream {
    let names = names.iter().map(|name| format_ident!("{}", name.to_uppercase()));
    quote!(Flags::empty() #(.union(Flags::#names))*)
}
