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

pub(crate) fn generate(machine: &Machine) -> TokenStream {
    let enums = machine.enums.iter().map(enums::generate);
    let parts = [platforms::generate(machine), opcodes::generate(machine), builders::generate(machine)];
    quote!(#(#enums)* #(#parts)*)
}
