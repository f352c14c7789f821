//! Proves that each read of a variable meets its last write, and not that of another variable in the same register.
//!
//! It shares no analysis with the allocator. It follows one lane forward along every way, and notes what has become of
//! each byte of each variable. While the lane waits, every write that the thread can reach counts against it.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::finalize::code::{Access, Control, Home, Label, Op, Routine};

// What may be true of a byte, or of a flag's bit. With none of these, it was never written.
const MASKED: u8 = 1;
/// Lanes that are off have a value too, which a masked write does not give back.
const UNMASKED: u8 = 2;
const LOST_MASKED: u8 = MASKED << 2;
const LOST_UNMASKED: u8 = UNMASKED << 2;

/// The bits of the flags count from here, after the bytes of the general registers.
const FLAGS: u32 = 1 << 15;
const PAGE: u32 = 64;

type State = Vec<u8>;

struct Checker<'a> {
    routine: &'a Routine,
    addresses: &'a [u32],
    grf: u32,
    labels: FxHashMap<u32, usize>,
    /// Where each variable starts in a state. Those that outlast a block come first, and take `lasting` entries.
    entries: Vec<usize>,
    lasting: usize,
    /// For each page of places in the registers, the variables that lie there.
    tenants: FxHashMap<u32, Vec<usize>>,
    /// For each variable, the start of the only subroutine that uses it.
    owners: Vec<Option<usize>>,
    /// By position, the entries of other variables that the instruction's writes reach, in runs.
    victims: Vec<Vec<Range<usize>>>,
    /// By the position of a branch, the entries that a lane loses while it waits.
    losses: FxHashMap<usize, Vec<Range<usize>>>,
}

/// `addresses` has the byte of its register file at which each variable starts.
pub(in crate::finalize) fn check(routine: &Routine, addresses: &[u32], grf: u32) -> Result<(), String> {
    let (labels, tenants, victims, losses) = Default::default();
    let (entries, owners) = (vec![0; addresses.len() + 1], vec![None; addresses.len()]);
    let mut checker =
        Checker { routine, addresses, grf, labels, entries, lasting: 0, tenants, owners, victims, losses };
    let start = checker.survey();
    checker.victims = routine.ops.iter().map(|op| checker.victims_of(op)).collect();
    checker.run(0, &start).map(drop)
}

fn lose(entries: &mut [u8]) {
    entries.iter_mut().for_each(|it| *it = (*it | *it << 2) & (LOST_MASKED | LOST_UNMASKED));
}

/// Says whether `known` has grown.
fn join(known: &mut State, more: &[u8]) -> bool {
    let is_new = known.len() < more.len() || known.iter().zip(more).any(|(known, more)| more & !known != 0);
    known.resize(more.len(), 0);
    known.iter_mut().zip(more).for_each(|(known, more)| *known |= more);
    is_new
}

/// The same entries in order, in as few runs as can be.
fn joined(mut runs: Vec<Range<usize>>) -> Vec<Range<usize>> {
    runs.sort_unstable_by_key(|it| it.start);
    runs.dedup_by(|later, earlier| {
        (later.start <= earlier.end).then(|| earlier.end = earlier.end.max(later.end)).is_some()
    });
    runs.shrink_to_fit();
    runs
}

fn units(access: &Access) -> impl Iterator<Item = u32> {
    (0..access.count).map(|run| access.start + run * access.pitch).flat_map(|start| start..start + access.size)
}

