//! Turns the checked machine into Rust. `src/tables` holds the types that the code fills in.

mod behaviours;
mod builders;
mod effects;
mod enums;
mod formula;
mod opcodes;
mod platforms;
mod tokens;

pub(crate) use formula::code as formula_code;
use proc_macro2::TokenStream;
use quote::quote;
pub(crate) use tokens::{camel, camel_word, optional, snake};

use super::model::Machine;

/// Each file's name in `OUT_DIR`, and its code.
pub(crate) fn generate(machine: &Machine) -> [(&'static str, TokenStream); 5] {
    let (enums, opcodes) = (machine.enums.iter().map(enums::generate), opcodes::generate(machine));
    [
        ("platforms.rs", platforms::generate(machine)),
        ("opcodes.rs", quote!(#(#enums)* #opcodes)),
        ("behaviours.rs", behaviours::generate(machine)),
        ("effects.rs", effects::generate(machine)),
        ("instructions.rs", builders::generate(machine)),
    ]
}
