//! The accesses that may still be to come, as the check of the scoreboard goes through a block.

use super::paths::Witness;
use crate::tables::Pipe;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Access {
    /// Those that a message makes after it has said that it has read its sources.
    LateReads,
    Reads,
    Writes,
}

/// Why an access may still be to come.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Pending {
    /// It, or the probe that follows it, is so many instructions back in this pipe.
    InOrder(Pipe, u32),
    /// A bit for each token that is released no sooner.
    Until(u32),
    /// Its token has released the sources, and no probe has followed.
    Unprobed,
}

#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub instruction: u32,
    pub access: Access,
    pub witness: Witness,
    pub pending: Pending,
    /// That of the access, from [`super::facts::Facts::outlines`].
    pub outline: u64,
}

/// What is pending where a block starts, on any path there. It is in the order of the keys.
#[derive(Clone, Default)]
pub(super) struct Arrivals(Vec<Entry>);

/// A pipe that is in order. Its entries grow older, and leave, without being touched.
#[derive(Default)]
struct Queue {
    /// It counts the instructions that enter.
    clock: i32,
    /// What entered before this has left.
    left: i32,
    /// Each with when it entered, from the oldest.
    entries: Vec<(i32, Entry)>,
}

#[derive(Default)]
pub(super) struct State {
    queues: [Queue; Pipe::ALL.len()],
    /// A bit for each queue that may hold something.
    busy: u32,
    /// All that is not `InOrder`.
    pub loose: Vec<Entry>,
}

impl Entry {
    pub fn key(&self) -> u128 {
        (u128::from(self.instruction) << u8::BITS | self.access as u128) << u64::BITS | u128::from(self.witness.rank())
    }
}

impl Arrivals {
    /// Adds what may be pending on another path, and says whether that is news.
    pub fn merge(&mut self, theirs: Entry) -> bool {
        if self.0.last().is_none_or(|last| last.key() < theirs.key()) {
            self.0.push(theirs);
            return true;
        }
        let own = match self.0.binary_search_by_key(&theirs.key(), Entry::key) {
            Ok(at) => &mut self.0[at],
            Err(at) => {
                self.0.insert(at, theirs);
                return true;
            }
        };
        let joined = match (own.pending, theirs.pending) {
            (Pending::InOrder(pipe, own), Pending::InOrder(_, age)) => Pending::InOrder(pipe, own.min(age)),
            (Pending::Until(own), Pending::Until(tokens)) => Pending::Until(own & tokens),
            (own @ Pending::Until(_), _) | (own, Pending::InOrder(..)) => own,
            (_, theirs) => theirs,
        };
        std::mem::replace(&mut own.pending, joined) != joined
    }

    pub fn reserve(&mut self, count: usize) {
        self.0.reserve_exact(count.saturating_sub(self.0.len()));
    }
}

fn indices(mut bits: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let index = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        index
    })
}

impl State {
    pub fn start(&mut self, arrivals: &Arrivals) {
        indices(std::mem::take(&mut self.busy)).for_each(|pipe| self.queues[pipe].entries.clear());
        self.loose.clear();
        arrivals.0.iter().for_each(|&entry| self.add(entry));
    }

    #[inline]
    pub fn add(&mut self, entry: Entry) {
        let Pending::InOrder(pipe, age) = entry.pending else { return self.loose.push(entry) };
        let Queue { clock, left, entries } = &mut self.queues[pipe as usize];
        let entered = *clock - age as i32;
        *left = if entries.is_empty() { i32::MIN } else { *left };
        match entries.last() {
            Some(last) if last.0 > entered => {
                entries.insert(entries.partition_point(|it| it.0 <= entered), (entered, entry))
            }
            _ => entries.push((entered, entry)),
        }
        self.busy |= 1 << pipe as u32;
    }

    /// Drops what is at least so many instructions back in a pipe, or else in each.
    #[inline]
    pub fn finish(&mut self, pipe: Option<Pipe>, age: u32) {
        for pipe in indices(self.busy & pipe.map_or(u32::MAX, |it| 1 << it as u32)) {
            let Queue { clock, left, entries } = &mut self.queues[pipe];
            *left = (*left).max(*clock - age as i32 + 1);
            if entries.last().is_none_or(|it| it.0 < *left) {
                entries.clear();
                self.busy &= !(1 << pipe);
            }
        }
    }

    /// So many instructions enter a pipe of this depth.
    #[inline]
    pub fn advance(&mut self, pipe: Pipe, count: u32, depth: u32) {
        self.queues[pipe as usize].clock += count as i32;
        self.finish(Some(pipe), depth + 1);
    }

    /// Visits the entries that `selects` takes. It is told the pipe that an entry is in, and sees no age.
    #[inline]
    pub fn each(&self, selects: impl Fn(Option<Pipe>, &Entry) -> bool, mut visit: impl FnMut(Entry)) {
        self.loose.iter().filter(|it| selects(None, it)).for_each(|it| visit(*it));
        for index in indices(self.busy) {
            let (pipe, Queue { clock, left, entries }) = (Pipe::ALL[index], &self.queues[index]);
            for (entered, entry) in entries.iter().rev().take_while(|it| it.0 >= *left) {
                if selects(Some(pipe), entry) {
                    visit(Entry { pending: Pending::InOrder(pipe, (clock - entered) as u32), ..*entry });
                }
            }
        }
    }
}
