//! Names and literals, as Rust.

use heck::ToUpperCamelCase;
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote};

use crate::machine::model::{Literal, LiteralKind};
use crate::machine::vocabulary::Term;
use crate::source::Name;

/// The Rust name of a type or a variant.
pub(crate) fn camel(name: &Name) -> Ident {
    camel_word(&name.text)
}

pub(crate) fn camel_word(word: &str) -> Ident {
    Ident::new(&word.to_upper_camel_case(), Span::call_site())
}

pub(crate) fn optional(value: Option<impl ToTokens>) -> TokenStream {
    value.map_or(quote!(None), |value| quote!(Some(#value)))
}

/// An enum of words, which show as they are written.
pub(super) fn terms(name: &str, terms: impl Iterator<Item = Term>) -> TokenStream {
    let name = camel_word(name);
    let variants = terms.map(|(word, docs)| {
        let ident = camel_word(word);
        quote!(#[doc = #docs] #[strum(serialize = #word)] #ident)
    });
    quote! {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::IntoStaticStr, strum::VariantArray)]
        pub enum #name { #(#variants),* }
    }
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
