//! Gives each cycle that has several entries a single one, which dispatches on a new parameter.

use petgraph::algo::kosaraju_scc;
use petgraph::graphmap::DiGraphMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::blocks::renumber;
use super::switch;
use crate::analysis::{Dominators, Predecessors, reverse_post_order};
use crate::ir::{Block, Edge, Exit, Function, Op, Terminator, Type};

/// Needs the blocks in reverse post-order, and leaves them so.
pub(super) fn repair(function: &mut Function) {
    if function.blocks.ids().all(|block| function.successors(block).all(|next| next > block)) {
        return;
    }
    let predecessors = Predecessors::of(function);
    let dominators = Dominators::of(function, &predecessors);
    let reducible = |block| function.successors(block).all(|next| next > block || dominators.dominates(next, block));
    if function.blocks.ids().all(reducible) {
        return;
    }

    // Lanes will go round a loop to reach a block, so the order of the text no longer tells where a value is lost.
    function.forget_terms(|_, op| !matches!(op, Op::Constant | Op::Input | Op::Slot));
    // The entries of a cycle belong to none inside it, so no later step asks for predecessors that have changed.
    let mut regions = vec![function.blocks.ids().collect::<Vec<_>>()];
    while let Some(region) = regions.pop() {
        for cycle in cycles(function, &region) {
            let inside: FxHashSet<_> = cycle.iter().copied().collect();
            let is_entry = |block: &Block| predecessors[*block].iter().any(|source| !inside.contains(source));
            let (entries, rest): (Vec<_>, Vec<_>) = cycle.into_iter().partition(is_entry);
            if entries.len() > 1 {
                let sources: Vec<_> = entries.iter().flat_map(|&entry| &predecessors[entry]).copied().collect();
                add_hub(function, &entries, &sources);
            }
            regions.push(rest);
        }
    }
    switch::lower(function);
    renumber(function, &reverse_post_order(function));
}

fn cycles(function: &Function, region: &[Block]) -> Vec<Vec<Block>> {
    let inside: FxHashSet<_> = region.iter().copied().collect();
    let edges = region.iter().flat_map(|&block| function.successors(block).map(move |next| (block, next)));
    let graph: DiGraphMap<Block, ()> = edges.filter(|(_, next)| inside.contains(next)).collect();
    kosaraju_scc(&graph).into_iter().filter(|cycle| cycle.len() > 1).collect()
}

/// Sends every edge from `sources` to one of `entries` through a block that takes all their parameters.
fn add_hub(function: &mut Function, entries: &[Block], sources: &[Block]) {
    let hub = function.add_block();
    let selector = function.add_parameter(hub, Type::I32);
    let mut defaults = vec![selector];
    let mut places = FxHashMap::default();
    let mut terminator =
        Terminator { exit: Exit::Switch((0..entries.len() as u64 - 1).collect()), ..Default::default() };
    terminator.operands.push(selector);
    for (number, &target) in entries.iter().enumerate() {
        places.insert(target, (function.constant(Type::I32, number as u64), defaults.len()));
        let mut arguments = Vec::new();
        for parameter in function[target].parameters.clone() {
            let ty = function[parameter].ty;
            arguments.push(function.add_parameter(hub, ty));
            defaults.push(function.zero(function.entry(), ty));
        }
        terminator.edges.push(Edge { target, arguments });
    }
    function[hub].terminator = terminator;
    for &source in sources {
        for edge in &mut function[source].terminator.edges {
            if let Some(&(number, first)) = places.get(&edge.target) {
                let mut arguments = defaults.clone();
                arguments[0] = number;
                arguments[first..][..edge.arguments.len()].copy_from_slice(&edge.arguments);
                *edge = Edge { target: hub, arguments };
            }
        }
    }
}
