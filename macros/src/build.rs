//! The expansion of `build!`.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Error, Expr, PathArguments, Result};

use crate::tree::{arguments, callee, op};

pub fn expand(input: TokenStream) -> Result<TokenStream> {
    let [builder, tree] = arguments(input)?;
    let value = value(&builder, &tree)?;
    Ok(quote!({
        use crate::ir::Build as _;
        #value
    }))
}

fn constant_bits(operand: &Expr) -> Option<TokenStream> {
    match operand {
        Expr::Lit(number) => Some(quote!(#number)),
        Expr::Block(block) => Some(block.block.stmts.iter().map(|statement| quote!(#statement)).collect()),
        _ => None,
    }
}

fn value(builder: &Expr, tree: &Expr) -> Result<TokenStream> {
    let Expr::Call(call) = tree else { return Ok(quote!(#tree)) };
    let names: Vec<_> = (0..call.args.len()).map(|index| format_ident!("operand_{index}")).collect();
    let (constants, values): (Vec<_>, Vec<_>) =
        names.iter().zip(&call.args).partition(|(_, it)| constant_bits(it).is_some());
    let like = values.first().map(|(name, _)| quote!(#builder.type_of(#name)));
    let ty = match &callee(call)?.arguments {
        PathArguments::AngleBracketed(given) => {
            let given = &given.args;
            let is_variable = quote!(#given).to_string().starts_with(char::is_lowercase);
            Some(if is_variable { quote!(#given) } else { quote!(crate::ir::Type::#given) })
        }
        _ => like.clone(),
    };
    let ty = ty.ok_or_else(|| Error::new_spanned(call, "give the type, as in `lane_id::<I16>()`"))?;
    let like = like.unwrap_or_else(|| ty.clone());

    let mut code = TokenStream::new();
    for (name, operand) in values {
        let operand = value(builder, operand)?;
        code.extend(quote!(let #name = #operand;));
    }
    for (name, operand) in constants {
        let bits = constant_bits(operand);
        code.extend(quote!(let #name = { let operand_type = #like; #builder.literal(operand_type, #bits) };));
    }
    let op = op(call)?;
    Ok(quote!({ #code let result_type = #ty; #builder.make(#op, result_type, &[#(#names),*]) }))
}
