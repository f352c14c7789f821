//! Replaces a row of branches around loads, as in an unrolled `if (i < n) sum += p[i];`, with predicates and selections.
//! The scheduler can then send all the loads before it waits for one.

use xegen_macros::build;

use super::guards::{Guard, guard};
use super::memory::is_local;
use super::speculate::{cost, empty_arm};
use crate::analysis::{Uniformity, arrivals};
use crate::ir::{Appender, Block, Build, Edge, Function, IdMap, Intrinsic, Op, Terminator, Type, Value};

/// Of an arm's arithmetic and its selections together, in instructions.
const MOST_COST: u32 = 32;
/// The table of `bfn` for the bits of its second operand where the first has ones, and elsewhere of its third.
const CHOICE: u64 = 0xd8;

/// For a structured function. Returns whether it has changed, and must be structured again.
pub(super) fn loads(function: &mut Function) -> bool {
    if function.blocks.len() == 1 {
        return false;
    }
    let arrivals = arrivals(function);
    let loading = |block| guard(function, &arrivals, block).filter(|it| only_loads(function, block, it));
    let guards: IdMap<Block, Option<Guard>> = function.blocks.ids().map(loading).collect();
    let pair = |block: Block| {
        let next = guards[block].as_ref()?.join;
        (guards[next].is_some() && arrivals[next] == 2 && lets_loads_pass(function, next)).then_some([block, next])
    };
    let pairs: Vec<_> = function.blocks.ids().filter_map(pair).collect();
    if pairs.is_empty() {
        return false;
    }
    // A branch skips what no lane wants, and lets a uniform load stay one.
    let uniformity = Uniformity::of(function);
    let varies = |&block: &Block| {
        let Some(Guard { condition, arm, .. }) = guards[block] else { return false };
        let loads = function[arm].body.iter().copied().filter(|&it| function[it].op == Op::Load);
        loads.chain([condition]).all(|it| !uniformity.is_uniform(it))
    };
    let mut chosen: Vec<_> = pairs.into_iter().filter(|pair| pair.iter().all(varies)).flatten().collect();
    chosen.sort_unstable();
    chosen.dedup();
    chosen
        .iter()
        .filter_map(|&block| Some((block, guards[block].as_ref()?)))
        .for_each(|it| flatten(function, it.0, it.1));
    !chosen.is_empty()
}

/// Whether the arm loads from global memory, and all else that it does may run where it is not wanted.
fn only_loads(function: &Function, block: Block, guard: &Guard) -> bool {
    let is_load = |value: Value| function[value].op == Op::Load && function[value].is_plain_load();
    let own_cost = |&value: &Value| match is_load(value) {
        true => (!is_local(function, value)).then_some(1),
        false => cost(function, value),
    };
    let arm = &function[guard.arm];
    let ways =
        arm.terminator.edges[0].arguments.iter().zip(&function[block].terminator.edges[1 - guard.side].arguments);
    let selections = ways.filter(|(a, b)| a != b).map(|(&it, _)| (!function[it].ty.is_vector()).then_some(1));
    let mut costs = arm.body.iter().map(own_cost).chain(selections);
    costs.try_fold(0, |sum, it| Some(sum + it?).filter(|&it| it <= MOST_COST)).is_some()
        && arm.body.iter().any(|&it| is_load(it))
        && function[guard.condition].op != Op::Never
}

fn lets_loads_pass(function: &Function, block: Block) -> bool {
    let is_elsewhere = |value: Value| function[value].op == Op::Store && is_local(function, value);
    function[block].body.iter().all(|&it| !function[it].stops_loads() || is_elsewhere(it))
}

fn flatten(function: &mut Function, block: Block, guard: &Guard) {
    let Terminator { location, edges, .. } = function[block].terminator.clone();
    let through = function[guard.arm].terminator.edges[0].arguments.clone();
    let mut body = std::mem::take(&mut function[block].body);
    let out = &mut Appender { function, body: &mut body, location };
    let condition = guard.condition;
    let condition = if guard.side == 0 { condition } else { build!(out, xor(condition, 1)) };
    // A flag that lasted until the load has answered would let few others start.
    let mask = build!(out, sext::<I32>(condition));
    let arm = empty_arm(out.function, block, guard.arm);
    for &load in &arm {
        if out.function[load].op == Op::Load {
            out.function.redefine(load, Op::LoadIf, &[out.function.operand(load, 0), condition]);
        }
    }
    out.body.extend(arm);
    let choose = |(taken, &other): (Value, &Value)| match out.function[taken].ty {
        _ if taken == other => taken,
        _ if out.function.constant_bits(other) == Some(0) && is_zero_unless(out.function, taken, condition) => taken,
        Type::I32 => choose_bits(out, [mask, taken, other]),
        Type::F32 => {
            let [taken, other] = [taken, other].map(|it| out.make(Op::Bitcast, Type::I32, &[it]));
            let bits = choose_bits(out, [mask, taken, other]);
            out.make(Op::Bitcast, Type::F32, &[bits])
        }
        ty => out.make(Op::Select, ty, &[condition, taken, other]),
    };
    let arguments = through.into_iter().zip(&edges[1 - guard.side].arguments).map(choose).collect();
    function[block].body = body;
    function[block].terminator = Terminator { location, ..Terminator::jump(Edge { target: guard.join, arguments }) };
}

fn choose_bits(out: &mut Appender, [mask, ones, zeros]: [Value; 3]) -> Value {
    let table = out.literal(Type::I8, CHOICE);
    out.make(Op::Intrinsic(Intrinsic::Bfn), Type::I32, &[mask, ones, zeros, table])
}

fn is_zero_unless(function: &Function, mut value: Value, condition: Value) -> bool {
    use Op::{Bitcast, Extract, Fpext, Part, Sext, Sitofp, Trunc, Uitofp, Zext};
    while matches!(function[value].op, Bitcast | Extract | Fpext | Part | Sext | Sitofp | Trunc | Uitofp | Zext) {
        value = function.operand(value, 0);
    }
    function[value].op == Op::LoadIf && function.operand(value, 1) == condition
}
