//! The paths through a kernel that the hardware can take.
//!
//! A thread skips a block only if no lane is on, so not every sequence of jumps is possible: it cannot skip the place
//! where the lanes that were on last wait.

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::flow::Branch;
use crate::tables::NativePredicate;
use crate::tables::native::Instruction;

/// Each member is the instruction at which something waits, or else `ON`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Witness {
    /// A lane that was on where the path started.
    lane: u32,
    /// The lanes that were on last, while no lane is.
    last: u32,
}

const ON: u32 = u32::MAX;

impl Default for Witness {
    fn default() -> Self {
        Self { lane: ON, last: ON }
    }
}

impl Witness {
    pub fn is_on(self) -> bool {
        self.lane == ON
    }

    /// A number of its own, which is least where all is on.
    pub fn rank(self) -> u64 {
        u64::from(self.lane.wrapping_add(1)) << u32::BITS | u64::from(self.last.wrapping_add(1))
    }
}

/// How the thread leaves an instruction.
pub(super) struct Exit {
    /// Few have one.
    branch: Option<Box<Branch>>,
    is_predicated: bool,
    ends_thread: bool,
}

impl Exit {
    pub fn of(it: &Instruction, branch: Option<Branch>) -> Self {
        let is_predicated = it.predicate != NativePredicate::None;
        Self { branch: branch.map(Box::new), is_predicated, ends_thread: it.ends_thread }
    }

    fn branch(&self) -> Option<Branch> {
        self.branch.as_deref().copied()
    }
}

pub(super) struct Paths<'a> {
    code: &'a [Exit],
    /// For a return, the instructions after the calls that reach it.
    returns: FxHashMap<usize, Vec<usize>>,
    /// Whether lanes can wait at an instruction.
    is_awaited: Vec<bool>,
    /// Whether a block starts at an instruction.
    pub is_start: Vec<bool>,
}

impl<'a> Paths<'a> {
    pub fn new(code: &'a [Exit]) -> Self {
        let [is_awaited, is_start] = [(); 2].map(|()| vec![false; code.len() + 1]);
        let mut paths = Self { code, returns: FxHashMap::default(), is_awaited, is_start };
        for exit in code {
            if let Some(Branch::Park { until, .. }) = exit.branch() {
                paths.is_awaited[until] = true;
            }
        }
        let callee = |(at, exit): (usize, &Exit)| match exit.branch() {
            Some(Branch::Call(entry)) => Some((entry?, at + 1)),
            _ => None,
        };
        let mut calls: Vec<_> = code.iter().enumerate().filter_map(callee).collect();
        calls.sort_unstable();
        let mut seen_from = vec![None; if calls.is_empty() { 0 } else { code.len() }];
        for sites in calls.chunk_by(|a, b| a.0 == b.0) {
            let (entry, mut waiting) = (Some(sites[0].0), vec![sites[0].0]);
            while let Some(at) = waiting.pop() {
                if seen_from.get_mut(at).is_none_or(|seen| std::mem::replace(seen, entry) == entry) {
                    continue;
                }
                match code[at].branch() {
                    Some(Branch::Call(_)) => waiting.push(at + 1),
                    Some(Branch::Return) => {
                        paths.returns.entry(at).or_default().extend(sites.iter().map(|&(_, after)| after));
                        waiting.extend(paths.is_predicated(at).then_some(at + 1));
                    }
                    _ => waiting.extend(paths.successors(at)),
                }
            }
        }
        paths.is_start[0] = true;
        for at in 0..code.len() {
            if paths.ends_block(at) {
                paths.successors(at).chain([at + 1]).for_each(|start| paths.is_start[start] = true);
            }
        }
        paths
    }

    fn is_predicated(&self, at: usize) -> bool {
        self.code[at].is_predicated
    }

    /// Whether it goes on in code that is not known.
    pub fn leaves(&self, at: usize) -> bool {
        match self.code[at].branch() {
            Some(Branch::Jump(target) | Branch::Call(target)) => target.is_none(),
            Some(Branch::Return) => !self.returns.contains_key(&at),
            _ => false,
        }
    }

    fn ends_block(&self, at: usize) -> bool {
        self.code[at].branch.is_some() || self.code[at].ends_thread
    }

    /// Whether the next instruction follows, with the same witness.
    pub fn only_falls(&self, at: usize) -> bool {
        at + 1 < self.code.len() && !self.is_start[at + 1] && !self.is_awaited[at + 1]
    }

    /// With any witness.
    fn successors(&self, at: usize) -> impl Iterator<Item = usize> + use<> {
        [None, Some(usize::MAX)].map(|last| self.of_thread(at, last)).into_iter().flatten().map(|(next, _)| next)
    }

    /// Each instruction that can run next, with its witness. Code that is reached through a register is left out.
    pub fn after(&self, at: usize, witness: Witness) -> SmallVec<[(usize, Witness); 4]> {
        let mut ways = SmallVec::new();
        let [own, last] = [witness.lane, witness.last].map(|it| (it != ON).then_some(it as usize));
        for (next, last) in self.of_thread(at, last) {
            let stays = (last.is_none() && self.is_predicated(at)).then_some(None);
            let lanes = match self.code[at].branch() {
                Some(Branch::Call(_) | Branch::Return) => [Some(None), None],
                Some(Branch::Park { until, .. }) if own.is_none() => {
                    [Some(Some(until)), stays.filter(|_| next == at + 1)]
                }
                Some(Branch::Loop(_)) if own.is_none() => [Some(None), stays.map(|_| Some(at + 1))],
                _ => [Some(own), None],
            };
            for lane in lanes.into_iter().flatten().filter(|lane| lane.is_none_or(|until| next <= until)) {
                let lane = lane.filter(|&until| until != next);
                let [lane, last] = [lane, last.filter(|_| lane.is_some())].map(|it| it.map_or(ON, |it| it as u32));
                ways.push((next, Witness { lane, last }));
            }
        }
        ways
    }

    /// The same with only [`Witness::last`].
    fn of_thread(&self, at: usize, witness: Option<usize>) -> SmallVec<[(usize, Option<usize>); 3]> {
        let next = (at + 1, None);
        let stays = self.is_predicated(at).then_some(next);
        let mut ways: SmallVec<[(usize, Option<usize>); 3]> = match self.code[at].branch() {
            _ if self.code[at].ends_thread => smallvec![],
            Some(Branch::Park { skip, .. } | Branch::Rejoin { skip }) if witness.is_some() => {
                smallvec![next, (skip, witness)]
            }
            Some(Branch::Park { until, skip, .. }) => {
                stays.or(self.is_awaited[at + 1].then_some(next)).into_iter().chain([(skip, Some(until))]).collect()
            }
            Some(Branch::Loop(_)) if witness.is_some() && !self.is_awaited[at] => smallvec![next, (at + 1, witness)],
            Some(Branch::Loop(start)) => smallvec![(start, None), next, (at + 1, witness)],
            Some(Branch::Jump(target) | Branch::Call(target)) => {
                target.map(|it| (it, None)).into_iter().chain(stays).collect()
            }
            Some(Branch::Return) => {
                self.returns.get(&at).into_iter().flatten().map(|&after| (after, None)).chain(stays).collect()
            }
            Some(Branch::Rejoin { .. }) | None => smallvec![(at + 1, witness)],
        };
        ways.retain(|&mut (target, waits_at)| target < self.code.len() && waits_at.is_none_or(|until| target <= until));
        ways.iter_mut().for_each(|(target, waits_at)| _ = waits_at.take_if(|until| until == target));
        ways
    }
}
