//! The movable nodes that the rewriter has seen, by their contents.

use crate::ir::{Block, Flags, Function, Id, Value};

/// Nodes that differ only in these are equal, once both keep just what they share.
const PROMISES: Flags = Flags::NSW.union(Flags::NUW).union(Flags::EXACT);

/// A node, what it came to, and where.
#[derive(Clone, Copy)]
pub(super) struct Known {
    pub node: Value,
    pub result: Value,
    pub block: Block,
}

/// Chained hashing: most lookups miss, and a miss here reads one word.
pub(super) struct Table {
    /// The newest entry of each bucket, counted from 1.
    buckets: Vec<u32>,
    entries: Vec<Entry>,
}

#[derive(Clone, Copy)]
struct Entry {
    hash: u32,
    older: u32,
    known: Known,
}

#[inline]
pub(super) fn hash(function: &Function, value: Value) -> u32 {
    const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
    let node = &function[value];
    let head = (node.op.index() as u64) << 40 | (node.ty.scalar as u64) << 32;
    let mix = |hash: u64, operand: &Value| (hash.rotate_left(26) ^ operand.index() as u64).wrapping_mul(ODD);
    (function.operands(value).iter().fold(head, mix) >> 32) as u32
}

impl Table {
    pub fn with_capacity(capacity: usize) -> Self {
        Self { buckets: vec![0; (2 * capacity).next_power_of_two()], entries: Vec::with_capacity(capacity) }
    }

    /// The last node that was equal to `value`.
    #[inline]
    pub fn find(&self, function: &Function, value: Value, hash: u32) -> Option<Known> {
        let key = |value: Value| {
            let node = &function[value];
            (node.op, node.ty, node.flags - PROMISES, function.operands(value))
        };
        let mut next = self.buckets[hash as usize & (self.buckets.len() - 1)];
        while let Some(entry) = self.entries.get((next as usize).wrapping_sub(1)) {
            if entry.hash == hash && key(entry.known.node) == key(value) {
                return Some(entry.known);
            }
            next = entry.older;
        }
        None
    }

    #[inline]
    pub fn insert(&mut self, hash: u32, known: Known) {
        if self.entries.len() == self.buckets.len() {
            self.grow();
        }
        let bucket = hash as usize & (self.buckets.len() - 1);
        let older = std::mem::replace(&mut self.buckets[bucket], self.entries.len() as u32 + 1);
        self.entries.push(Entry { hash, older, known });
    }

    pub fn count(&self) -> usize {
        self.entries.len()
    }

    /// Forgets all but the first so many.
    pub fn truncate(&mut self, count: usize) {
        let mask = self.buckets.len() - 1;
        self.entries.drain(count..).rev().for_each(|entry| self.buckets[entry.hash as usize & mask] = entry.older);
    }

    #[cold]
    fn grow(&mut self) {
        let old = std::mem::replace(self, Self::with_capacity(2 * self.entries.len()));
        old.entries.into_iter().for_each(|entry| self.insert(entry.hash, entry.known));
    }
}
