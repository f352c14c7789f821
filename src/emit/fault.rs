//! What the selector or the emitter cannot compile.

use crate::ir::{Function, Location, Op, Type, Value};

/// Something that cannot be compiled for the platform.
#[derive(Debug)]
pub(crate) struct Fault {
    pub construct: String,
    pub reason: String,
    pub location: Location,
}

impl Fault {
    pub(super) fn unsupported(function: &Function, value: Value, reason: String) -> Self {
        let node = &function[value];
        let prefix = if matches!(node.op, Op::Intrinsic(_)) { "GenISA_" } else { "" };
        let operands: Vec<_> =
            function.operands(value).iter().map(|&operand| function[operand].ty.to_string()).collect();
        let result = if node.ty == Type::VOID { String::new() } else { format!(" -> {}", node.ty) };
        let construct = format!("`{prefix}{}({}){result}`", node.op.name(), operands.join(", "));
        Self { construct, reason, location: node.location }
    }
}
