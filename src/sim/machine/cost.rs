//! What a launch spends, by the kind of work.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Kind {
    Arithmetic,
    /// Of the math pipe, which only machine code has.
    Math,
    Matrix,
    Branch,
    /// Fences too.
    Barrier,
    GlobalLoad,
    GlobalStore,
    LocalLoad,
    LocalStore,
    Atomic,
    Private,
    /// Scratch memory.
    Spill,
    Image,
    /// Waits, prefetches, the prolog's loads, and messages that no lane sends or that go to another unit.
    Other,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Cost {
    pub instructions: u64,
    /// A wait for a message or a matrix product counts for that, not for what waits.
    pub cycles: u64,
    pub bytes: u64,
}

impl std::ops::AddAssign for Cost {
    fn add_assign(&mut self, more: Self) {
        self.instructions += more.instructions;
        self.cycles += more.cycles;
        self.bytes += more.bytes;
    }
}

/// By the step.
pub(crate) type Costs = FxHashMap<(usize, Kind), Cost>;
