//! `Opcode`, and the table that the printer, the parser and the verifier follow.

use heck::ToUpperCamelCase;
use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use super::tokens::{camel, snake};
use crate::machine::model::{Expression, Field, FieldKind, Machine, Notation, Opcode, Piece};

pub(super) fn generate(machine: &Machine) -> TokenStream {
    let idents: Vec<_> = machine.opcodes.iter().map(|opcode| camel(&opcode.name)).collect();
    let docs = machine.opcodes.iter().map(|opcode| &opcode.docs);
    let infos = machine.opcodes.iter().map(|opcode| info(machine, opcode));
    let count = idents.len();
    quote! {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, strum::VariantArray)]
        pub enum Opcode { #(#[doc = #docs] #idents),* }

        pub static OPCODES: [OpcodeInfo; #count] = [#(#infos),*];
    }
}

fn features(machine: &Machine, features: &[usize]) -> TokenStream {
    let features = features.iter().map(|feature| camel(&machine.features[*feature].name));
    quote!(&[#(Feature::#features),*])
}

fn set(ty: &str, words: &[String]) -> TokenStream {
    let ty = format_ident!("{ty}");
    let members = words.iter().map(|word| format_ident!("{}", word.to_upper_camel_case()));
    quote!(0 #(| 1 << #ty::#members as u16)*)
}

fn info(machine: &Machine, opcode: &Opcode) -> TokenStream {
    let Opcode { docs, is_message, commutes, lanes, text, .. } = opcode;
    let name = &opcode.name.text;
    let formula = |formula: &Expression, source: &str| {
        let code = expression(machine, opcode, formula);
        quote!(Formula { text: #source, evaluate: |form, platform| #code })
    };
    let operands = opcode.operands.iter().map(|operand| {
        let (name, is_output, kinds) = (&operand.name.text, operand.is_output, set("OperandKind", &operand.kinds));
        let (optional, variadic) = (operand.optional, operand.variadic);
        let size = operand.size.as_ref().map(|(size, source)| formula(size, source));
        let size = size.map_or(quote!(None), |size| quote!(Some(#size)));
        quote!(OperandInfo {
            name: #name, is_output: #is_output, kinds: #kinds, optional: #optional, variadic: #variadic, size: #size
        })
    });
    let fields = opcode.fields.iter().map(|field| field_info(machine, field));
    let type_maps = opcode.type_maps.iter().map(|map| {
        let (types, needs, emulated) = (&map.types, features(machine, &map.needs), map.emulated);
        quote!(TypeMap { types: &[#(#types),*], needs: #needs, emulated: #emulated })
    });
    let requirements = opcode.requirements.iter().map(|(condition, reason)| formula(condition, reason));
    let (needs, syntax) = (features(machine, &opcode.needs), pieces(&opcode.syntax));
    let (allows, properties) = (set("Allow", &opcode.allows), set("Property", &opcode.properties));
    let default = |field: &Field| u128::from(field.default) << (8 * field.offset);
    let defaults = opcode.fields.iter().map(default).sum::<u128>().to_le_bytes();
    quote!(OpcodeInfo {
        defaults: Fields([#(#defaults),*]),
        name: #name, docs: #docs, is_message: #is_message, operands: &[#(#operands),*], fields: &[#(#fields),*],
        needs: #needs, allows: #allows, properties: #properties, commutes: &[#(#commutes),*], lanes: &[#(#lanes),*],
        type_maps: &[#(#type_maps),*], requirements: &[#(#requirements),*], text: #text, syntax: #syntax
    })
}

fn field_info(machine: &Machine, field: &Field) -> TokenStream {
    let Field { default, choices, offset, .. } = field;
    let (name, bytes) = (&field.name.text, field.kind.bytes());
    let notation = match &field.kind {
        FieldKind::Enum(index) => {
            let ty = camel(&machine.enums[*index].name);
            quote!(Words(#ty::SPELLINGS))
        }
        FieldKind::Flag(text) => quote!(Flag(#text)),
        FieldKind::Number { notation, .. } => {
            let notation = format_ident!("{}", format!("{notation:?}"));
            quote!(#notation)
        }
    };
    quote!(FieldInfo {
        name: #name, offset: #offset, bytes: #bytes, default: #default, choices: &[#(#choices),*],
        notation: Notation::#notation
    })
}

fn pieces(syntax: &[Piece]) -> TokenStream {
    let pieces = syntax.iter().map(|piece| match piece {
        Piece::Text(text) => quote!(Text(#text)),
        Piece::Exec => quote!(Exec),
        Piece::Saturate => quote!(Saturate),
        Piece::Field(index) => quote!(Field(#index)),
        Piece::Operand(index) => quote!(Operand(#index)),
        Piece::Optional(group) => {
            let group = pieces(group);
            quote!(Optional(#group))
        }
    });
    quote!(&[#(Piece::#pieces),*])
}

/// Numbers are `i64` and enums their index. The operations of `formula` cannot overflow.
fn expression(machine: &Machine, opcode: &Opcode, formula: &Expression) -> TokenStream {
    let code = |formula| expression(machine, opcode, formula);
    let read = |field: &usize| {
        let Field { offset, kind, .. } = &opcode.fields[*field];
        let (bytes, is_signed) = (kind.bytes(), matches!(kind, FieldKind::Number { notation: Notation::Signed, .. }));
        quote!(form.fields.read(#offset, #bytes, #is_signed))
    };
    match formula {
        Expression::Number(number) => quote!(i64::from(#number)),
        Expression::Variant(variant) => quote!((#variant as i64)),
        Expression::Lanes => quote!(i64::from(form.lanes)),
        Expression::Field(index) => {
            let value = read(index);
            if matches!(opcode.fields[*index].kind, FieldKind::Flag(_)) { quote!((#value != 0)) } else { value }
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
            let FieldKind::Enum(index) = opcode.fields[*field].kind else { unreachable!("only enums have attributes") };
            let (ty, (attribute, kind)) =
                (camel(&machine.enums[index].name), &machine.enums[index].attributes[*attribute]);
            let (attribute, number) = (snake(attribute), read(field));
            let value = quote!(#ty::ALL[#number as usize].#attribute());
            if *kind == crate::machine::model::LiteralKind::Boolean { value } else { quote!(i64::from(#value)) }
        }
        Expression::Present(index) => quote!(form.operands.is_present(#index)),
        Expression::ElementBytes(index) => quote!(i64::from(form.operands.element_bytes(#index))),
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
