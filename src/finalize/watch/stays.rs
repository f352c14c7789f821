//! Where and for how long registers hold the watched values, in code that has its registers.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::sought::{Making, Sought, Value, bytes, runs};
use super::ways::Ways;
use crate::finalize::build::Builder;
use crate::finalize::code::{Access, Control, Op, Place, Var};
use crate::finalize::liveness::Liveness;
use crate::visa::Watch;

/// A stay that counts instructions. A span has those whose numbers are above its start, up to its end.
#[derive(Clone, Default)]
pub(in crate::finalize) struct Found {
    pub(super) address: u32,
    pub(super) spans: Vec<Range<u32>>,
    /// The number of the instruction that completes the value, if one does.
    writer: Option<u32>,
}

struct Candidate<'a> {
    index: usize,
    watch: Watch,
    var: Option<Var>,
    address: u32,
    start: usize,
    writers: &'a [u32],
    /// See [`Ways::end`].
    calm: usize,
    /// The position after the instruction that overwrites it, once that is known.
    end: Option<usize>,
}

/// What last happened to a byte of the registers.
#[derive(Clone, Copy, Default)]
struct History {
    writer: u32,
    owner: Option<Var>,
    /// The position after the last write, and after the last that was unmasked or another variable's.
    written: usize,
    calm: usize,
}

struct Sweep<'a> {
    builder: &'a Builder,
    addresses: &'a [u32],
    liveness: &'a Liveness,
    candidates: Vec<Candidate<'a>>,
    history: Vec<History>,
    /// For each register, the candidates that may still be in it.
    tenants: Vec<Vec<usize>>,
    /// The position after the last call.
    called: usize,
    /// See [`gaps`].
    gaps: Vec<Range<usize>>,
}

/// One for each watch. It then numbers the instructions by their positions, from `base + 1`.
pub(in crate::finalize) fn find(
    builder: &mut Builder,
    sought: &Sought,
    addresses: &[u32],
    registers: u32,
    base: u32,
) -> Vec<Found> {
    let (ops, liveness) = (&builder.routine.ops, Liveness::of(&builder.routine, builder.platform));
    let mut positions = vec![None; sought.offsets.len() + 1];
    ops.iter().enumerate().for_each(|(at, op)| positions[op.number as usize] = Some(at));
    let mut sweep = Sweep {
        builder,
        addresses,
        liveness: &liveness,
        candidates: Vec::new(),
        history: vec![History::default(); (registers * builder.grf()) as usize],
        tenants: vec![Vec::new(); registers as usize],
        called: 0,
        gaps: gaps(ops),
    };
    let candidate =
        |(index, value): (usize, _)| sweep.candidate(index, Option::as_ref(value)?, &positions, &sought.offsets);
    sweep.candidates = sought.values.iter().enumerate().filter_map(candidate).collect();
    sweep.candidates.sort_by_key(|it| it.start);
    sweep.run();

    let (ways, mut found) = (Ways::of(ops), vec![Found::default(); sought.values.len()]);
    for it in sweep.candidates.iter().filter(|it| it.start < it.end.unwrap_or(ops.len())) {
        let end = ways.end(it.start..it.end.unwrap_or(ops.len()), it.calm);
        let gaps = sweep.gaps[sweep.gaps.partition_point(|gap| gap.end <= it.start)..]
            .iter()
            .take_while(|gap| gap.start < end);
        let starts = [it.start].into_iter().chain(gaps.clone().map(|gap| gap.end));
        let spans = starts.zip(gaps.map(|gap| gap.start).chain([end])).filter(|(start, end)| start < end);
        let spans = spans.map(|(start, end)| base + start as u32..base + end as u32).collect();
        let writer = (!it.writers.is_empty()).then_some(base + it.start as u32);
        found[it.index] = Found { address: it.address, spans, writer };
    }
    builder.routine.ops.iter_mut().zip(base + 1..).for_each(|(op, number)| op.number = number);
    found
}

/// Around each call on the stack, the instructions that save and restore registers. A value is in none meanwhile.
fn gaps(ops: &[Op]) -> Vec<Range<usize>> {
    let added = |op: &&Op| op.number == 0 && !op.ends_block();
    let around = |at: usize| {
        at - ops[..at].iter().rev().take_while(added).count()..at + 1 + ops[at + 1..].iter().take_while(added).count()
    };
    (0..ops.len()).filter(|&at| matches!(ops[at].control, Control::StackCall(_))).map(around).collect()
}

/// A value that passes through an accumulator never reaches its register.
pub(in crate::finalize) fn drop_accumulated(ops: &[Op], found: &mut [Found]) {
    let passing = ops.iter().filter(|op| matches!(op.args[0].place, Place::Architecture(_)));
    let numbers: FxHashSet<_> = passing.map(|op| op.number).collect();
    found.iter_mut().filter(|it| it.writer.is_some_and(|it| numbers.contains(&it))).for_each(|it| it.spans.clear());
}

