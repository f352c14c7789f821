//! Turns the checked machine into Rust. `src/tables` holds the types that the code fills in.

mod builders;
mod opcodes;
mod platforms;

use heck::ToUpperCamelCase;
use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;

use super::model::{Enumeration, Literal, LiteralKind, Machine};
use crate::source::Name;

pub(crate) fn generate(machine: &Machine) -> TokenStream {
    let enums = machine.enums.iter().map(enumeration);
    let parts = [platforms::generate(machine), opcodes::generate(machine), builders::generate(machine)];
    quote!(#(#enums)* #(#parts)*)
}

/// The Rust name of a type or a variant.
pub(crate) fn camel(name: &Name) -> Ident {
    Ident::new(&name.text.to_upper_camel_case(), Span::call_site())
}

/// The Rust name of a function or a field.
pub(crate) fn snake(name: &Name) -> Ident {
    syn::parse_str(&name.text).unwrap_or_else(|_| Ident::new_raw(&name.text, Span::call_site()))
}

fn literal(value: &Literal) -> TokenStream {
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

fn literal_type(kind: LiteralKind) -> TokenStream {
    match kind {
        LiteralKind::Number => quote!(u32),
        LiteralKind::Boolean => quote!(bool),
        LiteralKind::Text => quote!(&'static str),
        LiteralKind::List => quote!(&'static [u32]),
        LiteralKind::Table => quote!(&'static [&'static [u32]]),
    }
}

fn enumeration(enumeration: &Enumeration) -> TokenStream {
    let (name, docs, variants) = (camel(&enumeration.name), &enumeration.docs, &enumeration.variants);
    let idents: Vec<_> = variants.iter().map(|variant| camel(&variant.name)).collect();
    let words = variants.iter().map(|variant| &variant.name.text);
    let variant_docs = variants.iter().map(|variant| &variant.docs);
    let spellings = variants.iter().map(|variant| &variant.spellings).map(|texts| quote!(&[#(#texts),*]));
    let attributes = enumeration.attributes.iter().enumerate().map(|(index, (attribute, kind))| {
        let (attribute, ty) = (snake(attribute), literal_type(*kind));
        let values = variants.iter().map(|variant| literal(&variant.values[index]));
        quote! {
            #[inline]
            pub const fn #attribute(self) -> #ty {
                match self { #(Self::#idents => #values),* }
            }
        }
    });
    quote! {
        #[doc = #docs]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, strum::Display, strum::EnumString)]
        #[repr(u8)]
        pub enum #name { #(#[doc = #variant_docs] #[strum(serialize = #words)] #idents),* }

        impl #name {
            pub const ALL: &'static [Self] = &[#(Self::#idents),*];
            /// How each value is written in vISA. The first spelling is the one printed.
            pub const SPELLINGS: &'static [&'static [&'static str]] = &[#(#spellings),*];
            #(#attributes)*
        }
    }
}
