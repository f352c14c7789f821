//! Predecessors and block orders.

use std::ops::Index;

use crate::ir::{Block, Function, Id, IdMap};

/// The source of every edge into each block, in block order.
pub(crate) struct Predecessors {
    starts: Vec<u32>,
    sources: Vec<Block>,
}

impl Predecessors {
    pub fn of(function: &Function) -> Self {
        let mut total = 0;
        let end = |&count: &u32| {
            total += count;
            total
        };
        let mut starts: Vec<_> = arrivals(function).values().chain([&0]).map(end).collect();
        let mut sources = vec![Block::default(); total as usize];
        for block in function.blocks.ids().rev() {
            for target in function.successors(block) {
                starts[target.index()] -= 1;
                sources[starts[target.index()] as usize] = block;
            }
        }
        Self { starts, sources }
    }
}

/// How many edges lead to each block.
pub(crate) fn arrivals(function: &Function) -> IdMap<Block, u32> {
    let mut counts = IdMap::filled(function.blocks.len(), 0);
    function.blocks.ids().flat_map(|block| function.successors(block)).for_each(|target| counts[target] += 1);
    counts
}

impl Index<Block> for Predecessors {
    type Output = [Block];

    fn index(&self, block: Block) -> &[Block] {
        &self.sources[self.starts[block.index()] as usize..self.starts[block.index() + 1] as usize]
    }
}

/// The reachable blocks, each before its successors except along retreating edges.
pub(crate) fn reverse_post_order(function: &Function) -> Vec<Block> {
    let mut order = Vec::with_capacity(function.blocks.len());
    let mut seen = IdMap::filled(function.blocks.len(), false);
    let mut stack = Vec::with_capacity(function.blocks.len());
    stack.push((function.entry(), function.successors(function.entry())));
    seen[function.entry()] = true;
    while let Some((block, successors)) = stack.last_mut() {
        match successors.next_back() {
            Some(next) if !std::mem::replace(&mut seen[next], true) => stack.push((next, function.successors(next))),
            Some(_) => {}
            None => {
                order.push(*block);
                stack.pop();
            }
        }
    }
    order.reverse();
    order
}
