//! Names and literals, as Rust.

use heck::ToUpperCamelCase;
use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;

use crate::machine::model::{Literal, LiteralKind};
use crate::source::Name;

/// The Rust name of a type or a variant.
pub(crate) fn camel(name: &Name) -> Ident {
    Ident::new(&name.text.to_upper_camel_case(), Span::call_site())
}

/// The Rust name of a function or a field.
pub(crate) fn snake(name: &Name) -> Ident {
    syn::parse_str(&name.text).unwrap_or_else(|_| Ident::new_raw(&name.text, Span::call_site()))
}

pub(super) fn literal(value: &Literal) -> TokenStream {
    match value {
        Literal::Number(number) => quote!(#number),
        Literal::Boolean(boolean) => quote!(#boolean),
        Literal::Text(text) => quote!(#text),
        Literal::List(values) => {
            let values = values.iter().map(literal);
            quote!(&[#(#values),*])
        }
    }
}

pub(super) fn literal_type(kind: LiteralKind) -> TokenStream {
    match kind {
        LiteralKind::Number => quote!(u32),
        LiteralKind::Boolean => quote!(bool),
        LiteralKind::Text => quote!(&'static str),
        LiteralKind::List => quote!(&'static [u32]),
        LiteralKind::Table => quote!(&'static [&'static [u32]]),
    }
}
