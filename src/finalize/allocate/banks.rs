//! The sources that an instruction reads in one cycle, if they lie in the right banks.

use crate::finalize::code::{Routine, THIRD_SOURCE, Var};
use crate::tables::Platform;

/// A variable, and the register of it at which a source starts.
type Source = (Var, u32);

pub(super) struct Banks {
    platform: Platform,
    /// Each source of an instruction with three, and the others. In the order of the first.
    neighbours: Vec<(Source, [Option<Source>; 2])>,
}

impl Banks {
    pub fn of(routine: &Routine, platform: Platform) -> Self {
        let mut neighbours = Vec::new();
        for op in routine.ops.iter().filter(|op| op.args[THIRD_SOURCE].variable().is_some() && op.it.lanes > 1) {
            let [a, b, c] = [1, 2, 3].map(|index| {
                let arg = &op.args[index];
                Some((arg.variable().filter(|_| !arg.is_scalar())?, arg.offset / platform.grf_bytes()))
            });
            let turns = [(a, [b, c]), (b, [c, a]), (c, [a, b])].into_iter().filter(|it| it.1 != [None; 2]);
            neighbours.extend(turns.filter_map(|(own, others)| Some((own?, others))));
        }
        neighbours.sort_unstable_by_key(|it| it.0.0);
        Self { platform, neighbours }
    }

    /// Counts the conflicts that a variable would have at a register, with those that `register_of` knows.
    pub fn counter<'a>(
        &'a self,
        var: Var,
        register_of: impl Fn(Var) -> Option<u32> + 'a,
    ) -> impl Fn(u32) -> usize + 'a {
        /// A variable that more instructions read is judged by its first ones.
        const MOST: usize = 8;
        let later = &self.neighbours[self.neighbours.partition_point(|it| it.0.0 < var)..];
        let own = &later[..later.iter().take(MOST).take_while(|it| it.0.0 == var).count()];
        move |register| {
            let place =
                |(other, offset): Source| Some(if other == var { register } else { register_of(other)? } + offset);
            let conflicts = |&&(own, [b, c]): &&(Source, [Option<Source>; 2])| {
                self.platform.has_bank_conflict([Some(own), b, c].map(|it| it.and_then(place)))
            };
            own.iter().filter(conflicts).count()
        }
    }
}
