//! Turns the checked machine into Rust. `src/tables` holds the types that the code fills in.

mod builders;
mod enums;
mod opcodes;
mod platforms;
mod tokens;

use proc_macro2::TokenStream;
use quote::quote;
pub(crate) use tokens::{camel, snake};

use super::model::Machine;

/// Each file's name in `OUT_DIR`, and its code.
pub(crate) fn generate(machine: &Machine) -> [(&'static str, TokenStream); 3] {
    let (enums, opcodes) = (machine.enums.iter().map(enums::generate), opcodes::generate(machine));
    [
        ("platforms.rs", platforms::generate(machine)),
        ("opcodes.rs", quote!(#(#enums)* #opcodes)),
        ("instructions.rs", builders::generate(machine)),
    ]
}
