//! The expansion of `pattern!`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Expr, Result};

use crate::tree::{arguments, op};

pub fn expand(input: TokenStream) -> Result<TokenStream> {
    let [function, value, tree] = arguments(input)?;
    let mut names = Vec::new();
    let tests = tests(&tree, &quote!(#value), &mut names)?;
    let bound = if let [only] = &names[..] { quote!(#only) } else { quote!((#(#names),*)) };
    Ok(quote!('pattern: {
        let function: &crate::ir::Function = #function;
        #tests
        Some(#bound)
    }))
}

fn tests(tree: &Expr, value: &TokenStream, names: &mut Vec<TokenStream>) -> Result<TokenStream> {
    let constant = |name: &TokenStream| {
        quote! {
            let Some(bits) = function.constant_bits(#value) else { break 'pattern None };
            let #name = function[#value].ty.scalar.signed(bits);
        }
    };
    Ok(match tree {
        Expr::Infer(_) => quote!(),
        Expr::Call(call) => {
            let op = op(call)?;
            let mut code = quote!(if function[#value].op != #op { break 'pattern None; });
            for (index, operand) in call.args.iter().enumerate() {
                code.extend(tests(operand, &quote!(function.operand(#value, #index)), names)?);
            }
            code
        }
        Expr::Lit(number) => {
            let read = constant(&quote!(number));
            quote!(#read if number != #number { break 'pattern None; })
        }
        Expr::Block(block) => {
            names.push(block.block.stmts.iter().map(|name| quote!(#name)).collect());
            constant(&names[names.len() - 1])
        }
        name => {
            names.push(quote!(#name));
            quote!(let #name = #value;)
        }
    })
}
