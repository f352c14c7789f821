//! Joins matrix products into chains, which read a shared matrix once, and keeps them from getting a stale one.

use std::ops::Range;

use super::code::Control;
use super::step::{Additions, Bytes, Step};
use crate::tables::native::{Encoding, Instruction, NULL, NativeOpcode, Operand};
use crate::tables::{Feature, NativePredicate, NativeType, OperandPlace, Pipe, Platform, SharedFunction};

/// The unit keeps a right matrix of so many registers, for a product of so many rows.
const KEPT_REGISTERS: u32 = 8;
const ROWS: u32 = 8;
/// The operands: the result, the sum that is added, and the right and the left matrix.
const SUM: usize = 1;
const RIGHT: usize = 2;

/// Marks the chains. The first step of one gets the bytes of all, and the last is the one that is not atomic.
pub(super) fn chain(steps: &mut [&mut Step], platform: Platform, encoding: &Encoding) -> Additions {
    let is_product = |step: &Step| step.it.rows > 0 && encoding.pipe_of(&step.it, platform) == Pipe::Systolic;
    let rights: Vec<_> = steps.iter().filter(|it| is_product(it)).map(|it| it.it.operands[RIGHT].number).collect();
    let (mut additions, mut at, grf) = (Additions::new(), 0, platform.grf_bytes());
    // The right matrix of the last product, unless a branch or a predicated message has come since.
    let mut kept = None;
    while at < steps.len() && !rights.is_empty() {
        let start = at;
        at += 1;
        if !is_product(steps[start]) {
            let step = &steps[start];
            let is_predicated = step.it.predicate != NativePredicate::None && step.it.unit != SharedFunction::Null;
            kept = kept.filter(|_| step.control == Control::None && !is_predicated && !step.it.indirect_descriptor);
            continue;
        }
        while at < steps.len() && goes_on(steps[start], steps[at], grf) {
            let (reads, writes) = (std::mem::take(&mut steps[at].reads), std::mem::take(&mut steps[at].writes));
            steps[start].reads.add(&reads);
            steps[start].writes.add(&writes);
            (steps[at - 1].it.atomic, at) = (true, at + 1);
        }
        if platform.has(Feature::WaMatrixSources) {
            let (right, first) = (steps[start].it.operands[RIGHT].number, &mut *steps[start]);
            first.reads.push(registers(right, KEPT_REGISTERS, grf));
            additions.extend(kept.is_none().then(|| (start, refresh(right, grf))));
            if first.it.rows == ROWS && (first.it.atomic || kept.is_none_or(|it| it == right)) {
                additions.push((start, dummy(first, &rights, grf)));
            }
            kept = Some(right);
        }
    }
    additions
}

fn registers(first: u32, count: u32, grf: u32) -> Range<u32> {
    first * grf..(first + count) * grf
}

/// Whether a product can join the chain that starts with `first`.
fn goes_on(first: &Step, next: &Step, grf: u32) -> bool {
    let (own, theirs) = (&first.it, &next.it);
    let is_alike = Instruction { atomic: false, ..own.with(()) } == theirs.with(())
        && own.operands.iter().zip(&theirs.operands).all(|(a, b)| a.r#type == b.r#type)
        && own.operands[RIGHT] == theirs.operands[RIGHT];
    let right = registers(own.operands[RIGHT].number, KEPT_REGISTERS, grf);
    // A result may be its own sum, and overlaps nothing else.
    let is_apart = |step: &Step, result: &Operand| {
        let start = result.number * grf;
        let is_own_sum = |it: &Range<u32>| it.start == start && step.it.operands[SUM].number == result.number;
        let Some(written) = step.writes.ranges.iter().find(|it| it.start == start) else { return false };
        let overlaps = step.reads.ranges.iter().filter(|it| it.start < written.end && written.start < it.end);
        overlaps.clone().count() <= 1 && overlaps.clone().all(|it| is_own_sum(it) && it == written)
    };
    is_alike
        && (own.rows, own.predicate) == (ROWS, NativePredicate::None)
        && next.reads.ranges.contains(&right)
        && is_apart(first, &own.operands[0])
        && is_apart(next, &theirs.operands[0])
        && !(next.reads.meets(&first.writes) || next.writes.meets(&first.writes) || next.writes.meets(&first.reads))
}

/// To write a register of the right matrix makes the unit read it again.
fn refresh(right: u32, grf: u32) -> Step {
    let mut it = Instruction { lanes: 8, ..Instruction::blank(NativeOpcode::Mov) };
    let own = Operand { place: OperandPlace::General, r#type: NativeType::Ud, number: right, ..it.operands[0] };
    (it.operands[0], it.operands[1]) = (Operand { stride: 1, ..own }, Operand { vertical: 1, width: 1, ..own });
    let mut step = Step::new(it, Control::None);
    [&mut step.reads, &mut step.writes].into_iter().for_each(|it| it.push(registers(right, 1, grf)));
    step
}

/// A product of other matrices, whose result the chain's first product neither sees nor leaves. It starts the chain.
fn dummy(first: &mut Step, rights: &[u32], grf: u32) -> Step {
    let (mut it, result) = (Instruction { atomic: true, ..first.it.clone() }, first.it.operands[0]);
    // `r0` is no product's matrix.
    let number = if result.r#type.bytes() < 4 || rights.contains(&result.number) { 0 } else { result.number };
    it.operands[SUM] = Operand { place: OperandPlace::Architecture, number: NULL, byte: 0, ..it.operands[SUM] };
    it.operands[RIGHT..].iter_mut().for_each(|it| (it.number, it.byte) = (number, 0));
    let (mut reads, writes): (Bytes, _) = (std::mem::take(&mut first.reads), std::mem::take(&mut first.writes));
    // The product reads its sum before this one writes it, as long as the two are fetched together.
    let is_aligned = reads.meets(&writes);
    reads.push(registers(number, KEPT_REGISTERS, grf));
    Step { reads, writes, is_aligned, ..Step::new(it, Control::None) }
}
