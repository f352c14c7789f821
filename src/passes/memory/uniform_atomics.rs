//! Where all lanes update one address, combines their operands and sends one message for the thread.

use xegen_macros::build;

use crate::analysis::{Uniformity, use_counts};
use crate::ir::{Appender, Build, Function, Intrinsic, Op, Substitution, Type, Value};
use crate::tables::Platform;

/// The thread's form of an atomic operation, what it does to the old value, and the sub-group operation's number.
fn forms(op: Op) -> Option<(Op, Op, u64)> {
    Some(match op {
        Op::AtomicAdd => (Op::ThreadAtomicAdd, Op::Add, 0),
        Op::AtomicSub => (Op::ThreadAtomicSub, Op::Sub, 0),
        Op::AtomicUmin => (Op::ThreadAtomicUmin, Op::Umin, 2),
        Op::AtomicUmax => (Op::ThreadAtomicUmax, Op::Umax, 3),
        Op::AtomicSmin => (Op::ThreadAtomicSmin, Op::Smin, 4),
        Op::AtomicSmax => (Op::ThreadAtomicSmax, Op::Smax, 5),
        Op::AtomicOr => (Op::ThreadAtomicOr, Op::Or, 6),
        Op::AtomicXor => (Op::ThreadAtomicXor, Op::Xor, 7),
        Op::AtomicAnd => (Op::ThreadAtomicAnd, Op::And, 8),
        _ => return None,
    })
}

pub(in crate::passes) fn combine(function: &mut Function, platform: Platform) {
    if !function.nodes.values().any(|node| forms(node.op).is_some()) {
        return;
    }
    let (uniformity, mut substitution) = (Uniformity::of(function), Substitution::default());
    let uses = use_counts(function);
    function.rebuild_blocks(|out, value| {
        let node = out.function[value];
        let (Some((once, apply, code)), &[address, data]) = (forms(node.op), out.function.operands(value)) else {
            return out.body.push(value);
        };
        let is_uniform =
            |it| uniformity.is_uniform(it) && !uniformity.crosses_divergent_exit(it, uniformity.homes[value]);
        // Giving each lane its old value takes a scan, which pays only for the counters that many lanes draw from.
        let is_sum = matches!(apply, Op::Add | Op::Sub);
        if !is_uniform(address)
            || !is_sum && uses[value] > 0
            || !once.has_rule(platform, out.type_of(address).scalar, node.ty.scalar)
        {
            return out.body.push(value);
        }
        let (total, before) = match is_uniform(data) {
            true if is_sum => multiples(out, data),
            true if apply != Op::Xor => (data, data),
            _ => totals(out, data, code),
        };
        let first = out.make(once, node.ty, &[address, total]);
        (out.function[first].flags, out.function[first].align_log2) = (node.flags, node.align_log2);
        substitution.replace(value, out.make(apply, node.ty, &[first, before]));
    });
    substitution.apply(function);
}

/// The operands of all live lanes combined, and those of the lanes before each.
fn totals(out: &mut Appender, data: Value, code: u64) -> (Value, Value) {
    let constants = [(Type::I8, code), (Type::I1, 0), (Type::I1, 1), (Type::I32, 0)];
    let ([code, no, yes, helpers], ty) = (constants.map(|(ty, bits)| out.literal(ty, bits)), out.type_of(data));
    let total = out.make(Op::Intrinsic(Intrinsic::WaveAll), ty, &[data, code, helpers]);
    (total, out.make(Op::Intrinsic(Intrinsic::WavePrefix), ty, &[data, code, no, yes, helpers]))
}

/// The same for a sum of equal operands.
fn multiples(out: &mut Appender, data: Value) -> (Value, Value) {
    let [yes, helpers, all] = [(Type::I1, 1), (Type::I32, 0), (Type::I32, !0)].map(|(ty, bits)| out.literal(ty, bits));
    let live = out.make(Op::Intrinsic(Intrinsic::WaveBallot), Type::I32, &[yes, helpers]);
    let earlier = build!(out, and(live, xor(shl(all, zext::<I32>(lane_id::<I16>())), all)));
    let [total, before] = [live, earlier].map(|lanes| {
        let (count, ty) = (build!(out, ctpop(lanes)), out.type_of(data));
        let count = if ty == Type::I32 { count } else { build!(out, zext::<ty>(count)) };
        build!(out, mul(count, data))
    });
    (total, before)
}
