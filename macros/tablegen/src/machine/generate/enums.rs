//! A Rust enum for each `enum`.

use proc_macro2::TokenStream;
use quote::quote;

use super::tokens::{camel, literal, literal_type, snake};
use crate::machine::model::Enumeration;

pub(super) fn generate(enumeration: &Enumeration) -> TokenStream {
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
