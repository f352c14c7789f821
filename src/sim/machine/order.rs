//! Which accesses to global memory are ordered by fences, barriers and atomic operations.
//!
//! Within a work-group that is told by vector clocks. Between work-groups, any atomic operation is taken to see all
//! those before it, whatever their addresses. That can miss a race, and never invents one.

use std::sync::{Mutex, MutexGuard};

use rustc_hash::FxHashMap;

/// A clock has a row of times, one for each thread of the group, for each of these. The first is also that of local
/// memory, and the others are added when they are first needed.
#[derive(Clone, Copy)]
enum Row {
    /// What has happened.
    Done,
    /// The writes that the work-group can see.
    Fenced,
    /// Those that the device can see.
    Released,
    /// Not times but two counts of the groups in [`Publications`]: at the last atomic operation, and at the last one
    /// that a fence for the device has followed.
    Met,
}

const SEEN: usize = 0;
const ACQUIRED: usize = 1;

/// An access, by who made it and when.
#[derive(Clone, Copy)]
pub(crate) struct Event {
    pub group: u64,
    pub thread: usize,
    pub time: u32,
}

/// A thread, with what it knows of the others.
pub(crate) struct Observer<'a> {
    pub group: u64,
    pub thread: usize,
    pub threads: usize,
    pub clock: &'a mut Vec<u32>,
}

struct Publication {
    /// How many groups have made one before.
    rank: u32,
    threads: usize,
    clock: Vec<u32>,
}

/// By work-group, the join of its threads' clocks at their atomic operations on global memory.
#[derive(Default)]
pub(crate) struct Publications(Mutex<FxHashMap<u64, Publication>>);

impl Publications {
    fn lock(&self) -> MutexGuard<'_, FxHashMap<u64, Publication>> {
        self.0.lock().expect("no thread panics while it publishes")
    }
}

/// The work-group that has an index, of so many along each axis.
pub(crate) fn group_at(index: u64, [x, y, _]: [u32; 3]) -> [u32; 3] {
    let index = index as u32;
    [index % x, index / x % y, index / x / y]
}

pub(crate) fn join(clock: &mut Vec<u32>, other: &[u32]) {
    if clock.len() < other.len() {
        clock.resize(other.len(), 0);
    }
    clock.iter_mut().zip(other).for_each(|(own, other)| *own = (*own).max(*other));
}

impl Observer<'_> {
    fn get(&self, row: Row, index: usize) -> u32 {
        self.clock.get(row as usize * self.threads + index).copied().unwrap_or(0)
    }

    fn set(&mut self, row: Row, index: usize, value: u32) {
        self.clock.resize(Row::Met as usize * self.threads + 2, 0);
        self.clock[row as usize * self.threads + index] = value;
    }

    pub fn now(&self) -> Event {
        Event { group: self.group, thread: self.thread, time: self.clock[self.thread] }
    }

    /// A fence for the device also releases what other threads have shown this one.
    pub fn fence(&mut self, reaches_device: bool) {
        self.set(Row::Fenced, self.thread, self.clock[self.thread]);
        self.clock[self.thread] += 1;
        if reaches_device {
            (0..self.threads).for_each(|thread| self.set(Row::Released, thread, self.get(Row::Fenced, thread)));
            self.set(Row::Met, ACQUIRED, self.get(Row::Met, SEEN));
        }
    }

    /// After an atomic operation.
    pub fn publish(&mut self, all: &Publications) {
        let (mut all, threads) = (all.lock(), self.threads);
        let rank = all.len() as u32;
        let own = all.entry(self.group).or_insert_with(|| Publication { rank, threads, clock: Vec::new() });
        join(&mut own.clock, self.clock);
        self.set(Row::Met, SEEN, all.len() as u32);
        self.clock[self.thread] += 1;
    }

    /// Whether it is this thread's, or barriers have ordered it. Only a write needs a fence too.
    #[inline]
    pub fn follows_in_group(&self, earlier: Event, is_write: bool) -> bool {
        let row = if is_write { Row::Fenced } else { Row::Done };
        earlier.group == self.group && (earlier.thread == self.thread || earlier.time <= self.get(row, earlier.thread))
    }

    #[inline]
    pub fn follows(&self, earlier: Event, is_write: bool, all: &Publications) -> bool {
        self.follows_in_group(earlier, is_write) || self.follows_through_atomics(earlier, is_write, all)
    }

    #[cold]
    fn follows_through_atomics(&self, earlier: Event, is_write: bool, all: &Publications) -> bool {
        let (row, count) = match (is_write, earlier.group == self.group) {
            (false, _) => (Row::Done, SEEN),
            (true, true) => (Row::Fenced, SEEN),
            (true, false) => (Row::Released, ACQUIRED),
        };
        all.lock().get(&earlier.group).is_some_and(|it| {
            let known = it.clock.get(row as usize * it.threads + earlier.thread);
            it.rank < self.get(Row::Met, count) && known.is_some_and(|&known| earlier.time <= known)
        })
    }
}
