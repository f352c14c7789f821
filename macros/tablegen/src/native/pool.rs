//! The generated constants. Encodings share most layouts and tables, and each is written once.

use std::collections::HashMap;

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

/// A term of at most so many characters is always inlined, so that the restrictions share what they compute.
const SHORT_TERM: usize = 1200;

#[derive(Default)]
pub(super) struct Pool {
    names: HashMap<String, Ident>,
    /// The length of each function that is always inlined, with those that it calls.
    inlined: HashMap<String, usize>,
    pub code: TokenStream,
    /// The functions of the layouts that instructions have.
    pub layouts: Vec<Ident>,
}

impl Pool {
    /// The name of a slice of these items.
    pub fn slice(&mut self, ty: TokenStream, items: &[TokenStream]) -> Ident {
        self.constant(quote!(&[#ty] = &[#(#items),*]))
    }

    /// The name of a constant: `typed` is its type, `=`, and its value.
    pub fn constant(&mut self, typed: TokenStream) -> Ident {
        let count = self.names.len();
        let name = self.names.entry(typed.to_string()).or_insert_with(|| {
            let name = format_ident!("LIST_{count}");
            self.code.extend(quote!(const #name: #typed;));
            name
        });
        name.clone()
    }

    pub fn layout_index(&mut self, function: Ident) -> usize {
        self.layouts.iter().position(|it| *it == function).unwrap_or_else(|| {
            self.layouts.push(function);
            self.layouts.len() - 1
        })
    }

    /// The name of a function with these parameters and this body.
    pub fn function(&mut self, rest: TokenStream) -> Ident {
        let count = self.names.len();
        let name = self.names.entry(rest.to_string()).or_insert_with_key(|text| {
            let name = format_ident!("formula_{count}");
            let callees =
                text.split(|it: char| !it.is_alphanumeric() && it != '_').filter_map(|it| self.inlined.get(it));
            let length = text.len() + callees.sum::<usize>();
            let mut hint = quote!(#[inline]);
            if length <= SHORT_TERM && !text.contains("Walker") {
                self.inlined.insert(name.to_string(), length);
                hint = quote!(#[cfg_attr(not(debug_assertions), inline(always))]);
            }
            self.code.extend(quote!(#hint pub(in crate::tables) fn #name #rest));
            name
        });
        name.clone()
    }
}
