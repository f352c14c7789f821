//! With `wa_no_mask`, a thread that has no lane on can run unmasked instructions after a nested branch. Those whose
//! effects outlast their block get a predicate that says whether any lane is on.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::finalize::build::Builder;
use crate::finalize::code::{Arg, Control, Home, Op, Place, Routine, Var};
use crate::finalize::flow::Flow;
use crate::native::form_of;
use crate::tables::effects::PredicateUse;
use crate::tables::native::{Kind, Mark, NativeOpcode};
use crate::tables::{NativeCondition, NativePredicate, NativeType};
use crate::visa::Region;

struct Guard<'a> {
    builder: &'a mut Builder,
    simd: u32,
    /// The block's flag, with the bits that it has.
    flag: Option<(Var, u32)>,
}

/// For each of so many positions, how many of the ranges have it.
fn depths(ranges: impl Iterator<Item = Range<usize>>, positions: usize) -> Vec<i32> {
    let mut depths = vec![0; positions + 1];
    for range in ranges {
        depths[range.start] += 1;
        depths[range.end] -= 1;
    }
    (1..positions).for_each(|at| depths[at] += depths[at - 1]);
    depths
}

/// Not 0 where lanes wait that left while others were waiting elsewhere, and in all subroutines.
fn exposure(ops: &[Op]) -> Vec<i32> {
    let (waits, mut starts) = (Flow::of(ops).waits, BTreeMap::new());
    for wait in &waits {
        starts.entry(wait.end).and_modify(|it: &mut usize| *it = wait.start.min(*it)).or_insert(wait.start);
    }
    let open = depths(starts.into_iter().map(|(end, start)| start..end), ops.len());
    let branches = (0..ops.len()).filter(|&at| matches!(ops[at].control, Control::Goto(_) | Control::Loop { .. }));
    let nested = branches.zip(waits).filter(|&(at, _)| open[at] > 1).map(|it| it.1);
    let subroutines = ops.iter().position(|op| matches!(op.control, Control::Subroutine(_)));
    depths(nested.chain(subroutines.map(|at| at..ops.len())), ops.len())
}

/// For each variable, whether more than one block can use it.
fn lasting(Routine { variables, ops, .. }: &Routine) -> Vec<bool> {
    let (mut lasts, mut blocks): (Vec<_>, Vec<_>) = variables.iter().map(|it| (it.home != Home::Free, None)).unzip();
    let mut block = 0;
    for op in ops {
        op.each_access(variables, |it| lasts[it.var.index()] |= *blocks[it.var.index()].get_or_insert(block) != block);
        block += usize::from(op.ends_block());
    }
    lasts
}

pub(super) fn guard_unmasked(builder: &mut Builder, simd: u32) -> Result<(), String> {
    let exposure = exposure(&builder.routine.ops);
    let exposed = builder.routine.ops.iter().zip(&exposure).filter(|(op, depth)| **depth != 0 && op.it.no_mask).count();
    if exposed == 0 {
        return Ok(());
    }
    let lasts = lasting(&builder.routine);
    let (ops, mut guard) = (builder.take_ops(2 * exposed), Guard { builder, simd, flag: None });
    for (op, exposure) in ops.into_iter().zip(exposure) {
        let has_result = match op.args[0].place {
            Place::Variable(var) | Place::Flag(var) => lasts[var.index()],
            Place::Architecture(it) => {
                guard.builder.encoding.register(it).is_none_or(|it| it.kind != Kind::Accumulator)
            }
            _ => false,
        };
        let written = op.flag.filter(|it| it.1 == PredicateUse::Written && lasts[it.0.index()]).map(|it| it.0);
        let reaches_out = matches!(op.it.opcode, NativeOpcode::Send | NativeOpcode::Sendc)
            || op.args.iter().any(|it| matches!(it.place, Place::Indirect(..)));
        if op.ends_block() {
            guard.flag = None;
        }
        if exposure == 0 || !op.it.no_mask || op.ends_block() || !(has_result || written.is_some() || reaches_out) {
            guard.builder.push(op);
        } else if op.flag.is_none() && !form_of(op.it.opcode, guard.builder.platform)?.is(Mark::Chooses) {
            guard.under(false, |builder| {
                builder.push(op);
                Ok(())
            })?;
        } else if op.is_guarded() {
            guard.narrow(op)?;
        } else {
            guard.undo(op, written)?;
        }
    }
    Ok(())
}

