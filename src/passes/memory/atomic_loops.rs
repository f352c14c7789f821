//! Turns the atomic operations that a platform has no message for into loops of compare and swap.

use xegen_macros::build;

use super::bitcast;
use crate::ir::{Appender, Block, Build, Edge, Function, Op, Scalar, Substitution, Terminator, Type, Value};
use crate::tables::Platform;

/// The operation that an atomic one applies to the old value and its operand.
pub(super) fn arithmetic(op: Op) -> Option<Op> {
    let name = op.name().strip_prefix("atomic_")?;
    Op::CORE.iter().copied().find(|other| other.name() == name && other.is_movable())
}

/// Returns whether it made any loop.
pub(in crate::passes) fn expand(function: &mut Function, platform: Platform) -> bool {
    let mut substitution = Substitution::default();
    let count = function.blocks.len();
    for block in function.blocks.ids() {
        while let Some(place) = function[block].body.iter().rposition(|&value| needs_loop(function, value, platform)) {
            let old = split(function, block, place);
            substitution.replace(old.0, old.1);
        }
    }
    substitution.apply(function);
    function.blocks.len() > count
}

fn needs_loop(function: &Function, value: Value, platform: Platform) -> bool {
    let node = &function[value];
    let only_stores = matches!(node.op, Op::AtomicExchange | Op::AtomicFloatCompareExchange);
    if !node.op.is(crate::tables::Mark::Atomic) || !only_stores && arithmetic(node.op).is_none() {
        return false;
    }
    let (address, bits) = (function[function.operand(value, 0)].ty.scalar, Scalar::int(node.ty.scalar.bits()));
    !node.op.has_rule(platform, address, node.ty.scalar) && Op::AtomicCompareExchange.has_rule(platform, address, bits)
}

/// Gives the atomic operation, and the value that stands for it.
fn split(function: &mut Function, block: Block, place: usize) -> (Value, Value) {
    let (retry, after) = (function.add_block(), function.add_block());
    function[after].body = function[block].body.split_off(place + 1);
    function[after].terminator = std::mem::take(&mut function[block].terminator);
    let atomic = function[block].body.remove(place);
    let (node, address, operand) = (function[atomic], function.operand(atomic, 0), function.operand(atomic, 1));
    let bits = Type::from(Scalar::int(node.ty.scalar.bits()));

    // The first guess fails unless it is right, and either way tells the real value.
    let (guess, zero) = (function.add_parameter(retry, bits), function.constant(bits, 0));
    function[block].terminator = Terminator::jump(Edge { target: retry, arguments: vec![zero] });
    let mut body = Vec::new();
    let out = &mut Appender { function, body: &mut body, location: node.location };
    let old = bitcast(out, guess, node.ty.scalar);
    let (ty, replacement) = (node.ty, out.function.operands(atomic).get(2).copied());
    let new = match replacement {
        Some(data) => build!(out, select::<ty>(foeq::<I1>(old, operand), data, old)),
        None => arithmetic(node.op).map_or(operand, |op| out.make(op, ty, &[old, operand])),
    };
    let new = bitcast(out, new, bits.scalar);
    let found = build!(out, atomic_compare_exchange::<bits>(address, guess, new));
    let is_done = build!(out, ieq::<I1>(found, guess));
    function[retry].body = body;
    function[retry].terminator = Terminator::branch(is_done, after, Edge { target: retry, arguments: vec![found] });
    (atomic, old)
}
