//! The operands of each operation and intrinsic by name: values, and the bits of constants.
#![allow(dead_code, unused_variables, clippy::all)]

use super::{Function, Value};

include!(concat!(env!("OUT_DIR"), "/operands.rs"));
