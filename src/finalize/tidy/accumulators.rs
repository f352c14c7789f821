//! Passes short-lived floats through the accumulators, which answer sooner than general registers and have no banks.
//!
//! This comes after allocation. The precautions say which operands can be one.

use smallvec::SmallVec;

use crate::finalize::build::Builder;
use crate::finalize::code::{Arg, DESCRIPTOR, Home, Op, Place, Var};
use crate::tables::native::{Kind, Mark};
use crate::tables::{ExtraBits, NativeType};
use crate::visa::Region;

/// An accumulator holds a value for at most so many instructions.
const REACH: usize = 16;
/// A value can fill two.
const PAIR: u32 = 2;
const MOST_USES: u32 = 4;

pub(in crate::finalize) fn use_accumulators(builder: &mut Builder) {
    let (first, count) = (builder.encoding.first(Kind::Accumulator), builder.platform.accumulators());
    let Some(first) = first else { return };
    if !builder.routine.ops.iter().any(|op| op.args[0].ty == NativeType::F) {
        return;
    }
    // For each variable, how often it is used, and where last.
    let mut uses = vec![(0u32, 0); builder.routine.variables.len()];
    for (at, op) in builder.routine.ops.iter().enumerate() {
        let mut count = |var: Var| uses[var.index()] = (uses[var.index()].0 + 1, at);
        for arg in &op.args {
            match arg.place {
                Place::Variable(var) => count(var),
                Place::Indirect(var, _) => {
                    builder.routine.variables[var.index()].targets.iter().copied().chain([var]).for_each(&mut count)
                }
                _ => {}
            }
        }
    }
    // Instructions on integers use the first pair by themselves, so that is the last choice.
    let mut pairs: SmallVec<[_; 4]> = (0..count / PAIR).rev().map(|pair| (first + PAIR * pair, 0)).collect();
    let is_taken = taken(builder);
    for at in 0..builder.routine.ops.len() {
        let (op, grf) = (&builder.routine.ops[at], builder.grf());
        let Some(var) = op.args[0].variable().filter(|_| is_whole(op, op.args[0], grf) && !op.is_guarded()) else {
            continue;
        };
        let (count, last) = uses[var.index()];
        let is_near = (1..=REACH).contains(&(last - at)) && count <= MOST_USES && !is_taken[at..=last].contains(&true);
        let pair = pairs.iter_mut().find(|(_, free_from)| *free_from <= at);
        if let Some((number, free_from)) =
            pair.filter(|_| is_near && builder.routine.variables[var.index()].home == Home::Free)
            && substitute(builder, at..=last, count, Place::Architecture(*number))
        {
            *free_from = last;
        }
    }
}

/// For each position, whether its block ends there, or an accumulator is in use for something else.
fn taken(builder: &Builder) -> Vec<bool> {
    let (mut is_taken, mut is_awaited) = (vec![false; builder.routine.ops.len()], false);
    for (op, is_taken) in builder.routine.ops.iter().zip(&mut is_taken).rev() {
        let uses = builder.uses_accumulator(op);
        *is_taken = uses || is_awaited || op.ends_block() || op.args[0].extra != ExtraBits::None;
        if uses {
            let is_marked = builder.encoding.form(op.it.opcode).is_some_and(|it| it.is(Mark::ReadsAccumulator));
            is_awaited = is_marked || op.args[1..].iter().any(|it| matches!(it.place, Place::Architecture(_)));
        }
    }
    is_taken
}

fn is_whole(op: &Op, arg: Arg, grf: u32) -> bool {
    (arg.ty, arg.offset, arg.region, arg.extent) == (NativeType::F, 0, Region::CONTIGUOUS, 0)
        && [grf, PAIR * grf].contains(&(op.it.lanes * arg.ty.bytes()))
}

/// Changes nothing unless the first instruction's result has so many uses there, and each can be the accumulator.
fn substitute(builder: &mut Builder, span: std::ops::RangeInclusive<usize>, count: u32, accumulator: Place) -> bool {
    let (maker, grf) = (&builder.routine.ops[*span.start()], builder.grf());
    let (old, lanes) = (maker.args[0].place, |op: &Op| (op.it.lanes, op.it.first_lane, op.it.no_mask));
    let mut operands = SmallVec::<[_; 4]>::new();
    for at in span.clone() {
        let op = &builder.routine.ops[at];
        for index in (0..DESCRIPTOR).filter(|&index| op.args[index].place == old) {
            if (index == 0) != (at == *span.start()) || lanes(op) != lanes(maker) || !is_whole(op, op.args[index], grf)
            {
                return false;
            }
            operands.push((at, index));
        }
    }
    if operands.len() as u32 != count {
        return false;
    }
    let set = |builder: &mut Builder, place| {
        operands.iter().for_each(|&(at, index)| builder.routine.ops[at].args[index].place = place)
    };
    set(builder, accumulator);
    let is_legal = operands.iter().all(|&(at, _)| builder.is_legal(&builder.routine.ops[at]));
    if !is_legal {
        set(builder, old);
    }
    is_legal
}
