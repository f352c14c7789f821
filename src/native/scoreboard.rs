//! Checks that each dependence on an unfinished instruction is covered, on every path.

use std::collections::{BTreeMap, BTreeSet};

use super::facts::{Facts, Survey, Use};
use super::finding::Finding;
use super::footprint::{Register, shared};
use super::paths::{Paths, Witness};
use super::waits::Tokens;
use crate::tables::Pipe;
use crate::tables::native::{Encoding, Kind};

#[derive(Clone, Copy, strum::Display)]
#[strum(serialize_all = "snake_case")]
enum Hazard {
    ReadAfterWrite,
    WriteAfterWrite,
    WriteAfterRead,
    /// The use of a register that the whole thread's work depends on, or the instruction after it.
    StateRegister,
    /// An instruction that needs the pipes empty, or the one after an instruction that must have finished.
    EmptyPipes,
    /// A jump to code that is not known, which takes it that no token is held.
    PendingAtCall,
    /// A write to the payload of a message that reads it late.
    PayloadReuse,
    /// A write of bytes, which reads their neighbours.
    MergedWrite,
    /// A message that can overtake an earlier one of its block.
    MessageOrder,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Access {
    /// Those that a message makes after it has said that it has read its sources.
    LateReads,
    Reads,
    Writes,
}

/// Why an access may still be to come.
#[derive(Clone, Copy, PartialEq)]
enum Pending {
    /// It, or the probe that follows it, is so many instructions back in this pipe.
    InOrder(Pipe, u32),
    /// A bit for each token that is released no sooner.
    Until(u32),
    /// Its token has released the sources, and no probe has followed.
    Unprobed,
}

/// An instruction, its access, and the path's witness.
type Key = (usize, Access, Witness);
/// In the order of the keys.
type State = Vec<Entry>;

#[derive(Clone, Copy)]
struct Entry {
    key: Key,
    pending: Pending,
    /// That of the access, from [`Facts::outlines`].
    outline: u64,
}

struct Checker<'a> {
    survey: &'a Survey,
    facts: &'a [Facts],
    encoding: &'static Encoding,
}

pub(super) fn check(survey: &Survey, encoding: &'static Encoding, paths: &Paths) -> Vec<Finding> {
    Checker { survey, facts: &survey.facts, encoding }.run(paths)
}

/// Adds what may be pending on another path, and says whether that is news.
fn merge(state: &mut State, theirs: Entry) -> bool {
    if state.last().is_none_or(|last| last.key < theirs.key) {
        state.push(theirs);
        return true;
    }
    let own = match state.binary_search_by_key(&theirs.key, |it| it.key) {
        Ok(at) => &mut state[at].pending,
        Err(at) => {
            state.insert(at, theirs);
            return true;
        }
    };
    let joined = match (*own, theirs.pending) {
        (Pending::InOrder(pipe, own), Pending::InOrder(_, age)) => Pending::InOrder(pipe, own.min(age)),
        (Pending::Until(own), Pending::Until(tokens)) => Pending::Until(own & tokens),
        (own @ Pending::Until(_), _) | (own, Pending::InOrder(..)) => own,
        (_, theirs) => theirs,
    };
    std::mem::replace(own, joined) != joined
}

