//! The sources that an instruction reads in one cycle, if they lie in the right banks.

use crate::finalize::code::{Routine, THIRD_SOURCE, Var};
use crate::tables::Platform;

/// A variable, and the register of it at which a source starts.
type Source = (Var, u32);

/// A variable that more instructions read is judged by its first ones.
const MOST_READERS: u8 = 8;

/// A source of an instruction with three, and the others.
struct Reading {
    sources: [Option<Source>; 3],
    /// The one before it of the same variable.
    earlier: Option<u32>,
}

pub(super) struct Banks {
    platform: Platform,
    readings: Vec<Reading>,
    /// For each variable, its last reading and how many it has.
    lasts: Vec<(Option<u32>, u8)>,
}

impl Banks {
    pub fn of(routine: &Routine, platform: Platform) -> Self {
        let (mut readings, mut lasts) = (Vec::new(), vec![(None, 0); routine.variables.len()]);
        for op in routine.ops.iter().filter(|op| op.args[THIRD_SOURCE].variable().is_some() && op.it.lanes > 1) {
            let [a, b, c] = [1, 2, 3].map(|index| {
                let arg = &op.args[index];
                Some((arg.variable().filter(|_| !arg.is_scalar())?, arg.offset >> platform.grf_bytes().ilog2()))
            });
            for sources in [[a, b, c], [b, c, a], [c, a, b]].into_iter().filter(|it| it[1..] != [None; 2]) {
                if let Some((last, count @ ..MOST_READERS)) = sources[0].map(|it| &mut lasts[it.0.index()]) {
                    *count += 1;
                    let earlier = last.replace(readings.len() as u32);
                    readings.push(Reading { sources, earlier });
                }
            }
        }
        Self { platform, readings, lasts }
    }

    /// Counts the conflicts that a variable would have at a register, with those that `register_of` knows.
    pub fn counter<'a>(
        &'a self,
        var: Var,
        register_of: impl Fn(Var) -> Option<u32> + 'a,
    ) -> impl Fn(u32) -> usize + 'a {
        let reading = |index: Option<u32>| Some(&self.readings[index? as usize]);
        let own = std::iter::successors(reading(self.lasts[var.index()].0), move |it| reading(it.earlier));
        move |register| {
            let place =
                |(other, offset): Source| Some(if other == var { register } else { register_of(other)? } + offset);
            own.clone().filter(|it| self.platform.has_bank_conflict(it.sources.map(|it| it.and_then(place)))).count()
        }
    }
}
