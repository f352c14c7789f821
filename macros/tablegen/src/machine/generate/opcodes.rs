//! `Opcode`, and the table that the printer, the parser and the verifier follow.

use heck::ToUpperCamelCase;
use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use super::formula;
use super::tokens::{camel, optional};
use crate::machine::model::{Field, FieldKind, Machine, Opcode, Piece};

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
    let formula = |stated| formula::with_text(machine, opcode, stated);
    let operands = opcode.operands.iter().map(|operand| {
        let (name, is_output, kinds) = (&operand.name.text, operand.is_output, set("OperandKind", &operand.kinds));
        let size = optional(operand.size.as_ref().map(formula));
        let (optional, variadic) = (operand.optional, operand.variadic);
        quote!(OperandInfo {
            name: #name, is_output: #is_output, kinds: #kinds, optional: #optional, variadic: #variadic, size: #size
        })
    });
    let fields = opcode.fields.iter().map(|field| field_info(machine, field));
    let type_maps = opcode.type_maps.iter().map(|map| {
        let (types, needs, emulated) = (&map.types, features(machine, &map.needs), map.emulated);
        quote!(TypeMap { types: &[#(#types),*], needs: #needs, emulated: #emulated })
    });
    let requirements = opcode.requirements.iter().map(formula);
    let adaptations = opcode.adaptations.iter().map(|(field, value, condition)| {
        let condition = formula(condition);
        quote!((#field, #value, #condition))
    });
    let (needs, syntax) = (features(machine, &opcode.needs), pieces(&opcode.syntax));
    let (allows, properties) = (set("Allow", &opcode.allows), set("Property", &opcode.properties));
    let default = |field: &Field| u128::from(field.default) << (8 * field.offset);
    let defaults = opcode.fields.iter().map(default).sum::<u128>().to_le_bytes();
    quote!(OpcodeInfo {
        defaults: Fields([#(#defaults),*]),
        name: #name, docs: #docs, is_message: #is_message, operands: &[#(#operands),*], fields: &[#(#fields),*],
        needs: #needs, allows: #allows, properties: #properties, commutes: &[#(#commutes),*], lanes: &[#(#lanes),*],
        type_maps: &[#(#type_maps),*], requirements: &[#(#requirements),*], text: #text, syntax: #syntax,
        adaptations: &[#(#adaptations),*]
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
