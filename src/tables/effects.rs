//! What each opcode reads and writes, beyond what its operands' declarations say.

use super::opcode::{Formula, Opcode};

#[allow(unused_imports, unused_parens, unused_variables, clippy::all)]
mod generated {
    use super::*;
    use crate::tables::opcode::{power_of_two, round_up};
    use crate::tables::platform::Feature;

    include!(concat!(env!("OUT_DIR"), "/effects.rs"));
}

pub(crate) use generated::*;

pub(crate) struct Effects {
    pub predicate: PredicateUse,
    /// The operand that gets the low half of each lane's result, and from the next register on the high halves.
    pub halves: Option<usize>,
    /// The bytes of operands whose declaration gives no size.
    pub sizes: &'static [(usize, Formula<i64>)],
    pub usages: &'static [Usage],
}

/// What an instruction does with the predicate in front of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PredicateUse {
    /// Lanes where it does not hold do nothing.
    Masks,
    /// It chooses between the sources, and every enabled lane is written.
    Chooses,
    /// It is a result, and masks nothing.
    Written,
}

pub(crate) struct Usage {
    pub verb: Verb,
    pub target: Target,
    /// In bytes, where it is not all of the state.
    pub size: Option<Formula<i64>>,
    pub condition: Option<Formula<bool>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub(crate) enum Verb {
    Reads,
    Writes,
    /// It may leave anything there.
    Clobbers,
    /// It takes the address, so indirect operands can reach the variable.
    Addresses,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Target {
    Operand(usize),
    State(State),
}

impl Opcode {
    #[inline]
    pub(crate) fn effects(self) -> &'static Effects {
        &EFFECTS[self as usize]
    }

    #[inline]
    pub(crate) fn predicate_use(self) -> PredicateUse {
        self.effects().predicate
    }
}

impl Effects {
    #[inline]
    pub fn size_of(&self, operand: usize) -> Option<&Formula<i64>> {
        self.sizes.iter().find(|(index, _)| *index == operand).map(|(_, size)| size)
    }
}
