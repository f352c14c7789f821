//! A struct for each opcode, which both builds an instruction and views one, and a function for the simple ones.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use super::tokens::{camel, snake};
use crate::machine::model::{Field, FieldKind, Machine, Notation, Opcode};

/// Past this many, fields are only given by name.
const MOST_POSITIONAL_FIELDS: usize = 2;

pub(super) fn generate(machine: &Machine) -> TokenStream {
    let idents: Vec<_> = machine.opcodes.iter().map(|opcode| camel(&opcode.name)).collect();
    let structs = machine.opcodes.iter().map(|opcode| structure(machine, opcode));
    let simple = machine.opcodes.iter().filter(|opcode| opcode.fields.len() <= MOST_POSITIONAL_FIELDS);
    let functions = simple.map(|opcode| function(machine, opcode));
    quote! {
        /// The operands and fields of each opcode, by name.
        pub mod op {
            use super::*;
            #(#structs)*
        }

        /// `name(exec, fields..., operands...)` for each opcode with few fields.
        pub mod build {
            use super::*;
            #(#functions)*
        }

        /// An instruction's operands and fields, by name.
        pub enum View { #(#idents(op::#idents)),* }

        impl Instruction {
            pub fn view(&self) -> View {
                match self.opcode { #(Opcode::#idents => View::#idents(op::#idents::of(self))),* }
            }
        }
    }
}

fn field_type(machine: &Machine, field: &Field) -> TokenStream {
    match field.kind {
        FieldKind::Enum(index) => {
            let ty = camel(&machine.enums[index].name);
            quote!(crate::tables::#ty)
        }
        FieldKind::Flag(_) => quote!(bool),
        FieldKind::Number { bytes, notation } => {
            let ty = format_ident!("{}{}", if notation == Notation::Signed { "i" } else { "u" }, bytes * 8);
            quote!(#ty)
        }
    }
}

/// The typed value of a field, from its number.
fn decode(machine: &Machine, field: &Field, number: TokenStream) -> TokenStream {
    let ty = field_type(machine, field);
    match field.kind {
        FieldKind::Enum(_) => quote!(#ty::ALL[#number as usize]),
        FieldKind::Flag(_) => quote!(#number != 0),
        FieldKind::Number { .. } => quote!(#number as #ty),
    }
}

fn members(machine: &Machine, opcode: &Opcode) -> (Vec<proc_macro2::Ident>, Vec<TokenStream>) {
    let fields = opcode.fields.iter().map(|field| (snake(&field.name), field_type(machine, field)));
    let operands = (opcode.operands.iter())
        .map(|operand| (snake(&operand.name), if operand.variadic { quote!(Vec<Operand>) } else { quote!(Operand) }));
    fields.chain(operands).unzip()
}

fn structure(machine: &Machine, opcode: &Opcode) -> TokenStream {
    let (ident, docs) = (camel(&opcode.name), &opcode.docs);
    let (names, types) = members(machine, opcode);
    let (fields, operands) = (&opcode.fields, &opcode.operands);
    let field_names = &names[..fields.len()];
    let field_indices = 0..fields.len();

    let defaults = fields.iter().map(|field @ Field { default, .. }| decode(machine, field, quote!(#default)));
    let defaults = defaults.chain(operands.iter().map(|_| quote!(Default::default())));
    let reads =
        fields.iter().enumerate().map(|(index, field)| decode(machine, field, quote!(instruction.field(#index))));
    let reads = reads.chain(operands.iter().enumerate().map(|(index, operand)| match operand.variadic {
        true => quote!(instruction.operands.iter().skip(#index).copied().collect()),
        false => quote!(instruction.operand(#index)),
    }));
    let fixed = operands.iter().filter(|operand| !operand.variadic).map(|operand| snake(&operand.name));
    let variadic = operands.iter().filter(|operand| operand.variadic).map(|operand| snake(&operand.name));
    quote! {
        #[doc = #docs]
        #[derive(Clone)]
        pub struct #ident { #(pub #names: #types),* }

        impl Default for #ident {
            #[inline]
            fn default() -> Self {
                Self { #(#names: #defaults),* }
            }
        }

        impl #ident {
            #[inline]
            pub fn build(self, exec: Exec) -> Instruction {
                let mut instruction = Instruction::new(Opcode::#ident, exec, &[#(self.#fixed),*]);
                #(instruction.operands.extend(self.#variadic);)*
                #(instruction.set_field(#field_indices, self.#field_names as i64);)*
                instruction
            }

            #[inline]
            pub fn of(instruction: &Instruction) -> Self {
                Self { #(#names: #reads),* }
            }
        }
    }
}

fn function(machine: &Machine, opcode: &Opcode) -> TokenStream {
    let (function, ident, docs) = (snake(&opcode.name), camel(&opcode.name), &opcode.docs);
    let (names, types) = members(machine, opcode);
    quote! {
        #[doc = #docs]
        #[inline]
        pub fn #function(exec: Exec, #(#names: #types),*) -> Instruction {
            op::#ident { #(#names),* }.build(exec)
        }
    }
}
