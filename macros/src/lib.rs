//! Procedural macros with which xegen's hand-written code matches on and builds the operations of its definitions.
//!
//! They expand to generated names, so a misspelt operation is an ordinary compile error at its place.

mod build;
mod pattern;
mod tree;

use proc_macro::TokenStream;

/// `build!(builder, add(x, shl(y, 2)))` makes IR nodes, operands first, and gives the last one's value.
///
/// An operand is a value, a nested operation, an integer, or `{ bits }`. A constant takes the type of the first operand
/// that is not one, and so does the result unless it is given: `zext::<I64>(x)`, or `zext::<ty>(x)` for a variable.
#[proc_macro]
pub fn build(input: TokenStream) -> TokenStream {
    build::expand(input.into()).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// `pattern!(function, value, add(base, { offset }))` gives `Some((base, offset))` if the value has that form.
///
/// A name binds a value, `{ name }` binds a constant's signed number, an integer must be equal, and `_` is anything.
#[proc_macro]
pub fn pattern(input: TokenStream) -> TokenStream {
    pattern::expand(input.into()).unwrap_or_else(syn::Error::into_compile_error).into()
}
