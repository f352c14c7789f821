//! Each opcode's instructions by the names in its definition: `op` and `build` make them, and `View` reads them.
#![allow(dead_code, unused_variables, unused_mut, clippy::all)]

use super::{Exec, Instruction, Operand};
use crate::tables::Opcode;

include!(concat!(env!("OUT_DIR"), "/instructions.rs"));
