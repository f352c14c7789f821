//! The table of what each opcode reads and writes.

use proc_macro2::TokenStream;
use quote::quote;

use super::formula;
use super::tokens::{camel_word, optional, terms};
use crate::machine::model::{Machine, Opcode, Stated, Target};
use crate::machine::vocabulary::STATES;

pub(super) fn generate(machine: &Machine) -> TokenStream {
    let rows = machine.opcodes.iter().map(|opcode| row(machine, opcode));
    let (state, count) = (terms("State", STATES.iter().copied()), machine.opcodes.len());
    quote! {
        /// What an instruction can use without an operand.
        #state

        pub static EFFECTS: [Effects; #count] = [#(#rows),*];
    }
}

fn row(machine: &Machine, opcode: &Opcode) -> TokenStream {
    let effects = &opcode.effects;
    let formula = |stated: &Stated| formula::with_text(machine, opcode, stated);
    let predicate = camel_word(&format!("{:?}", effects.predicate));
    let halves = optional(effects.halves);
    let sizes = effects.sizes.iter().map(|(at, size)| {
        let size = formula(size);
        quote!((#at, #size))
    });
    let usages = effects.usages.iter().map(|usage| {
        let target = match usage.target {
            Target::Operand(at) => quote!(Operand(#at)),
            Target::State(state) => {
                let state = camel_word(STATES[state].0);
                quote!(State(State::#state))
            }
        };
        let verb = camel_word(&usage.verb);
        let [size, condition] = [&usage.size, &usage.condition].map(|stated| optional(stated.as_ref().map(formula)));
        quote!(Usage { verb: Verb::#verb, target: Target::#target, size: #size, condition: #condition })
    });
    quote!(Effects {
        predicate: PredicateUse::#predicate, halves: #halves, sizes: &[#(#sizes),*], usages: &[#(#usages),*]
    })
}