impl Checker<'_> {
    fn run(&self, paths: &Paths) -> Vec<Finding> {
        // States are kept only where blocks start. What nothing leads to starts with nothing pending.
        let (count, mut found, mut state) = (self.facts.len(), BTreeMap::new(), State::new());
        let firsts: Vec<_> = (0..count).filter(|&at| paths.is_start[at]).chain([count]).collect();
        let (mut starts, mut block_at) = (vec![State::new(); firsts.len()], vec![0; count + 1]);
        (0..).zip(&firsts).for_each(|(block, &at): (u32, _)| block_at[at] = block);
        // The blocks from `unseen` on wait for their first turn, and `waiting` has those that need another.
        let (mut unseen, mut waiting) = (0..firsts.len() - 1, BTreeSet::new());
        while let Some(block) = waiting.pop_first().or_else(|| unseen.next()) {
            let (first, end) = (firsts[block], firsts[block + 1]);
            state.clone_from(&starts[block]);
            for at in first..end {
                self.wait(at, &mut state);
                if let Some(finding) = self.uncovered(first, at, &state, paths.leaves(at)) {
                    found.insert(at, finding);
                }
                self.issue(at, &mut state);
            }
            let mut ways = (Witness::default(), paths.after(end - 1, Witness::default()));
            if ways.1.iter().any(|it| it.0 == end) && starts[block + 1].is_empty() {
                starts[block + 1].reserve_exact(state.len());
            }
            for &entry @ Entry { key: (earlier, access, witness), pending, .. } in &state {
                if witness != ways.0 {
                    ways = (witness, paths.after(end - 1, witness));
                }
                // A jump takes longer than the pipes that are in order.
                let lasts = |it: &&(usize, Witness)| it.0 == end || !matches!(pending, Pending::InOrder(..));
                for &(next, witness) in ways.1.iter().filter(lasts) {
                    let next = block_at[next] as usize;
                    if merge(&mut starts[next], Entry { key: (earlier, access, witness), ..entry })
                        && next < unseen.start
                    {
                        waiting.insert(next);
                    }
                }
            }
        }
        found.into_values().collect()
    }

    /// Drops what has finished when the instruction starts.
    fn wait(&self, at: usize, state: &mut State) {
        let it @ Facts { awaited: pipe, tokens: Tokens { finished, read, .. }, .. } = &self.facts[at];
        if u32::from(it.distance) | finished | read == 0 {
            return;
        }
        state.retain_mut(|&mut Entry { key: (_, access, _), ref mut pending, .. }| match *pending {
            Pending::InOrder(own, age) => {
                !(1..=age).contains(&it.distance.into()) || pipe.is_some_and(|pipe| pipe != own)
            }
            Pending::Until(tokens) if tokens & finished != 0 => false,
            Pending::Until(tokens) if tokens & read != 0 && access == Access::LateReads => {
                *pending = Pending::Unprobed;
                true
            }
            Pending::Until(tokens) => tokens & read == 0 || access == Access::Writes,
            Pending::Unprobed => true,
        });
    }

    /// Whether two instructions that are out of order read their sources one after the other.
    fn share_unit(&self, a: usize, b: usize) -> bool {
        self.facts[a].pipe == self.facts[b].pipe && self.facts[a].unit == self.facts[b].unit
    }

    /// The block starts at `first`.
    fn uncovered(&self, first: usize, at: usize, state: &State, leaves: bool) -> Option<Finding> {
        let [reads, writes] = if leaves { [u64::MAX; 2] } else { self.facts[at].outlines };
        let may_meet = |it: &&Entry| {
            // A pipe that is in order keeps a write behind what has entered it before.
            let is_ahead = matches!(it.pending, Pending::InOrder(pipe, _) if pipe == self.facts[at].pipe && it.key.1 != Access::LateReads);
            let (reads, overwritten) =
                (if it.key.1 == Access::Writes { reads } else { 0 }, if is_ahead { 0 } else { writes });
            it.outline & (reads | overwritten) != 0 || it.outline == u64::MAX || writes == u64::MAX
        };
        state.iter().rev().filter(may_meet).find_map(|&Entry { key: key @ (earlier, access, _), pending, .. }| {
            let (hazard, register) = match access {
                Access::Writes
                    if self.facts[at].can_overtake
                        && self.facts[earlier].can_be_overtaken
                        && (first..at).contains(&earlier) =>
                {
                    (Hazard::MessageOrder, self.survey.used(earlier, Use::Writes).first()?.0)
                }
                Access::LateReads if self.facts[at].pipe == Pipe::Sent => return None,
                Access::LateReads => {
                    let mut written = shared(self.survey.used(at, Use::Writes), self.survey.used(earlier, Use::Reads));
                    (Hazard::PayloadReuse, written.find(|it| it.kind == Kind::General)?)
                }
                _ => self.hazard(at, key, pending, leaves)?,
            };
            let remedy = match pending {
                Pending::InOrder(pipe, age) => format!("a distance of at most {age} in the {pipe} pipe"),
                Pending::Until(0) => "a token, which that one lacks".to_owned(),
                Pending::Until(_) => {
                    let part = if access == Access::Writes { "dst" } else { "src" };
                    format!("`${}.{part}`", self.facts[earlier].token)
                }
                Pending::Unprobed => "a read of the payload into `null` first".to_owned(),
            };
            let message = format!("{} needs {remedy}.", self.name(register));
            Some(Finding { at, rule: hazard.to_string(), message, earlier: Some(earlier) })
        })
    }

    fn hazard(
        &self,
        at: usize,
        (earlier, access, witness): Key,
        pending: Pending,
        leaves: bool,
    ) -> Option<(Hazard, Register)> {
        let (own, theirs, is_write) = (&self.facts[at], &self.facts[earlier], access == Access::Writes);
        let is_in_order = matches!(pending, Pending::InOrder(..));
        let is_behind =
            if is_in_order || is_write { is_in_order && own.pipe == theirs.pipe } else { self.share_unit(at, earlier) };
        let used = self.survey.used(earlier, if is_write { Use::Writes } else { Use::Reads });
        // The hardware itself makes a read of a flag or an accumulator wait, but only for a pipe that is in order.
        let is_late_flag = |register: &Register| {
            register.kind == Kind::Flag
                && is_write
                && !is_in_order
                && theirs.pipe == Pipe::Math
                && own.pipe != Pipe::Math
        };
        let is_unguarded =
            |register: &Register| matches!(register.kind, Kind::General | Kind::Scalar) || is_late_flag(register);
        // A lane reads only what was written for it, unless one of the two ignores the mask.
        let meets = witness.lane.is_none() || self.facts[at].no_mask || self.facts[earlier].no_mask;
        let read = shared(self.survey.used(at, Use::Reads), used).find(is_unguarded).filter(|_| is_write && meets);
        let written = shared(self.survey.used(at, Use::Writes), used).find(|it| match it.kind {
            Kind::General | Kind::Scalar => true,
            Kind::Address => !is_write,
            Kind::Accumulator | Kind::Flag => is_in_order || is_late_flag(it),
            Kind::Plain | Kind::State | Kind::Drained => false,
        });
        // The writes of an atomic run are combined.
        let is_merged = is_write && matches!(pending, Pending::InOrder(_, 1..));
        if let Some(register) =
            shared(self.survey.used(at, Use::Merged), used).find(|it| is_merged && it.kind == Kind::General)
        {
            return Some((Hazard::MergedWrite, register));
        }
        Some(match (read, written.filter(|_| !is_behind)) {
            (Some(register), _) => (Hazard::ReadAfterWrite, register),
            (_, Some(register)) if is_write => (Hazard::WriteAfterWrite, register),
            (_, Some(register)) => (Hazard::WriteAfterRead, register),
            _ if is_in_order && (own.drains || theirs.is_awaited) => (Hazard::EmptyPipes, used.first()?.0),
            _ if is_in_order => (
                Hazard::StateRegister,
                self.state_register(at)
                    .or_else(|| self.drained_register(at))
                    .or_else(|| self.state_register(earlier))?,
            ),
            _ if leaves => (Hazard::PendingAtCall, used.first()?.0),
            _ => return None,
        })
    }

    fn state_register(&self, at: usize) -> Option<Register> {
        let [reads, writes] = [Use::Reads, Use::Writes].map(|usage| self.survey.used(at, usage));
        reads.iter().chain(writes).map(|&(register, _)| register).find(|register| register.kind == Kind::State)
    }

    fn drained_register(&self, at: usize) -> Option<Register> {
        self.survey.used(at, Use::Writes).iter().map(|&(register, _)| register).find(|it| it.kind == Kind::Drained)
    }

    fn name(&self, Register { kind, number }: Register) -> String {
        let file = self.encoding.register(number).filter(|_| kind != Kind::General);
        file.map_or_else(|| format!("r{number}"), |file| file.name(number))
    }

    /// Adds the instruction to what is pending.
    fn issue(&self, at: usize, state: &mut State) {
        let own = &self.facts[at];
        if own.pipe == Pipe::None {
            return;
        }
        // A run of atomic instructions and the one after it count as one.
        let (step, token) = (u32::from(!own.atomic), own.tokens.set);
        let is_probed = |&Entry { key: (earlier, ..), pending, .. }: &Entry| {
            let last = self.survey.used(earlier, Use::Reads).iter().rfind(|it| it.0.kind == Kind::General);
            pending == Pending::Unprobed
                && self.survey.used(at, Use::Probes).iter().any(|probe| last.is_some_and(|it| it.0 == probe.0))
        };
        let probes = !self.survey.used(at, Use::Probes).is_empty() && state.iter().any(is_probed);
        state.retain_mut(|&mut Entry { key: (earlier, access, _), ref mut pending, .. }| {
            match (&mut *pending, own.depth) {
                (Pending::InOrder(pipe, age), Some(depth)) if *pipe == own.pipe => {
                    *age += step;
                    *age <= depth
                }
                (Pending::Until(tokens), None) => {
                    let is_ahead = match access {
                        Access::LateReads => own.reads_late,
                        Access::Reads => self.share_unit(at, earlier),
                        Access::Writes => self.share_unit(at, earlier) && own.pipe == Pipe::Systolic,
                    };
                    *tokens |= if is_ahead { token } else { 0 };
                    true
                }
                (Pending::Unprobed, _) if probes => {
                    *pending = Pending::InOrder(own.pipe, step);
                    true
                }
                // The finalizer adds no probe before a message.
                (Pending::Unprobed, _) => !own.reads_late,
                _ => true,
            }
        });
        let pending = if own.depth.is_some() { Pending::InOrder(own.pipe, step) } else { Pending::Until(token) };
        let [reads, writes] = [Use::Reads, Use::Writes].map(|usage| self.survey.used(at, usage));
        let accesses = [
            (Access::LateReads, own.reads_late),
            (Access::Reads, !reads.is_empty()),
            (Access::Writes, own.depth.is_some() || !writes.is_empty()),
        ];
        for (access, _) in accesses.into_iter().filter(|it| it.1) {
            let (key, outline) =
                ((at, access, Witness::default()), own.outlines[usize::from(access == Access::Writes)]);
            let entry = Entry { key, pending, outline };
            if state.last().is_none_or(|last| last.key < key) {
                state.push(entry);
                continue;
            }
            match state.binary_search_by_key(&key, |it| it.key) {
                Ok(place) => state[place] = entry,
                Err(place) => state.insert(place, entry),
            }
        }
    }
}
