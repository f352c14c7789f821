//! A set of rules.

use super::RULES;

/// The rules that a compilation has applied.
#[derive(Clone, Debug, Default)]
pub(crate) struct FiredRules(Vec<u64>);

impl FiredRules {
    #[inline]
    pub fn insert(&mut self, rule: usize) {
        if self.0.is_empty() {
            self.0.resize(RULES.len().div_ceil(64), 0);
        }
        self.0[rule / 64] |= 1 << (rule % 64);
    }

    pub fn contains(&self, rule: usize) -> bool {
        self.0.get(rule / 64).is_some_and(|word| word >> (rule % 64) & 1 == 1)
    }
}