impl Guard<'_> {
    fn bits(&self, flag: Var) -> Arg {
        let is_wide = self.builder.routine.variables[flag.index()].bytes.end > 2;
        Arg::new(Place::Flag(flag), if is_wide { NativeType::Ud } else { NativeType::Uw }, Region::SCALAR)
    }

    /// What `add` adds runs only if a lane is on, or with `is_inverted` only if none is.
    fn under(&mut self, is_inverted: bool, add: impl FnOnce(&mut Builder) -> Result<(), String>) -> Result<(), String> {
        let first = self.builder.routine.ops.len();
        add(self.builder)?;
        let ops = self.builder.routine.ops.split_off(first);
        let least = ops.iter().map(|op| op.it.lanes).fold(self.simd.max(16), u32::max);
        if self.flag.is_none_or(|it| it.1 < least) {
            let (flag, word) = (self.builder.local(least / 8, true), self.builder.header.element(NativeType::Uw, 0));
            self.builder.scalar(NativeOpcode::Mov, &[self.bits(flag), Arg::immediate(0, NativeType::Uw)])?;
            let mut test = Op::new(NativeOpcode::Cmp, self.simd, &[Arg::null(NativeType::Uw), word, word]);
            (test.flag, test.it.condition) = (Some((flag, PredicateUse::Written)), NativeCondition::Eq);
            self.builder.add(test)?;
            self.flag = Some((flag, least));
        }
        let (flag, bits) = self.flag.expect("it was made");
        for mut op in ops {
            op.it.predicate = if bits == 16 { NativePredicate::Any16h } else { NativePredicate::Any32h };
            (op.flag, op.it.inverted, op.is_sure) = (Some((flag, PredicateUse::Masks)), is_inverted, !is_inverted);
            self.builder.push(op);
        }
        Ok(())
    }

    /// Its own predicate is replaced by one that is false if no lane is on.
    fn narrow(&mut self, mut op: Op) -> Result<(), String> {
        let (own, both) = (op.flag.expect("it has a predicate").0, self.builder.flag_for(&op));
        let (own, bits) = (self.bits(own), self.bits(both));
        let opcode = if op.it.inverted { NativeOpcode::Not } else { NativeOpcode::Mov };
        self.builder.scalar(NativeOpcode::Mov, &[bits, Arg::immediate(0, NativeType::Uw)])?;
        self.under(false, |builder| builder.scalar(opcode, &[bits, own.cast(bits.ty)]))?;
        (op.flag, op.it.inverted) = (Some((both, PredicateUse::Masks)), false);
        self.builder.push(op);
        Ok(())
    }

    /// It can have no predicate, so what it overwrites is put back.
    fn undo(&mut self, op: Op, written: Option<Var>) -> Result<(), String> {
        let (result, bytes) = (op.args[0], op.args[0].hull(op.it.lanes).len() as u32);
        let flag = written.map(|it| self.bits(it)).or(matches!(result.place, Place::Flag(_)).then_some(result));
        let flag = flag.map(|it| (it, self.builder.temporary(it.ty, 1)));
        let start = result.offset % self.builder.grf();
        let saved = result.variable().map(|_| Arg::scalar(self.builder.local(start + bytes, false), start, result.ty));
        flag.map_or(Ok(()), |(own, saved)| self.builder.scalar(NativeOpcode::Mov, &[saved, own]))?;
        saved.map_or(Ok(()), |saved| self.builder.copy_bytes(saved, result, bytes))?;
        self.builder.push(op);
        self.under(true, |builder| {
            flag.map_or(Ok(()), |(own, saved)| builder.scalar(NativeOpcode::Mov, &[own, saved]))?;
            saved.map_or(Ok(()), |saved| builder.copy_bytes(result, saved, bytes))
        })
    }
}
