//! Checks the restrictions that hold on a stretch of a path.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::finding::Finding;
use super::paths::{Paths, Witness};
use crate::tables::Platform;
use crate::tables::native::{Instruction, Restriction, Term};

#[derive(Clone, Copy)]
struct Role {
    opens: bool,
    closes: bool,
    holds: bool,
}

pub(super) struct Stretches {
    restriction: &'static Restriction,
    /// Without it, the one stretch starts with the thread.
    opens: Option<Term<bool>>,
    closes: Term<bool>,
    /// That of each instruction.
    roles: Vec<Role>,
}

impl Stretches {
    pub fn of(restriction: &'static Restriction, instructions: usize) -> Option<Self> {
        let (opens, closes) = restriction.stretch?;
        Some(Self { restriction, opens, closes, roles: Vec::with_capacity(instructions) })
    }

    pub fn add(&mut self, it: &Instruction, platform: Platform) {
        self.roles.push(Role {
            opens: self.opens.is_some_and(|opens| opens(it, platform)),
            closes: (self.closes)(it, platform),
            holds: (self.restriction.holds)(it, platform),
        });
    }

    pub fn check(&self, paths: &Paths) -> Vec<Finding> {
        let roles = &self.roles[..];
        if roles.iter().all(|it| it.holds) {
            return Vec::new();
        }
        let opens = |&at: &usize| if self.opens.is_some() { roles[at].opens } else { at == 0 && !roles[at].closes };
        let mut waiting: Vec<_> = (0..roles.len()).filter(opens).map(|at| (at, at, Witness::default())).collect();
        let (mut seen, mut found) = (FxHashSet::default(), BTreeMap::new());
        let is_dull = |Role { opens, closes, holds }| holds && !opens && !closes;
        while let Some((start, mut at, witness)) = waiting.pop() {
            while paths.only_falls(at) && is_dull(roles[at + 1]) {
                at += 1;
            }
            for (next, witness) in
                paths.after(at, witness).into_iter().filter(|&way| !roles[way.0].closes && seen.insert(way))
            {
                found.extend((!roles[next].holds).then_some((next, start)));
                waiting.push((start, next, witness));
            }
        }
        let finding = |(at, start)| Finding { earlier: self.opens.map(|_| start), ..Finding::of(self.restriction, at) };
        found.into_iter().map(finding).collect()
    }
}
