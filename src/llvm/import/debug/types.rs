//! The types of the source.

use gimli::*;
use inkwell::llvm_sys::debuginfo::{LLVMDIFlagBitField, LLVMDIFlagFwdDecl, LLVMDIFlagVector};
use rustc_hash::FxHashMap;

use crate::debug::{Entry, LOCAL_CLASS};
use crate::llvm::api::{Field, Meta};
use crate::llvm::names::space;

/// A type has its number before its entry is made, since types can be recursive.
#[derive(Default)]
pub(super) struct Types {
    numbers: FxHashMap<Meta, usize>,
    nodes: Vec<Meta>,
}

fn is_derived(tag: DwTag) -> bool {
    let qualifiers = [DW_TAG_const_type, DW_TAG_volatile_type, DW_TAG_restrict_type, DW_TAG_atomic_type];
    tag == DW_TAG_typedef || qualifiers.contains(&tag)
}

/// The size of a type, which may be another's name.
pub(super) fn bytes_of(ty: Meta) -> u64 {
    let named = std::iter::successors(Some(ty), |it| it.field(Field::BASE).filter(|_| is_derived(it.tag())));
    named.take(u8::MAX.into()).last().map_or(0, |it| it.layout().0.div_ceil(8))
}

impl Types {
    pub fn number(&mut self, ty: Option<Meta>) -> Option<usize> {
        let number = self.numbers.entry(ty?).or_insert_with_key(|&ty| {
            self.nodes.push(ty);
            self.nodes.len() - 1
        });
        Some(*number)
    }

    pub fn into_entries(mut self) -> Vec<Entry> {
        let mut entries = Vec::new();
        while let Some(&node) = self.nodes.get(entries.len()) {
            entries.push(self.entry(node));
        }
        entries
    }

    fn entry(&mut self, node: Meta) -> Entry {
        let (tag, (bits, offset, flags)) = (node.tag(), node.layout());
        let mut entry = blank(tag, node.string_field(Field::NAME));
        if tag != DW_TAG_subroutine_type {
            entry.ty = self.number(node.field(Field::BASE));
        }
        let marks = [(LLVMDIFlagVector, DW_AT_GNU_vector), (LLVMDIFlagFwdDecl, DW_AT_declaration)];
        entry.flags.extend(marks.into_iter().filter(|it| flags & it.0 != 0).map(|it| it.1));
        let mut add = |name, number: u64| entry.numbers.push((name, number.into()));
        if flags & LLVMDIFlagBitField != 0 {
            add(DW_AT_data_bit_offset, offset);
            add(DW_AT_bit_size, bits);
        } else if is_member(tag) {
            add(DW_AT_data_member_location, offset / 8);
        } else if bits > 0 {
            add(DW_AT_byte_size, bits.div_ceil(8));
        }
        if tag == DW_TAG_base_type {
            let name = node.printed_field("encoding");
            let encoding = (1..=u8::MAX).find(|&it| DwAte(it).static_string() == name.as_deref().or(Some("")));
            add(DW_AT_encoding, encoding.unwrap_or(DW_ATE_unsigned.0).into());
        } else if tag == DW_TAG_pointer_type
            && node.printed_field("dwarfAddressSpace") == Some(space::LOCAL.to_string())
        {
            add(DW_AT_address_class, LOCAL_CLASS);
        }
        let records = [DW_TAG_structure_type, DW_TAG_union_type, DW_TAG_class_type];
        if records.contains(&tag) || tag == DW_TAG_array_type || tag == DW_TAG_enumeration_type {
            let elements = node.field(Field::ELEMENTS).map(Meta::items).unwrap_or_default();
            entry.children = elements.into_iter().filter_map(|it| self.element(it)).collect();
        }
        entry
    }

    fn element(&mut self, node: Meta) -> Option<Entry> {
        let (tag, first) = (node.tag(), node.field(Field::FIRST));
        let (name, number) = match tag {
            _ if is_member(tag) => return Some(self.entry(node)),
            _ if tag == DW_TAG_enumerator => {
                let value = node.printed_field("value").and_then(|it| it.parse().ok());
                (node.string_field(Field::FIRST), Some(DW_AT_const_value).zip(value))
            }
            // The length of a flexible array is -1, and that of a variable one no constant.
            _ if tag == DW_TAG_subrange_type => {
                let count = first.and_then(Meta::int).filter(|&it| it != u64::MAX);
                (String::new(), Some(DW_AT_count).zip(count.map(i128::from)))
            }
            _ => return None,
        };
        Some(Entry { numbers: number.into_iter().collect(), ..blank(tag, name) })
    }
}

fn is_member(tag: DwTag) -> bool {
    tag == DW_TAG_member || tag == DW_TAG_inheritance
}

fn blank(tag: DwTag, name: String) -> Entry {
    Entry { tag, name, ty: None, numbers: Vec::new(), flags: Vec::new(), children: Vec::new() }
}
