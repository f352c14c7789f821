//! The generated constants. Encodings share most layouts and tables, and each is written once.

use std::collections::HashMap;

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

#[derive(Default)]
pub(super) struct Pool {
    names: HashMap<String, Ident>,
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
        let name = self.names.entry(rest.to_string()).or_insert_with(|| {
            let name = format_ident!("formula_{count}");
            self.code.extend(quote!(#[inline] pub(in crate::tables) fn #name #rest));
            name
        });
        name.clone()
    }
}
