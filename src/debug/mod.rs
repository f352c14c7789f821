//! What a debugger is told: the source's scopes, variables and types, and where the machine code keeps their values.
//!
//! No stage changes the code for it. Each instruction carries a *point*, which stands for a scope and for the value that
//! each variable has there. A variable has a place wherever registers still hold what that value is made from.

mod source;
mod term;
mod whereabouts;

pub(crate) use source::{Binding, Description, Entry, Function, Piece, Position, Scope, Storage, Variable};
pub(crate) use term::Term;
pub(crate) use whereabouts::{Registers, Row, Stay, Terms, Whereabouts};

/// Intel's driver takes an address for one of local memory only with this bit.
pub(crate) const LOCAL_BIT: u64 = 1 << 28;
/// The `DW_AT_address_class` of local memory.
pub(crate) const LOCAL_CLASS: u64 = 1;