impl Checker<'_> {
    fn size(&self, var: usize) -> usize {
        let variable = &self.routine.variables[var];
        variable.bytes.end as usize * if variable.is_flag { 8 } else { 1 }
    }

    fn place(&self, var: usize, unit: u32) -> u32 {
        unit + if self.routine.variables[var].is_flag { FLAGS + 8 * self.addresses[var] } else { self.addresses[var] }
    }

    fn places(&self, var: usize) -> Range<u32> {
        self.place(var, self.routine.variables[var].bytes.start)..self.place(var, self.size(var) as u32)
    }

    /// Gives the state at the start.
    fn survey(&mut self) -> State {
        let Routine { variables, ops, .. } = self.routine;
        let (mut is_used, mut subroutine) = (vec![false; variables.len()], 0);
        for (at, op) in ops.iter().enumerate() {
            if let Control::Label(label) | Control::Subroutine(label) = op.control {
                self.labels.insert(label.0, at);
            }
            subroutine = if matches!(op.control, Control::Subroutine(_)) { at } else { subroutine };
            for var in op.accesses(variables).iter().map(|it| it.var.index()) {
                let is_first = !std::mem::replace(&mut is_used[var], true) && variables[var].home == Home::Free;
                self.owners[var] = Some(subroutine).filter(|&it| is_first || self.owners[var] == Some(it));
            }
        }
        let mut order: Vec<_> = (0..variables.len()).filter(|&var| is_used[var]).collect();
        order.sort_by_key(|&var| variables[var].is_local);
        let mut state = State::new();
        for var in order {
            self.entries[var] = state.len();
            let places = self.places(var);
            for page in places.start / PAGE..places.end.div_ceil(PAGE) {
                self.tenants.entry(page).or_default().push(var);
            }
            let given = match variables[var].home {
                Home::Free => 0,
                Home::Input(_) => MASKED,
                Home::Reserved(_) => UNMASKED,
            };
            state.resize(state.len() + self.size(var), given);
            self.lasting = if variables[var].is_local { self.lasting } else { state.len() };
        }
        self.owners.iter_mut().zip(is_used).filter(|it| !it.1).for_each(|it| *it.0 = Some(usize::MAX));
        self.entries[variables.len()] = state.len();
        state.truncate(self.lasting);
        state
    }

    fn forget(&self, state: &mut State, var: usize) {
        if self.owners[var] != Some(usize::MAX) {
            state[self.entries[var]..][..self.size(var)].fill(0);
        }
    }

    /// An answer fills its last register.
    fn victims_of(&self, op: &Op) -> Vec<Range<usize>> {
        let (mut runs, is_answer) = (Vec::new(), op.args[0].extent > 0 && op.control == Control::None);
        for access in op.accesses(&self.routine.variables).iter().filter(|it| it.is_write) {
            let (var, end) = (access.var.index(), access.hull().end);
            let rest = end..if is_answer { end.next_multiple_of(self.grf) } else { end };
            for units in (0..access.count)
                .map(|run| access.start + run * access.pitch)
                .map(|it| it..it + access.size)
                .chain([rest])
            {
                let places = self.place(var, units.start)..self.place(var, units.end);
                let tenants = (places.start / PAGE..places.end.div_ceil(PAGE)).filter_map(|it| self.tenants.get(&it));
                for &other in tenants.flatten().filter(|&&it| it != var) {
                    let (theirs, entry) = (self.places(other), self.entries[other]);
                    let shared = places.start.max(theirs.start)..places.end.min(theirs.end);
                    let entry = |place: u32| entry + (place - self.place(other, 0)) as usize;
                    runs.extend((!shared.is_empty()).then(|| entry(shared.start)..entry(shared.end)));
                }
            }
        }
        joined(runs)
    }

    fn step(&self, state: &mut State, at: usize) -> Result<(), String> {
        let op = &self.routine.ops[at];
        for access in &op.accesses(&self.routine.variables) {
            let var = access.var.index();
            for unit in units(access).map(|unit| unit as usize).filter(|&unit| unit < self.size(var)) {
                let (entry, own) =
                    (&mut state[self.entries[var] + unit], if op.it.no_mask { UNMASKED } else { MASKED });
                match (access.is_write, access.is_partial) {
                    (false, _) if *entry & (LOST_MASKED | LOST_UNMASKED) != 0 => {
                        let opcode = op.it.opcode;
                        return Err(format!(
                            "the `{opcode}` at {at} reads variable {var}, which another has overwritten"
                        ));
                    }
                    (false, _) => {}
                    (true, false) if op.it.no_mask => *entry = own,
                    (true, false) => *entry = *entry & !LOST_MASKED | own,
                    (true, true) => *entry |= own,
                }
            }
        }
        self.victims[at].iter().for_each(|run| lose(&mut state[run.clone()]));
        Ok(())
    }

    /// The state of a lane that has waited from a branch until the thread came to `end`.
    fn waited(&mut self, state: &[u8], branch: usize, end: usize) -> State {
        let (ops, mut state) = (&self.routine.ops, state[..self.lasting].to_vec());
        if !self.losses.contains_key(&branch) {
            let (mut seen, mut open, mut lost) = (BTreeSet::new(), vec![(branch, end)], Vec::new());
            while let Some((at, end)) = open.pop() {
                if at >= end || !seen.insert(at) {
                    continue;
                }
                let op = &ops[at];
                let lasting = self.victims[at].iter().take_while(|it| it.start < self.lasting);
                lost.extend(lasting.map(|it| it.start..it.end.min(self.lasting)));
                open.extend(match op.control {
                    Control::Jump(it) | Control::Goto(it) | Control::Loop { start: it, .. } => {
                        Some((self.labels[&it.0], end))
                    }
                    Control::Call(it) => Some((self.labels[&it.0], ops.len())),
                    _ => None,
                });
                open.extend((op.control != Control::Leave).then_some((at + 1, end)));
            }
            self.losses.insert(branch, joined(lost));
        }
        self.losses[&branch].iter().for_each(|run| lose(&mut state[run.clone()]));
        state
    }

    /// Follows a subroutine, and gives the state at its end.
    fn run(&mut self, entry: usize, start: &[u8]) -> Result<State, String> {
        let (routine, mut first) = (self.routine, start.to_vec());
        first.resize(self.entries[routine.variables.len()], 0);
        (0..routine.variables.len())
            .filter(|&it| self.owners[it] == Some(entry))
            .for_each(|it| self.forget(&mut first, it));
        first.truncate(self.lasting);
        let (mut known, mut open, mut last) = (BTreeMap::from([(entry, first)]), BTreeSet::from([entry]), State::new());
        while let Some(start) = open.pop_first() {
            let (mut state, mut onward) = (known[&start].clone(), Vec::new());
            state.resize(self.entries[routine.variables.len()], 0);
            for (at, op) in routine.ops.iter().enumerate().skip(start) {
                self.step(&mut state, at)?;
                let position = |this: &Self, label: Label| this.labels[&label.0];
                match op.control {
                    Control::Label(_) if at > start => onward.push((at, state[..self.lasting].to_vec())),
                    Control::Jump(target) => onward.push((position(self, target), state[..self.lasting].to_vec())),
                    Control::Goto(target) => {
                        let end = position(self, target);
                        onward.push((end, self.waited(&state, at, end)));
                    }
                    Control::Loop { start, exit } => {
                        let end = position(self, exit);
                        onward.push((position(self, start), state[..self.lasting].to_vec()));
                        onward.push((end, self.waited(&state, at, end)));
                    }
                    Control::Call(callee) => {
                        let mut after = self.run(position(self, callee), &state[..self.lasting])?;
                        if op.flag.is_some() {
                            join(&mut after, &self.waited(&state, at, at + 1));
                        }
                        state[..after.len()].copy_from_slice(&after);
                    }
                    Control::StackCall(_) => {
                        let is_lost = |it: &&usize| !matches!(routine.variables[**it].home, Home::Reserved(_));
                        for &var in self.tenants.values().flatten().filter(is_lost) {
                            lose(&mut state[self.entries[var]..][..self.size(var)]);
                        }
                    }
                    Control::Leave => _ = join(&mut last, &state[..self.lasting]),
                    Control::Forget(var) => self.forget(&mut state, var.index()),
                    _ => {}
                }
                match op.control {
                    Control::Label(_) if at > start => break,
                    Control::Jump(_) | Control::Goto(_) if op.flag.is_none() => break,
                    Control::Loop { .. } | Control::Leave => break,
                    _ => {}
                }
            }
            for (at, state) in onward {
                let is_first = !known.contains_key(&at);
                open.extend((join(known.entry(at).or_default(), &state) || is_first).then_some(at));
            }
        }
        Ok(last)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::finalize::code::{Arg, Var, Variable};
    use crate::tables::NativeType;
    use crate::tables::effects::PredicateUse;
    use crate::tables::native::NativeOpcode;

    fn write(var: u32) -> Op {
        Op::new(NativeOpcode::Mov, 1, &[Arg::scalar(Var(var), 0, NativeType::Ud), Arg::dword(1)])
    }

    fn read(var: u32) -> Op {
        Op::new(NativeOpcode::Mov, 1, &[Arg::null(NativeType::Ud), Arg::scalar(Var(var), 0, NativeType::Ud)])
    }

    fn branch(control: Control) -> Op {
        Op { flag: Some((Var(2), PredicateUse::Masks)), ..Op::mark(control) }
    }

    fn label(number: u32) -> Op {
        Op::mark(Control::Label(Label(number)))
    }

    /// Whether variables 0 and 1 can have the same bytes.
    fn can_share(ops: &[Op]) -> bool {
        let variables = [false, false, true].map(|is_flag| Variable { is_flag, bytes: 0..4, ..Variable::default() });
        let routine = Routine { variables: variables.into(), ops: ops.into(), symbols: Vec::new() };
        assert_eq!(check(&routine, &[0, 4, 0], 32), Ok(()));
        check(&routine, &[0, 0, 0], 32).is_ok()
    }

    #[test]
    fn lives_that_overlap_are_found() {
        assert!(can_share(&[write(0), read(0), write(1), read(1), write(0), read(0)]));
        assert!(!can_share(&[write(0), write(1), read(0)]));
        assert!(!can_share(&[write(0), label(0), read(0), write(1), branch(Control::Jump(Label(0)))]));
    }

    #[test]
    fn a_waiting_lane_loses_what_the_others_overwrite() {
        let skipping = |control| [write(0), branch(control), write(1), read(1), write(0), label(0), read(0)];
        assert!(can_share(&skipping(Control::Jump(Label(0)))));
        assert!(!can_share(&skipping(Control::Goto(Label(0)))));
        let repeat = branch(Control::Loop { start: Label(0), exit: Label(1) });
        assert!(!can_share(&[label(0), write(1), read(1), write(0), repeat, label(1), read(0)]));
    }

    #[test]
    fn a_subroutine_is_followed() {
        let (call, leave) = (Op::mark(Control::Call(Label(0))), Op::mark(Control::Leave));
        let callee = [leave.clone(), Op::mark(Control::Subroutine(Label(0))), write(1), leave];
        assert!(can_share(&[&[call.clone(), write(0), read(0)], &callee[..]].concat()));
        assert!(!can_share(&[&[write(0), call, read(0)], &callee[..]].concat()));
    }
}
