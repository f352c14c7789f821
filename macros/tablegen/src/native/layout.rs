//! `layout` and `codes`: where an instruction's fields lie, and how it is written.

use std::collections::{BTreeMap, HashMap};

use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::bits::{Bits, FULL_BITS, Owners};
use super::family::Encoding;
use super::fields::{Field, Fields};
use super::grammar::{Node, Rule, number};
use super::pool::Pool;
use super::text;
use crate::diagnostic::Diagnostic;
use crate::source::Name;

#[derive(Clone)]
pub(super) struct Layout {
    /// It takes a `Walker` through the clauses.
    pub function: Ident,
    pub owners: Owners,
    /// A bit for each slot that it may set.
    slots: u128,
}

/// The layouts of one encoding.
pub(super) struct Layouts<'a, 'm> {
    pub encoding: &'a Encoding<'a>,
    pub fields: &'a Fields<'m>,
    pub pool: &'a mut Pool,
    /// The functions of those that give a number and take no operand.
    pub terms: BTreeMap<String, Ident>,
    /// One that is being checked has none yet.
    pub checked: HashMap<String, Option<Layout>>,
}

impl Layouts<'_, '_> {
    pub fn named(&mut self, name: &Name) -> Result<Layout, Diagnostic> {
        if let Some(known) = self.checked.get(&name.text) {
            return known.clone().ok_or_else(|| Diagnostic::new(name.span, "a layout cannot contain itself"));
        }
        let clauses = self.encoding.find(Rule::layout, name)?.child(2);
        self.checked.insert(name.text.clone(), None);
        let layout = self.clauses(&clauses)?;
        self.checked.insert(name.text.clone(), Some(layout.clone()));
        Ok(layout)
    }

    fn clauses(&mut self, node: &Node) -> Result<Layout, Diagnostic> {
        let (mut clauses, mut owners, mut slots) = (Vec::new(), Owners::default(), 0);
        for clause in node.children() {
            match clause.rule() {
                Rule::with => {
                    for name in clause.children() {
                        let Layout { function, owners: used, slots: set } = self.named(&name.name())?;
                        owners.claim(used)?;
                        slots |= set;
                        clauses.push(quote!(#function(walker)));
                    }
                }
                Rule::either => {
                    let cases = clause.children().map(|case| self.clauses(&case)).collect::<Result<Vec<_>, _>>()?;
                    let (mut used, set) = (Owners::default(), cases.iter().fold(0, |all, case| all | case.slots));
                    cases.iter().for_each(|case| used.allow(case.owners.clone()));
                    owners.claim(used)?;
                    slots |= set;
                    let cases = cases.iter().map(|Layout { function, slots, .. }| {
                        let lacks = set & !slots;
                        quote!(walker.case::<#lacks>(&mut choice, #function))
                    });
                    clauses.push(quote!({ let mut choice = walker.choose(); #(#cases)||* }));
                }
                Rule::fixed => {
                    let bits = Bits::check(&clause.child(0), FULL_BITS)?;
                    owners.claim(Owners::of(&bits))?;
                    let (mask, value) = (bits.mask(), bits.place(&clause.child(1))?);
                    clauses.push(quote!(walker.fixed(#mask, #value)));
                }
                Rule::text | Rule::option => {
                    let (pieces, is_option) =
                        (text::check(&clause.child(0), self.fields)?, clause.rule() == Rule::option);
                    clauses.push(quote!(walker.text(#pieces, #is_option)));
                }
                Rule::constant => {
                    let (slot, field) = self.fields.find(&clause.child(0).name())?;
                    let value = field.value(&clause.child(1))?;
                    slots |= 1 << slot;
                    clauses.push(quote!(walker.constant::<#slot>(#value)));
                }
                Rule::follows => {
                    let ((slot, _), name) = (self.fields.find(&clause.child(0).name())?, clause.child(1).name());
                    let unknown =
                        || Diagnostic::unknown("term of a number", &name, self.terms.keys().map(String::as_str));
                    let term = self.terms.get(&name.text).ok_or_else(unknown)?;
                    slots |= 1 << slot;
                    clauses.push(quote!({ let value = walker.evaluate(#term); walker.constant::<#slot>(value) }));
                }
                _ => {
                    let (slot, field) = self.fields.find(&clause.child(0).name())?;
                    let bits = Bits::check(&clause.child(1), FULL_BITS)?;
                    owners.claim(Owners::of(&bits))?;
                    slots |= 1 << slot;
                    let codes = self.codes(&clause, field, &bits)?;
                    clauses.push(quote!(walker.field::<#slot>(#bits, #codes)));
                }
            }
        }
        let function = self.pool.function(quote!(<W: Walker>(walker: &mut W) -> bool { true #(&& #clauses)* }));
        Ok(Layout { function, owners, slots })
    }

    /// Each value with its code, or nothing where the bits are the value itself.
    fn codes(&mut self, clause: &Node, field: &Field, bits: &Bits) -> Result<TokenStream, Diagnostic> {
        let Some(name) = clause.get(Rule::coded).map(|coded| coded.child(0).name()) else {
            return match field.values {
                Some(_) => Err(clause.child(0).error(format!("a `{}` needs `as CODES`", field.ty))),
                None if bits.width() > field.most_bits() => {
                    Err(Diagnostic::new(bits.span, format!("a {} has fewer bits", field.ty)))
                }
                None => Ok(quote!(&[])),
            };
        };
        let mut pairs: Vec<(i64, u64, Node)> = Vec::new();
        for entry in self.encoding.find(Rule::codes, &name)?.all(Rule::code) {
            let (value, code) = (field.value(&entry.child(0))?, u64::from(number(&entry.child(1))));
            bits.place(&entry.child(1))?;
            if let Some((_, _, first)) = pairs.iter().find(|other| other.0 == value || other.1 == code) {
                return Err(entry.error("a value has one code, and a code one value").label(first.span(), "the other"));
            }
            pairs.push((value, code, entry));
        }
        let pairs: Vec<_> = pairs.iter().map(|(value, code, _)| quote!((#value, #code))).collect();
        let constant = self.pool.slice(quote!((i64, u64)), &pairs);
        Ok(quote!(#constant))
    }
}
