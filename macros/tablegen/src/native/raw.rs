//! `raw_message`: the bits of a message that vISA has only as a raw send.

use proc_macro2::TokenStream;
use quote::quote;

use super::bits::{Bits, Owners};
use super::grammar::{self, Node, Rule, number};
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::item::Item;
use crate::machine::generate::snake;
use crate::machine::model::{RawMessage, define};

/// Rules can name these, so they are checked before all else of machine code.
pub(crate) fn check(items: &[Item], diagnostics: &mut Diagnostics) -> Vec<RawMessage> {
    let mut messages = Vec::new();
    for node in grammar::parse(items.iter().filter(|item| item.keyword == "raw_message"), diagnostics) {
        diagnostics.take(message(&node).and_then(|message| define(&mut messages, message)));
    }
    messages
}

fn message(node: &Node) -> Result<RawMessage, Diagnostic> {
    let (mut owners, mut fixed, mut fields) = (Owners::default(), 0, Vec::new());
    for clause in node.all(Rule::fixed).chain(node.all(Rule::loose)) {
        let bits = Bits::check(&clause.get(Rule::bits).expect("a clause has bits"), u32::BITS)?;
        owners.claim(Owners::of(&bits))?;
        match clause.rule() {
            Rule::fixed => fixed |= bits.place(&clause.child(1))? as u32,
            _ if bits.columns().count() > 1 || bits.mask() == 0 => {
                return Err(Diagnostic::new(bits.span, "a field of a raw message is one run of bits"));
            }
            _ => {
                let low = bits.mask().trailing_zeros();
                fields.push((clause.child(0).name().starting_with_letter()?, low..low + bits.width()));
            }
        }
    }
    Ok(RawMessage {
        name: node.child(0).name(),
        docs: node.item.docs.clone(),
        function: number(&node.child(1)),
        fixed,
        fields,
    })
}

/// A function for each, which takes its fields.
pub(super) fn generate(messages: &[RawMessage]) -> TokenStream {
    let functions = messages.iter().map(|RawMessage { name, docs, function, fixed, fields }| {
        let names: Vec<_> = fields.iter().map(|(name, _)| snake(name)).collect();
        let (lows, masks): (Vec<_>, Vec<_>) =
            fields.iter().map(|(_, bits)| (bits.start, u32::MAX >> (u32::BITS as usize - bits.len()))).unzip();
        let name = snake(name);
        quote! {
            #[doc = #docs]
            pub fn #name(#(#names: u32),*) -> RawMessage {
                RawMessage { function: #function as u8, descriptor: #fixed #(| (#names & #masks) << #lows)* }
            }
        }
    });
    quote!(pub(crate) mod raw { use super::*; #(#functions)* })
}

pub(super) fn reference(messages: &[RawMessage]) -> String {
    let row = |it: &RawMessage| {
        let fields: Vec<_> =
            it.fields.iter().map(|(name, bits)| format!("`{}` {}:{}", name.text, bits.end - 1, bits.start)).collect();
        let (name, docs) = (&it.name.text, it.docs.replace('\n', " "));
        format!("| `{name}` | {} | {:#x} | {} | {docs} |\n", it.function, it.fixed, fields.join(", "))
    };
    format!(
        "\n## Raw messages\n\n| Name | Unit | Fixed bits | Fields | Meaning |\n|---|--:|--:|---|---|\n{}",
        messages.iter().map(row).collect::<String>()
    )
}
