//! 64-bit atomics on local memory that not even compare and swap can make, done in halves under a work-group's lock.

use xegen_macros::build;

use super::atomic_loops::arithmetic;
use super::bitcast;
use crate::ir::{Appender, Block, Build, Edge, Function, Intrinsic, Op, Scalar, Substitution, Terminator, Type, Value};
use crate::tables::{Mark, Platform};

pub(crate) const LOCK_BYTES: u64 = 8;

fn needs_lock(function: &Function, value: Value, platform: Platform) -> bool {
    let node = &function[value];
    let is_core = !matches!(node.op, Op::Intrinsic(_));
    (node.op.is(Mark::Atomic) && is_core || node.op == Op::AtomicLoad)
        && function[function.operand(value, 0)].ty == Type::I32
        && node.ty.bytes() == 8
        && !Op::AtomicCompareExchange.has_rule(platform, Scalar::I32, Scalar::I64)
}

/// The kernel comes first. `lock` is a free address in local memory. Returns whether it is used.
pub(crate) fn serialize<'a>(functions: impl Iterator<Item = &'a mut Function>, lock: u64, platform: Platform) -> bool {
    let mut functions: Vec<_> = functions.collect();
    let mut is_used = false;
    for function in &mut functions {
        let mut substitution = Substitution::default();
        for block in function.blocks.ids() {
            while let Some(place) = function[block].body.iter().rposition(|&it| needs_lock(function, it, platform)) {
                let atomic = function[block].body[place];
                substitution.replace(atomic, guard(function, block, place, lock));
                is_used = true;
            }
        }
        substitution.apply(function);
    }
    if let Some(kernel) = functions.first_mut().filter(|_| is_used) {
        let (entry, location, mut prologue) = (kernel.entry(), kernel.location, Vec::new());
        let out = &mut Appender { function: kernel, body: &mut prologue, location };
        release(out, lock);
        fence(out);
        out.make(Op::Intrinsic(Intrinsic::Threadgroupbarrier), Type::VOID, &[]);
        kernel[entry].body.splice(0..0, prologue);
    }
    is_used
}

/// Gives the old value.
fn guard(function: &mut Function, block: Block, place: usize, lock: u64) -> Value {
    let [retry, holding, tried, after] = [(); 4].map(|()| function.add_block());
    function[after].body = function[block].body.split_off(place + 1);
    function[after].terminator = std::mem::replace(&mut function[block].terminator, Terminator::jump(retry));
    let atomic = function[block].body.remove(place);
    let (node, operands) = (function[atomic], function.operands(atomic).to_vec());
    let (ty, address, mut body) = (node.ty, operands[0], Vec::new());

    let out = &mut Appender { function, body: &mut body, location: node.location };
    let lock_address = out.literal(Type::I32, lock);
    let is_free = build!(out, ieq::<I1>(atomic_compare_exchange(lock_address, 0, 1), 0));
    out.function[retry].body = std::mem::take(out.body);

    let upper = build!(out, add(address, 4));
    let old = build!(out, join::<I64>(atomic_load(address), atomic_load(upper)));
    let old = bitcast(out, old, ty.scalar);
    let new = match (arithmetic(node.op), &operands[1..]) {
        (Some(op), &[data]) => out.make(op, ty, &[old, data]),
        (_, &[expected, data]) => build!(out, select::<ty>(ieq::<I1>(old, expected), data, old)),
        (_, rest) => rest.first().copied().unwrap_or(old),
    };
    let new = bitcast(out, new, Scalar::I64);
    build!(out, atomic_exchange(address, low::<I32>(new)));
    build!(out, atomic_exchange(upper, high::<I32>(new)));
    fence(out);
    release(out, lock);
    function[holding].body = body;

    let (result, nothing) = (function.add_parameter(tried, ty), function.constant(ty, 0));
    function[retry].terminator = Terminator::branch(is_free, holding, Edge { target: tried, arguments: vec![nothing] });
    function[holding].terminator = Terminator::jump(Edge { target: tried, arguments: vec![old] });
    function[tried].terminator = Terminator::branch(is_free, after, retry);
    result
}

fn release(out: &mut Appender, lock: u64) {
    let address = out.literal(Type::I32, lock);
    build!(out, atomic_exchange(address, 0));
}

fn fence(out: &mut Appender) {
    build!(out, local_fence::<VOID>());
}
