//! The dominator tree of a function whose blocks are numbered in a reverse post-order.

use super::Predecessors;
use crate::ir::{Block, Function, IdMap};

pub(crate) struct Dominators {
    parent: IdMap<Block, Block>,
    /// A block's subtree takes the pre-order numbers `first..first + size`.
    first: IdMap<Block, u32>,
    size: IdMap<Block, u32>,
}

impl Dominators {
    /// Ignores retreating edges, so the answer is exact only where they all go to a dominator of their source.
    pub fn of(function: &Function, predecessors: &Predecessors) -> Self {
        let count = function.blocks.len();
        let mut parent = IdMap::filled(count, function.entry());
        for block in function.blocks.ids().skip(1) {
            // Latest first: the walk then climbs each stretch of the tree once.
            let sources = predecessors[block].iter().rev().copied().filter(|&source| source < block);
            parent[block] = sources.reduce(|a, b| common_ancestor(&parent, a, b)).unwrap_or_default();
        }
        let mut size = IdMap::filled(count, 1);
        for block in function.blocks.ids().skip(1).rev() {
            size[parent[block]] += size[block];
        }
        let mut first = IdMap::filled(count, 0);
        let mut next_child = IdMap::filled(count, 1);
        for block in function.blocks.ids().skip(1) {
            first[block] = next_child[parent[block]];
            next_child[parent[block]] += size[block];
            next_child[block] = first[block] + 1;
        }
        Self { parent, first, size }
    }

    /// The immediate dominator. The entry is its own.
    pub fn parent(&self, block: Block) -> Block {
        self.parent[block]
    }

    pub fn dominates(&self, a: Block, b: Block) -> bool {
        self.first[b].wrapping_sub(self.first[a]) < self.size[a]
    }

    pub fn common(&self, a: Block, b: Block) -> Block {
        let (mut early, late) = (a.min(b), a.max(b));
        while !self.dominates(early, late) {
            early = self.parent[early];
        }
        early
    }
}

fn common_ancestor(parent: &IdMap<Block, Block>, mut a: Block, mut b: Block) -> Block {
    while a != b {
        if a > b { a = parent[a] } else { b = parent[b] }
    }
    a
}
