//! From legal IR to vISA: the driver of the generated selector, and the emitters that rules call.

mod assembly;
mod builder;
mod calls;
mod control;
mod emitter;
mod indirect;
mod kernel;
mod lanes;
mod media;
mod memory;
mod plan;
mod reduce;
mod resources;
mod shader;
mod shared_functions;
mod storage;
mod thread;
mod video;
mod workarounds;

#[allow(unused_variables, irrefutable_let_patterns, unused_imports, clippy::all)]
mod generated {
    use super::builder::{Arg, Issue, Lanes, Rounding};
    use super::emitter::Emitter;
    use super::plan::Choice;
    use super::plan::select::Selector;
    use crate::analysis::Matcher;
    use crate::ir::{Flags, Intrinsic, Op, Value};
    use crate::tables::{Opcode, Type};
    use crate::visa::VarId;

    include!(concat!(env!("OUT_DIR"), "/selector.rs"));
}

pub(crate) use kernel::{Routine, emit, inputs_read};
pub(crate) use plan::{Choice, Plan};

use crate::ir::{Function, Location, Op, Type, Value};

/// Something that cannot be compiled for the platform.
#[derive(Debug)]
pub(crate) struct Fault {
    pub construct: String,
    pub reason: String,
    pub location: Location,
}

impl Fault {
    fn unsupported(function: &Function, value: Value, reason: String) -> Self {
        let node = &function[value];
        let prefix = if matches!(node.op, Op::Intrinsic(_)) { "GenISA_" } else { "" };
        let operands: Vec<_> =
            function.operands(value).iter().map(|&operand| function[operand].ty.to_string()).collect();
        let result = if node.ty == Type::VOID { String::new() } else { format!(" -> {}", node.ty) };
        let construct = format!("`{prefix}{}({}){result}`", node.op.name(), operands.join(", "));
        Self { construct, reason, location: node.location }
    }
}
