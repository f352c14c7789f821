//! Formulas, as Rust.

use proc_macro2::TokenStream;
use quote::quote;

use super::tokens::{camel, camel_word, snake};
use crate::machine::model::{Expression, Field, FieldKind, LiteralKind, Machine, Notation, Opcode, Stated};
use crate::machine::vocabulary::WORD_LISTS;

/// A `Formula`.
pub(super) fn with_text(machine: &Machine, opcode: &Opcode, (formula, text): &Stated) -> TokenStream {
    let code = code(machine, &opcode.fields, formula);
    quote!(Formula { text: #text, evaluate: |form, platform| #code })
}

fn word(list: usize, index: usize) -> TokenStream {
    let [list, word] = [WORD_LISTS[list].name, WORD_LISTS[list].words[index].0].map(camel_word);
    quote!(#list::#word)
}

/// Numbers are `i64` and enums their index. The operations of `formula` cannot overflow.
pub(crate) fn code(machine: &Machine, fields: &[Field], formula: &Expression) -> TokenStream {
    let code = |formula| code(machine, fields, formula);
    let read = |field: &usize| {
        let Field { offset, kind, .. } = &fields[*field];
        let (bytes, is_signed) = (kind.bytes(), matches!(kind, FieldKind::Number { notation: Notation::Signed, .. }));
        quote!(form.fields.read(#offset, #bytes, #is_signed))
    };
    match formula {
        Expression::Number(number) => quote!(i64::from(#number)),
        Expression::Code(code) => code.clone(),
        Expression::Boolean(truth) => quote!(#truth),
        Expression::Word(list, index) => word(*list, *index),
        Expression::WordOf(field, map) => {
            let (map, number) = (&machine.word_maps[*map], read(field));
            let words = machine.enums[map.enumeration].variants.iter().enumerate().map(|(at, variant)| {
                let name = &variant.name.text;
                map.word(at).map(|index| word(map.list, index)).map_or(quote!(Err(#name)), |word| quote!(Ok(#word)))
            });
            let list = camel_word(WORD_LISTS[map.list].name);
            quote!(((&[#(#words),*] as &[Result<#list, &'static str>])[#number as usize]?))
        }
        Expression::Variant(variant) => quote!((#variant as i64)),
        Expression::Lanes => quote!(i64::from(form.lanes)),
        Expression::Field(index) => {
            let value = read(index);
            if matches!(fields[*index].kind, FieldKind::Flag(_)) { quote!((#value != 0)) } else { value }
        }
        Expression::Feature(index) => {
            let feature = camel(&machine.features[*index].name);
            quote!(platform.has(Feature::#feature))
        }
        Expression::Parameter(index) => {
            let parameter = snake(&machine.parameters[*index].name);
            quote!(i64::from(platform.#parameter()))
        }
        Expression::Attribute(field, attribute) => {
            let FieldKind::Enum(index) = fields[*field].kind else { unreachable!("only enums have attributes") };
            let (ty, (attribute, kind)) =
                (camel(&machine.enums[index].name), &machine.enums[index].attributes[*attribute]);
            let (attribute, number) = (snake(attribute), read(field));
            let value = quote!(crate::tables::#ty::ALL[#number as usize].#attribute());
            if *kind == LiteralKind::Boolean { value } else { quote!(i64::from(#value)) }
        }
        Expression::Present(index) => quote!(form.operands.is_present(#index)),
        Expression::ElementBytes(index) => quote!(i64::from(form.operands.element_bytes(#index))),
        Expression::IsFloat(index) => quote!(form.operands.is_float(#index)),
        Expression::PowerOfTwo(inner) => {
            let inner = code(inner);
            quote!(power_of_two(#inner))
        }
        Expression::Not(inner) => {
            let inner = code(inner);
            quote!((!#inner))
        }
        Expression::Conditional(parts) => {
            let [condition, then, otherwise] = parts.each_ref().map(code);
            quote!((if #condition { #then } else { #otherwise }))
        }
        Expression::Binary(operator, sides) => {
            let [a, b] = sides.each_ref().map(code);
            match operator.as_str() {
                "implies" => quote!((!#a || #b)),
                "or" => quote!((#a || #b)),
                "and" => quote!((#a && #b)),
                "+" => quote!(#a.saturating_add(#b)),
                "-" => quote!(#a.saturating_sub(#b)),
                "*" => quote!(#a.saturating_mul(#b)),
                "/" => quote!(#a.checked_div(#b).unwrap_or(0)),
                "%" => quote!(#a.checked_rem(#b).unwrap_or(0)),
                "min" => quote!(#a.min(#b)),
                "max" => quote!(#a.max(#b)),
                "round_up" => quote!(round_up(#a, #b)),
                comparison => {
                    let comparison: TokenStream = comparison.parse().expect("a comparison is a Rust operator");
                    quote!((#a #comparison #b))
                }
            }
        }
    }
}
