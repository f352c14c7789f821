//! Orders the blocks of a reducible function so that lanes meet again as early as they can.

use super::blocks::{forwarder, renumber};
use crate::analysis::{Predecessors, reverse_post_order};
use crate::ir::{Block, Exit, Function, IdMap};

/// Needs the blocks in reverse post-order.
pub(super) fn lay_out(function: &mut Function) {
    let mut predecessors = Predecessors::of(function);
    let mut nest = Nest::of(function, &predecessors);
    if give_loops_one_entry_and_latch(function, &predecessors, &nest) {
        renumber(function, &reverse_post_order(function));
        predecessors = Predecessors::of(function);
        nest = Nest::of(function, &predecessors);
    }

    let count = function.blocks.len();
    let forward = |block| predecessors[block].iter().filter(|&&source| source < block).count();
    let mut waiting: IdMap<Block, usize> = function.blocks.ids().map(forward).collect();
    // The blocks that can be placed next, for each loop. The entry stands for the function's top level.
    let mut ready: IdMap<Block, Vec<Block>> = IdMap::filled(count, Vec::new());
    ready[function.entry()].push(function.entry());
    let mut open = vec![function.entry()];
    let mut order = Vec::with_capacity(count);
    let mut last = None;
    while let Some(&current) = open.last() {
        let Some(block) = ready[current].pop() else {
            open.pop();
            continue;
        };
        if function[block].terminator.exit == Exit::Return {
            last = Some(block);
            continue;
        }
        order.push(block);
        if nest.is_header[block] {
            open.push(block);
        }
        for next in function.successors(block).rev().filter(|&next| next > block) {
            waiting[next] -= 1;
            if waiting[next] == 0 {
                ready[nest.outer[next]].push(next);
            }
        }
    }
    order.extend(last);
    renumber(function, &order);
}

/// The natural loops of a function.
struct Nest {
    is_header: IdMap<Block, bool>,
    /// The header of the innermost loop that holds a block and that it does not head; else the entry.
    outer: IdMap<Block, Block>,
}

impl Nest {
    fn of(function: &Function, predecessors: &Predecessors) -> Self {
        let mut is_header = IdMap::filled(function.blocks.len(), false);
        let mut outer = IdMap::filled(function.blocks.len(), function.entry());
        // Each finished loop is collapsed into its header.
        let mut collapsed: IdMap<Block, Block> = function.blocks.ids().collect();
        let mut pending = Vec::new();
        for header in function.blocks.ids().rev() {
            pending.extend(predecessors[header].iter().filter(|&&source| source >= header));
            is_header[header] = !pending.is_empty();
            while let Some(mut block) = pending.pop() {
                while collapsed[block] != block {
                    collapsed[block] = collapsed[collapsed[block]];
                    block = collapsed[block];
                }
                if block != header {
                    outer[block] = header;
                    collapsed[block] = header;
                    pending.extend(&predecessors[block]);
                }
            }
        }
        Self { is_header, outer }
    }
}

/// Returns whether it added a block.
fn give_loops_one_entry_and_latch(function: &mut Function, predecessors: &Predecessors, nest: &Nest) -> bool {
    let count = function.blocks.len();
    for header in function.blocks.ids().filter(|&block| nest.is_header[block]) {
        let sources = &predecessors[header];
        let (entries, latches) = sources.split_at(sources.partition_point(|&source| source < header));
        let in_inner_loop = |latch| latch != header && (nest.is_header[latch] || nest.outer[latch] != header);
        if entries.len() > 1 {
            funnel(function, entries, header);
        }
        if latches.len() > 1 || in_inner_loop(latches[0]) {
            funnel(function, latches, header);
        }
    }
    function.blocks.len() > count
}

fn funnel(function: &mut Function, sources: &[Block], target: Block) {
    let funnel = forwarder(function, target);
    for &source in sources {
        for edge in function[source].terminator.edges.iter_mut().filter(|edge| edge.target == target) {
            edge.target = funnel;
        }
    }
}
