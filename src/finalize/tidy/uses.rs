//! Where the operands of moves are read and written.

use std::ops::Range;

use super::dropped::kept;
use crate::finalize::code::{Arg, Control, Routine, Var};

/// A variable with more uses than this is left alone, which keeps the time linear.
const MOST_USES: usize = 64;

#[derive(Clone, Default)]
pub(super) struct Use {
    pub at: usize,
    pub bytes: Range<u32>,
    pub is_write: bool,
}

/// Those of the variables that moves use, by variable and then by position.
pub(super) struct Uses {
    all: Vec<Use>,
    starts: Vec<usize>,
}

impl Uses {
    pub fn of(Routine { variables, ops, .. }: &Routine, is_removed: &[bool]) -> Self {
        let mut is_moved = vec![false; variables.len()];
        for var in kept(ops, is_removed)
            .filter(|it| it.1.is_move())
            .flat_map(|it| &it.1.args[..2])
            .filter_map(|it| it.variable())
        {
            is_moved[var.index()] = true;
        }
        let (mut found, mut starts) = (Vec::with_capacity(ops.len()), vec![0; variables.len() + 1]);
        for (at, op) in kept(ops, is_removed) {
            if op.may_use(&is_moved) {
                op.each_access(variables, |it| {
                    if is_moved[it.var.index()] {
                        found.push((it.var, Use { at, bytes: it.hull(), is_write: it.is_write }));
                    }
                });
            }
            if let Control::Forget(var) = op.control {
                found.push((var, Use { at, bytes: 0..u32::MAX, is_write: true }));
            }
        }
        found.iter().for_each(|it| starts[it.0.index()] += 1);
        (1..starts.len()).for_each(|index| starts[index] += starts[index - 1]);
        let mut all = vec![Use::default(); found.len()];
        for (var, own) in found.into_iter().rev() {
            starts[var.index()] -= 1;
            all[starts[var.index()]] = own;
        }
        Self { all, starts }
    }

    pub fn get(&self, var: Var) -> &[Use] {
        &self.all[self.starts[var.index()]..self.starts[var.index() + 1]]
    }

    /// Those that meet an operand of so many lanes, unless its variable has too many.
    pub fn meeting(&self, arg: Arg, lanes: u32) -> Option<impl Iterator<Item = &Use>> {
        let (all, bytes) = (self.get(arg.variable()?), arg.hull(lanes));
        (all.len() <= MOST_USES)
            .then(|| all.iter().filter(move |it| it.bytes.start < bytes.end && bytes.start < it.bytes.end))
    }
}
