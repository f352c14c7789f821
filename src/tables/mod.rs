//! What `build.rs` generated from the definitions, and the types that it fills in.

mod builtin;
mod evidence;
pub(crate) mod example;
mod opcode;
mod platform;
pub(crate) mod reference;
mod signature;

pub(crate) use builtin::*;
pub(crate) use machine::*;
pub(crate) use opcode::*;
pub(crate) use operations::*;
pub use platform::Platform;
pub(crate) use signature::*;

#[allow(dead_code, unused_parens, unused_variables, unused_mut, clippy::all)]
mod machine {
    use super::opcode::*;
    use super::platform::{ParameterInfo, Platform, PlatformInfo};
    use crate::visa::{Exec, Instruction, Operand};

    fn round_up(value: i64, unit: i64) -> i64 {
        value.saturating_add(unit - 1).checked_div(unit).unwrap_or(0) * unit
    }

    include!(concat!(env!("OUT_DIR"), "/machine.rs"));
}

#[allow(dead_code, unused_variables, clippy::all)]
mod operations {
    use super::Feature;
    use super::signature::*;
    use crate::ir::{Scalar, Type};

    include!(concat!(env!("OUT_DIR"), "/operations.rs"));

    impl ImplicitArg {
        pub(super) fn info(self) -> &'static ImplicitInfo {
            &IMPLICITS[self as usize]
        }
    }
}
