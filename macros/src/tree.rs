//! What both macros read: leading arguments, and operations written as calls.

use heck::ToUpperCamelCase;
use proc_macro2::{Ident, TokenStream};
use quote::quote;
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::{Error, Expr, ExprCall, PathSegment, Result, Token};

pub fn arguments<const N: usize>(input: TokenStream) -> Result<[Expr; N]> {
    let arguments: Vec<_> =
        Punctuated::<Expr, Token![,]>::parse_terminated.parse2(input.clone())?.into_iter().collect();
    arguments.try_into().map_err(|_| Error::new_spanned(input, format!("expected {N} arguments")))
}

pub fn callee(call: &ExprCall) -> Result<&PathSegment> {
    let path = if let Expr::Path(path) = &*call.func { path.path.segments.last() } else { None };
    path.ok_or_else(|| Error::new_spanned(&call.func, "expected the name of an operation"))
}

/// The `Op` that `call` names.
pub fn op(call: &ExprCall) -> Result<TokenStream> {
    let name = &callee(call)?.ident;
    let variant = Ident::new(&name.to_string().to_upper_camel_case(), name.span());
    Ok(quote!(crate::ir::Op::#variant))
}
