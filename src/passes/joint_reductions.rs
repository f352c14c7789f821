//! Makes one reduction of a vector of those in a block that have the same operator and do not need each other.

use rustc_hash::FxHashMap;

use crate::ir::{Build, Function, Intrinsic, Node, Op, Substitution, Type, Value};
use crate::tables::Effect;

/// Their operands all wait for the last, and so take registers.
const MOST_JOINED: usize = 8;

fn is_reduction(node: &Node) -> bool {
    node.op == Op::Intrinsic(Intrinsic::WaveAll) && [Type::I32, Type::F32].contains(&node.ty)
}

pub(super) fn join(function: &mut Function) {
    if function.nodes.values().filter(|node| is_reduction(node)).nth(1).is_none() {
        return;
    }
    let groups = groups(function);
    let group_of: FxHashMap<_, _> = groups.iter().flat_map(|all| all.iter().map(move |&it| (it, all))).collect();
    let mut substitution = Substitution::default();
    function.rebuild_around(is_reduction, |out, value| match group_of.get(&value) {
        None => out.body.push(value),
        Some(members) if members.last() == Some(&value) => {
            let operands: Vec<_> = members.iter().map(|&it| out.function.operand(it, 0)).collect();
            let (element, operator) = (out.type_of(value), out.function.operand(value, 1));
            let ty = Type::vector(element.scalar, members.len() as u16);
            let vector = out.make(Op::Build, ty, &operands);
            let totals = out.make(Op::ReduceEach, ty, &[vector, operator]);
            for (index, &member) in (0..).zip(*members) {
                let index = out.literal(Type::I32, index);
                substitution.replace(member, out.make(Op::Extract, element, &[totals, index]));
            }
        }
        Some(_) => {}
    });
    substitution.apply(function);
}

/// Each has a power of two of members, and can stand where its last does.
fn groups(function: &Function) -> Vec<Vec<Value>> {
    let (mut groups, mut open) = (Vec::new(), Vec::new());
    let mut close = |open: &mut Vec<Value>| {
        while open.len() > 1 {
            groups.push(open.drain(..1 << open.len().ilog2()).collect());
        }
        open.clear();
    };
    let kind = |value: Value| (function[value].ty, function[function.operand(value, 1)].immediate);
    for block in function.blocks.values() {
        for &value in &block.body {
            let is_member = is_reduction(&function[value]);
            // A write may change which lanes are on.
            if function[value].op.effect() == Effect::Writes
                || function.operands(value).iter().any(|operand| open.contains(operand))
                || is_member && open.first().is_some_and(|&it| kind(it) != kind(value) || open.len() == MOST_JOINED)
            {
                close(&mut open);
            }
            open.extend(is_member.then_some(value));
        }
        close(&mut open);
    }
    groups
}
