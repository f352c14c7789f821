//! `bitfield`: what a decoded instruction holds, in any encoding.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use super::grammar::{Node, Rule, number};
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::machine::generate::{camel, snake};
use crate::machine::model::{Enumeration, Machine, find, position};
use crate::source::Name;

const OPERANDS: [&str; 4] = ["dst", "src0", "src1", "src2"];
/// A set of slots is the bits of a `u128`.
const MOST_SLOTS: usize = 128;
const PLAIN_TYPES: [(&str, &str, u32); 5] =
    [("flag", "bool", 1), ("small", "u8", 8), ("number", "u32", 32), ("signed", "i32", 32), ("wide", "u64", 64)];

pub(super) struct Field<'m> {
    pub name: Name,
    docs: String,
    of_operands: bool,
    /// A name of `PLAIN_TYPES`, or of the enum.
    pub ty: String,
    pub values: Option<&'m Enumeration>,
}

impl Field<'_> {
    pub fn most_bits(&self) -> u32 {
        PLAIN_TYPES.iter().find(|(name, ..)| *name == self.ty).map_or(8, |&(_, _, bits)| bits)
    }

    /// The number that stands for a value's name, or a number itself.
    pub fn value(&self, node: &Node) -> Result<i64, Diagnostic> {
        match (self.values, node.rule()) {
            (Some(values), _) => Ok(find(&values.variants, &node.name())? as i64),
            (None, Rule::number) if u64::from(number(node)).unbounded_shr(self.most_bits()) == 0 => {
                Ok(number(node).into())
            }
            (None, _) => Err(node.error(format!("type mismatch: `{}` is a {}", self.name.text, self.ty))),
        }
    }

    fn rust_type(&self) -> TokenStream {
        let plain = || PLAIN_TYPES.iter().find(|(name, ..)| *name == self.ty).map_or("", |(_, rust, _)| rust);
        let name = self.values.map_or_else(|| format_ident!("{}", plain()), |values| camel(&values.name));
        quote!(#name)
    }

    /// From the `i64` that is called `value`.
    fn conversion(&self, value: TokenStream) -> TokenStream {
        let ty = self.rust_type();
        match self.values {
            Some(_) => quote!(#ty::ALL[#value as usize]),
            None if self.ty == "flag" => quote!(#value != 0),
            None => quote!(#value as #ty),
        }
    }
}

/// A field of the instruction, or of one of its operands.
pub(super) struct Slot {
    pub path: String,
    pub operand: Option<usize>,
    field: usize,
}

#[derive(Default)]
pub(super) struct Fields<'m> {
    fields: Vec<Field<'m>>,
    slots: Vec<Slot>,
}

impl<'m> Fields<'m> {
    pub fn check(nodes: &[Node], machine: &'m Machine, diagnostics: &mut Diagnostics) -> Self {
        let mut fields = Self::default();
        for node in nodes.iter().filter(|node| node.rule() == Rule::bitfield) {
            diagnostics.take(fields.declare(node, machine));
        }
        fields
    }

    fn declare(&mut self, node: &Node, machine: &'m Machine) -> Result<(), Diagnostic> {
        let (path, ty) = (node.child(0).name(), node.child(1).name());
        let own = path.text.strip_prefix("operand.");
        let (name, of_operands) = (Name { text: own.unwrap_or(&path.text).into(), span: path.span }, own.is_some());
        if name.text.contains('.') || ["opcode", "operands", "mnemonic"].contains(&&*name.text) {
            return Err(Diagnostic::new(name.span, format!("`{}` cannot be a name", name.text)));
        }
        if let Some(first) = self.fields.iter().find(|it| (&it.name.text, it.of_operands) == (&name.text, of_operands))
        {
            return Err(Diagnostic::duplicate("the field", &name, first.name.span));
        }
        let plain = PLAIN_TYPES.map(|(name, ..)| name);
        let values = position(&machine.enums, &ty.text).filter(|_| !plain.contains(&&*ty.text));
        if values.is_none() && !plain.contains(&&*ty.text) {
            let enums = machine.enums.iter().map(|it| it.name.text.as_str());
            return Err(Diagnostic::unknown("type", &ty, enums.chain(plain)));
        }
        let field = self.fields.len();
        let of = |(at, operand)| Slot { path: format!("{operand}.{}", name.text), operand: Some(at), field };
        match of_operands {
            true => self.slots.extend(OPERANDS.iter().enumerate().map(of)),
            false => self.slots.push(Slot { path: name.text.clone(), operand: None, field }),
        }
        let (docs, values) = (node.item.docs.clone(), values.map(|at| &machine.enums[at]));
        self.fields.push(Field { name: name.starting_with_letter()?, docs, of_operands, ty: ty.text, values });
        if self.slots.len() > MOST_SLOTS {
            return Err(node.child(0).error(format!("there can be at most {MOST_SLOTS} fields, with each operand's")));
        }
        Ok(())
    }

    pub fn find(&self, path: &Name) -> Result<(u8, &Field<'m>), Diagnostic> {
        let at = self.slots.iter().position(|slot| slot.path == path.text);
        let at = at.ok_or_else(|| Diagnostic::unknown("field", path, self.slots.iter().map(|it| it.path.as_str())))?;
        Ok((at as u8, &self.fields[self.slots[at].field]))
    }

    pub fn find_operand(name: &Name) -> Result<usize, Diagnostic> {
        OPERANDS.iter().position(|it| *it == name.text).ok_or_else(|| Diagnostic::unknown("operand", name, OPERANDS))
    }

    /// A row for each field: its name, its type and its description.
    pub fn reference(&self) -> String {
        let row = |field: &Field| {
            let names =
                |values: &Enumeration| values.variants.iter().map(|it| it.name.text.clone()).collect::<Vec<_>>();
            let ty = field.values.map_or(field.ty.clone(), |values| names(values).join(", "));
            let owner = if field.of_operands { "operand." } else { "" };
            format!("| `{owner}{}` | {ty} | {} |\n", field.name.text, field.docs.replace('\n', " "))
        };
        self.fields.iter().map(row).collect()
    }

    /// The structs `Instruction` and `Operand`, and access to their members by slot.
    pub fn generate(&self) -> TokenStream {
        let members = |of_operands| {
            let member = |field: &Field| {
                let (name, ty, docs, zero) =
                    (snake(&field.name), field.rust_type(), &field.docs, field.conversion(quote!(0)));
                (quote!(#[doc = #docs] pub #name: #ty), quote!(#name: #zero))
            };
            self.fields
                .iter()
                .filter(|field| field.of_operands == of_operands)
                .map(member)
                .unzip::<_, _, Vec<_>, Vec<_>>()
        };
        let ((own, own_zeros), (shared, shared_zeros)) = (members(false), members(true));
        let (mut reads, mut writes, mut infos, mut tests) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for (slot, index) in self.slots.iter().zip(0u8..) {
            let (field, path) = (&self.fields[slot.field], &slot.path);
            let (name, value) = (snake(&field.name), field.conversion(quote!(value)));
            let member = slot.operand.map_or(quote!(self.#name), |at| quote!(self.operands[#at].#name));
            reads.push(quote!(#index => #member as i64));
            tests.push(quote!(u128::from(among >> #index & 1 == 1 && #member as i64 != 0) << #index));
            writes.push(quote!(#index => #member = #value));
            let (ty, is_flag, is_signed) = (field.rust_type(), field.ty == "flag", field.ty == "signed");
            let spellings = field.values.map_or(quote!(&[]), |_| quote!(#ty::SPELLINGS));
            infos.push(
                quote!(SlotInfo { path: #path, is_flag: #is_flag, is_signed: #is_signed, spellings: #spellings }),
            );
        }
        let count = OPERANDS.len();
        let own_names = self.fields.iter().filter(|field| !field.of_operands).map(|field| snake(&field.name));
        let copies = own_names.map(|name| quote!(#name: self.#name));
        let own_writes = self.slots.iter().zip(&writes).filter(|it| it.0.operand.is_none()).map(|it| it.1);
        quote! {
            /// An instruction of machine code. A field that its layout lacks is zero, or its enum's first value.
            #[derive(Clone, Debug, PartialEq)]
            pub struct Instruction<Operands = [Operand; #count]> {
                pub opcode: NativeOpcode,
                /// The destination, and then the sources.
                pub operands: Operands,
                #(#own),*
            }

            #[derive(Clone, Copy, Debug, PartialEq)]
            pub struct Operand { #(#shared),* }

            pub(crate) const SLOTS: &[SlotInfo] = &[#(#infos),*];

            impl<Operands> Instruction<Operands> {
                #[inline]
                pub(crate) fn with<Others>(&self, operands: Others) -> Instruction<Others> {
                    Instruction { opcode: self.opcode, operands, #(#copies),* }
                }
            }

            impl Instruction<()> {
                /// The slots of operands are ignored.
                pub(crate) fn set(&mut self, slot: u8, value: i64) {
                    match slot { #(#own_writes,)* _ => {} }
                }
            }

            impl Instruction {
                #[inline]
                pub fn blank(opcode: NativeOpcode) -> Self {
                    Self { opcode, operands: [Operand { #(#shared_zeros),* }; #count], #(#own_zeros),* }
                }

                pub(crate) fn get(&self, slot: u8) -> i64 {
                    match slot { #(#reads,)* _ => 0 }
                }

                #[inline]
                pub(crate) fn get_at<const SLOT: u8>(&self) -> i64 {
                    match SLOT { #(#reads,)* _ => 0 }
                }

                #[inline]
                pub(crate) fn set_at<const SLOT: u8>(&mut self, value: i64) {
                    match SLOT { #(#writes,)* _ => {} }
                }

                /// A bit for each of some slots whose value is not zero.
                #[cfg_attr(not(debug_assertions), inline(always))]
                pub(crate) fn given(&self, among: u128) -> u128 {
                    0 #(| #tests)*
                }

                pub(crate) fn set(&mut self, slot: u8, value: i64) {
                    match slot { #(#writes,)* _ => {} }
                }
            }
        }
    }
}
