//! Checks that each dependence on an unfinished instruction is covered, on every path.

use std::collections::{BTreeMap, BTreeSet};

use smallvec::SmallVec;

use super::facts::{Facts, Survey, Use};
use super::finding::Finding;
use super::footprint::{Register, shared};
use super::paths::{Paths, Witness};
use super::pending::{Access, Arrivals, Entry, Pending, State};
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

struct Checker<'a> {
    survey: &'a Survey,
    encoding: &'static Encoding,
}

pub(super) fn check(survey: &Survey, encoding: &'static Encoding, paths: &Paths) -> Vec<Finding> {
    Checker { survey, encoding }.run(paths)
}

impl Checker<'_> {
    fn run(&self, paths: &Paths) -> Vec<Finding> {
        // States are kept only where blocks start. What nothing leads to starts with nothing pending.
        let (count, mut found, mut state) = (self.survey.facts.len(), BTreeMap::new(), State::default());
        let firsts: Vec<_> = (0..count).filter(|&at| paths.is_start[at]).chain([count]).collect();
        let (mut starts, mut block_at) = (vec![Arrivals::default(); firsts.len()], vec![0; count + 1]);
        (0..).zip(&firsts).for_each(|(block, &at): (u32, _)| block_at[at] = block);
        // The blocks from `unseen` on wait for their first turn, and `waiting` has those that need another.
        let (mut unseen, mut waiting) = (0..firsts.len() - 1, BTreeSet::new());
        let (mut leaving, mut ways) = (Vec::new(), Vec::new());
        while let Some(block) = waiting.pop_first().or_else(|| unseen.next()) {
            let (first, end) = (firsts[block], firsts[block + 1]);
            state.start(&starts[block]);
            for at in first..end {
                self.wait(at, &mut state);
                if let Some(finding) = self.uncovered(first, at, &state, at + 1 == end && paths.leaves(at)) {
                    found.insert(at, finding);
                }
                self.issue(at, &mut state);
            }
            ways.clear();
            state.each(|_, _| true, |entry| leaving.push(entry));
            leaving[state.loose.len()..].reverse();
            starts[block + 1].reserve(leaving.len());
            for entry in leaving.drain(..) {
                let known = ways.iter().position(|it: &(Witness, _)| it.0 == entry.witness).unwrap_or_else(|| {
                    ways.push((entry.witness, paths.after(end - 1, entry.witness)));
                    ways.len() - 1
                });
                // A jump takes longer than the pipes that are in order.
                let lasts = |it: &&(usize, Witness)| it.0 == end || !matches!(entry.pending, Pending::InOrder(..));
                for &(next, witness) in ways[known].1.iter().filter(lasts) {
                    let next = block_at[next] as usize;
                    if starts[next].merge(Entry { witness, ..entry }) && next < unseen.start {
                        waiting.insert(next);
                    }
                }
            }
        }
        found.into_values().collect()
    }

    /// Drops what has finished when the instruction starts.
    fn wait(&self, at: usize, state: &mut State) {
        let it @ Facts { tokens: Tokens { finished, read, .. }, .. } = &self.survey.facts[at];
        if it.distance > 0 {
            state.finish(it.awaited, it.distance.into());
        }
        if finished | read == 0 {
            return;
        }
        state.loose.retain_mut(|&mut Entry { access, ref mut pending, .. }| match *pending {
            Pending::Until(tokens) if tokens & finished != 0 => false,
            Pending::Until(tokens) if tokens & read != 0 && access == Access::LateReads => {
                *pending = Pending::Unprobed;
                true
            }
            Pending::Until(tokens) => tokens & read == 0 || access == Access::Writes,
            Pending::Unprobed | Pending::InOrder(..) => true,
        });
    }

    /// Whether two instructions that are out of order read their sources one after the other.
    fn share_unit(&self, a: usize, b: usize) -> bool {
        self.survey.facts[a].pipe == self.survey.facts[b].pipe && self.survey.facts[a].unit == self.survey.facts[b].unit
    }

    /// The block starts at `first`. Of several accesses, the finding names the last.
    fn uncovered(&self, first: usize, at: usize, state: &State, leaves: bool) -> Option<Finding> {
        let own = &self.survey.facts[at];
        let [reads, writes] = if leaves { [u64::MAX; 2] } else { own.outlines };
        // By the access. A pipe that is in order keeps a write behind what has entered it before.
        let (beside, behind) = ([writes, writes, reads | writes], [writes, 0, reads]);
        let may_meet = |pipe: Option<Pipe>, it: &Entry| {
            let outlines = if pipe == Some(own.pipe) { &behind } else { &beside };
            (it.outline & outlines[it.access as usize] != 0) | (it.outline == u64::MAX) | (writes == u64::MAX)
        };
        let mut last: Option<(Entry, Hazard, Register)> = None;
        state.each(may_meet, |entry| {
            if let Some((hazard, register)) = self.clash(first, at, &entry, leaves)
                && last.is_none_or(|it| it.0.key() < entry.key())
            {
                last = Some((entry, hazard, register));
            }
        });
        let (Entry { instruction, access, pending, .. }, hazard, register) = last?;
        let remedy = match pending {
            Pending::InOrder(pipe, age) => format!("a distance of at most {age} in the {pipe} pipe"),
            Pending::Until(0) => "a token, which that one lacks".to_owned(),
            Pending::Until(_) => {
                let part = if access == Access::Writes { "dst" } else { "src" };
                format!("`${}.{part}`", self.survey.facts[instruction as usize].token)
            }
            Pending::Unprobed => "a read of the payload into `null` first".to_owned(),
        };
        let message = format!("{} needs {remedy}.", self.name(register));
        Some(Finding { at, rule: hazard.to_string(), message, earlier: Some(instruction as usize) })
    }

    fn clash(&self, first: usize, at: usize, entry: &Entry, leaves: bool) -> Option<(Hazard, Register)> {
        let earlier = entry.instruction as usize;
        match entry.access {
            Access::Writes
                if self.survey.facts[at].can_overtake
                    && self.survey.facts[earlier].can_be_overtaken
                    && (first..at).contains(&earlier) =>
            {
                Some((Hazard::MessageOrder, self.survey.used(earlier, Use::Writes).first()?.0))
            }
            Access::LateReads if self.survey.facts[at].pipe == Pipe::Sent => None,
            Access::LateReads => {
                let mut written = shared(self.survey.used(at, Use::Writes), self.survey.used(earlier, Use::Reads));
                Some((Hazard::PayloadReuse, written.find(|it| it.kind == Kind::General)?))
            }
            _ => self.hazard(at, entry, leaves),
        }
    }

    fn hazard(&self, at: usize, entry: &Entry, leaves: bool) -> Option<(Hazard, Register)> {
        let (earlier, &Entry { access, witness, pending, .. }) = (entry.instruction as usize, entry);
        let (own, theirs, is_write) = (&self.survey.facts[at], &self.survey.facts[earlier], access == Access::Writes);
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
        let meets = witness.is_on() || self.survey.facts[at].no_mask || self.survey.facts[earlier].no_mask;
        let read = shared(self.survey.used(at, Use::Reads), used).find(is_unguarded).filter(|_| is_write && meets);
        let written = shared(self.survey.used(at, Use::Writes), used).find(|it| match it.kind {
            Kind::General | Kind::Scalar => true,
            Kind::Address => !is_write,
            Kind::Accumulator | Kind::Flag if is_in_order => {
                let mut queue = (earlier..at).filter(|&writer| self.survey.facts[writer].pipe == theirs.pipe);
                is_behind || !queue.any(|writer| self.was_read(writer, at, *it))
            }
            Kind::Accumulator | Kind::Flag => is_late_flag(it),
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

    /// Whether it wrote a flag or an accumulator that a later instruction, up to `at`, has read and so waited for.
    fn was_read(&self, writer: usize, at: usize, register: Register) -> bool {
        let first = self.encoding.first(Kind::Flag).filter(|_| register.kind == Kind::Flag);
        self.survey.used(writer, Use::Writes).iter().any(|it| it.0 == register)
            && (writer + 1..=at).any(|reader| {
                let predicate =
                    first.zip(self.survey.facts[reader].predicate).map(|(first, flag)| first + u32::from(flag));
                predicate == Some(register.number)
                    || shared(self.survey.used(reader, Use::Reads), self.survey.used(writer, Use::Writes))
                        .any(|it| it == register)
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
        let own = &self.survey.facts[at];
        if own.pipe == Pipe::None {
            return;
        }
        // A run of atomic instructions and the one after it count as one.
        let (step, token) = (u32::from(!own.atomic), own.tokens.set);
        let pending = own.depth.map_or(Pending::Until(token), |depth| {
            state.advance(own.pipe, step, depth);
            Pending::InOrder(own.pipe, step)
        });
        let is_probed = |it: &Entry| {
            let last =
                self.survey.used(it.instruction as usize, Use::Reads).iter().rfind(|it| it.0.kind == Kind::General);
            it.pending == Pending::Unprobed
                && self.survey.used(at, Use::Probes).iter().any(|probe| last.is_some_and(|it| it.0 == probe.0))
        };
        if !self.survey.used(at, Use::Probes).is_empty() && state.loose.iter().any(is_probed) {
            let probed: SmallVec<[_; 4]> = state.loose.extract_if(.., |it| it.pending == Pending::Unprobed).collect();
            probed.into_iter().for_each(|it| state.add(Entry { pending, ..it }));
        }
        if own.depth.is_none() || own.reads_late {
            state.loose.retain_mut(|it| self.outlasts(it, at));
        }
        let [reads, writes] = [Use::Reads, Use::Writes].map(|usage| self.survey.used(at, usage));
        let mut add = |access, outline| {
            state.add(Entry { instruction: at as u32, access, witness: Witness::default(), pending, outline });
        };
        if own.reads_late {
            add(Access::LateReads, own.outlines[0]);
        }
        if !reads.is_empty() {
            add(Access::Reads, own.outlines[0]);
        }
        if own.depth.is_some() || !writes.is_empty() {
            add(Access::Writes, own.outlines[1]);
        }
    }

    /// Whether an entry stays when an instruction is issued out of order. It also gets that one's token, if it is ahead.
    fn outlasts(&self, entry: &mut Entry, at: usize) -> bool {
        let (own, earlier) = (&self.survey.facts[at], entry.instruction as usize);
        let is_replaced = earlier == at && entry.witness == Witness::default();
        let Pending::Until(tokens) = &mut entry.pending else {
            // The finalizer adds no probe before a message.
            return !own.reads_late && !is_replaced;
        };
        let is_ahead = match entry.access {
            Access::LateReads => own.reads_late,
            Access::Reads => self.share_unit(at, earlier),
            Access::Writes => self.share_unit(at, earlier) && own.pipe == Pipe::Systolic,
        };
        *tokens |= if is_ahead && own.depth.is_none() { own.tokens.set } else { 0 };
        !is_replaced
    }
}