impl<'a> Sweep<'a> {
    /// `positions` has where each numbered instruction is now, and `offsets` where its result was.
    fn candidate(
        &self,
        index: usize,
        value: &'a Value,
        positions: &[Option<usize>],
        offsets: &[u32],
    ) -> Option<Candidate<'a>> {
        let at_home = value.home.map(|(var, start)| (Some(var), self.addresses[var.index()] + start));
        let ((var, address), start, writers) = match &value.making {
            Making::Input(address) => ((value.home.map(|it| it.0), *address), 0, &[][..]),
            Making::Arrival(number) => {
                let start = positions[*number as usize]? + 1;
                let is_live = self.liveness.covers(value.home?.0, 2 * start as u32);
                (at_home.filter(|_| is_live)?, start, &[][..])
            }
            Making::Writers(writers) => {
                let last = writers.iter().try_fold(0, |last, &it| Some(positions[it as usize]?.max(last)))?;
                // Its result may since have been moved into a payload, or into the copy of a spilled variable.
                let op = &self.builder.routine.ops[last];
                let shift = op.args[0].offset.wrapping_sub(offsets[op.number as usize - 1]);
                let moved =
                    |var: Var| Some((Some(var), (self.addresses[var.index()] + value.home?.1).wrapping_add(shift)));
                (op.args[0].variable().map_or(at_home, moved)?, last + 1, &writers[..])
            }
        };
        let (watch, room) = (value.watch, self.history.len() as u32);
        let is_inside = address < room && bytes(watch, address).all(|byte| byte < room as usize);
        is_inside.then_some(Candidate { index, watch, var, address, start, writers, calm: 0, end: None })
    }

    fn run(&mut self) {
        let (routine, mut next, mut calls) = (&self.builder.routine, 0, self.liveness.calls.iter());
        for (at, op) in routine.ops.iter().enumerate() {
            while self.candidates.get(next).is_some_and(|it| it.start == at) {
                self.admit(next);
                next += 1;
            }
            match op.control {
                Control::Subroutine(_) => self.evict(at, |_| false),
                Control::Call(_) => {
                    let call = calls.next();
                    self.evict(at + 1, |var| call.is_some_and(|it| it.kept.contains(&var)));
                }
                Control::StackCall(_) => {
                    let mut restored = FxHashSet::default();
                    let restoring = routine.ops[at + 1..].iter().take_while(|it| it.number == 0);
                    restoring
                        .for_each(|it| it.each_write(&routine.variables, |access| _ = restored.insert(access.var)));
                    self.evict(at, |var| restored.contains(&var));
                }
                _ => {}
            }
            op.each_write(&routine.variables, |access| {
                if !routine.variables[access.var.index()].is_flag {
                    self.write(at, op, access);
                }
            });
        }
    }

    fn admit(&mut self, index: usize) {
        let (it, grf) = (&mut self.candidates[index], self.builder.grf() as usize);
        let history = || bytes(it.watch, it.address).map(|byte| self.history[byte]);
        if history().zip(it.writers).any(|(byte, &writer)| byte.writer != writer) {
            it.end = Some(it.start);
            return;
        }
        it.calm = history().map(|byte| byte.calm).fold(self.called, usize::max);
        let last = bytes(it.watch, it.address).last().unwrap_or(0);
        self.tenants[it.address as usize / grf..=last / grf].iter_mut().for_each(|all| all.push(index));
    }

    /// Ends the stays of all but the variables that it `keeps`.
    fn evict(&mut self, end: usize, keeps: impl Fn(Var) -> bool) {
        self.called = end;
        for all in &mut self.tenants {
            all.retain(|&index| {
                let it = &mut self.candidates[index];
                it.end = it.end.or((!it.var.is_some_and(&keeps)).then_some(end));
                it.end.is_none()
            });
        }
    }

    fn write(&mut self, at: usize, op: &Op, access: Access) {
        let (start, grf) = (self.addresses[access.var.index()] + access.start, self.builder.grf() as usize);
        let is_saved = self.gaps.get(self.gaps.partition_point(|it| it.end <= at)).is_some_and(|it| it.contains(&at));
        // A message's answer fills its last register.
        let end = |run: &Range<usize>| if op.args[0].extent > 0 { run.end.next_multiple_of(grf) } else { run.end };
        for run in runs(Access { start, ..access }) {
            let run = run.start..end(&run).min(self.history.len());
            for byte in self.history.iter_mut().take(run.end).skip(run.start) {
                let before = if byte.owner == Some(access.var) { byte.calm } else { byte.written };
                let calm = if op.it.no_mask { at + 1 } else { before };
                *byte = History { writer: op.number, owner: Some(access.var), written: at + 1, calm };
            }
            for all in self.tenants.iter_mut().take(run.end.div_ceil(grf)).skip(run.start / grf) {
                all.retain(|&index| {
                    let it = &mut self.candidates[index];
                    let is_hit = bytes(it.watch, it.address).any(|byte| run.contains(&byte));
                    it.end = it.end.or((is_hit && !is_saved).then_some(at + 1));
                    it.end.is_none()
                });
            }
        }
    }
}
