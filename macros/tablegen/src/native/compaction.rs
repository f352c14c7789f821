//! `compaction` and `table`: how the bits of a short instruction become those of a full one.

use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::bits::{Bits, COMPACT_BITS, FULL_BITS, Owners};
use super::family::Encoding;
use super::grammar::{Node, Rule};
use super::pool::Pool;
use crate::diagnostic::Diagnostic;

const MOST_DEPTH: usize = 16;

/// The constant that holds a `steps` node, and the short instruction's bits that it reads.
pub(super) fn check(
    node: &Node,
    encoding: &Encoding,
    pool: &mut Pool,
    depth: usize,
) -> Result<(Ident, Owners), Diagnostic> {
    if depth > MOST_DEPTH {
        return Err(node.error(format!("steps nest more than {MOST_DEPTH} deep, or contain themselves")));
    }
    let (mut steps, mut owners) = (Vec::new(), Owners::default());
    for step in node.children() {
        let full = || Bits::check(&step.child(0), FULL_BITS);
        match step.rule() {
            Rule::with => {
                for name in step.children() {
                    let shared = encoding.find(Rule::compaction, &name.name())?.child(2);
                    let (constant, used) = check(&shared, encoding, pool, depth + 1)?;
                    owners.claim(used)?;
                    steps.push(quote!(Step::With(#constant)));
                }
            }
            Rule::branches => {
                let (mut cases, mut used) = (Vec::new(), Owners::default());
                for case in step.children() {
                    let (constant, own) = check(&case, encoding, pool, depth + 1)?;
                    used.allow(own);
                    cases.push(constant);
                }
                owners.claim(used)?;
                steps.push(quote!(Step::Either(&[#(#cases),*])));
            }
            Rule::when => {
                let bits = full()?;
                let values = step.all(Rule::number).map(|value| bits.place(&value)).collect::<Result<Vec<_>, _>>()?;
                let mask = bits.mask();
                steps.push(quote!(Step::When { mask: #mask, values: &[#(#values),*] }));
            }
            Rule::clear => steps.push(full().map(|bits| bits.mask()).map(|mask| quote!(Step::Clear(#mask)))?),
            Rule::index => {
                let index = Bits::check(&step.child(1), COMPACT_BITS)?;
                owners.claim(Owners::of(&index))?;
                steps.push(table(encoding.find(Rule::table, &step.child(0).name())?, &index, pool)?);
            }
            _ => {
                let (to, from) = (full()?, Bits::check(&step.child(1), COMPACT_BITS)?);
                if from.width() > to.width() {
                    return Err(step.error("this copies more bits than there is room for"));
                }
                // One number may go to several places.
                if !owners.0.iter().any(|&(mask, _)| mask == from.mask()) {
                    owners.claim(Owners::of(&from))?;
                }
                let is_signed = step.get(Rule::signed).is_some();
                steps.push(quote!(Step::Copy { to: #to, from: #from, is_signed: #is_signed }));
            }
        }
    }
    let backward = steps.iter().rev();
    let functions = quote!(Compaction = Compaction {
        apply: |short, full| { #(let full = (#steps).apply(short, full)?;)* Some(full) },
        gather: |full, used, open| Some(0 #(| (#backward).gather(full, used, open)?)*),
        holds: |full| true #(&& (#steps).holds(full))*,
    });
    Ok((pool.constant(functions), owners))
}

fn table(node: &Node, index: &Bits, pool: &mut Pool) -> Result<TokenStream, Diagnostic> {
    let bits = Bits::check(&node.child(2), FULL_BITS)?;
    let row = |row: Node| {
        if row.children().count() != bits.columns().count() {
            return Err(row.error(format!("expected {} numbers", bits.columns().count())));
        }
        let placed = bits.columns().zip(row.children()).map(|(column, value)| column.place(&value));
        placed.sum::<Result<u128, _>>().map(|row| quote!(#row))
    };
    let rows = node.all(Rule::row).map(row).collect::<Result<Vec<_>, _>>()?;
    if Some(rows.len()) != 1usize.checked_shl(index.width()) {
        let message = format!("the table has {} rows, and its index {} bits", rows.len(), index.width());
        return Err(node.child(1).error(message).label(index.span, "the index"));
    }
    let (mask, rows) = (bits.mask(), pool.slice(quote!(u128), &rows));
    Ok(quote!(Step::Table { mask: #mask, rows: #rows, index: #index }))
}
