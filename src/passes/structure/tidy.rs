//! Removes the blocks, branches and block parameters that do nothing.

use super::blocks::renumber;
use crate::analysis::{Predecessors, reverse_post_order};
use crate::ir::{BlockData, Exit, Function, IdMap, Substitution, Terminator, Value};

/// Leaves the blocks in reverse post-order.
pub(super) fn tidy(function: &mut Function) {
    if function.blocks.len() == 1 {
        return;
    }
    skip_empty_blocks(function);
    fold_branches(function);
    renumber(function, &reverse_post_order(function));
    let mut substitution = Substitution::default();
    let predecessors = Predecessors::of(function);
    drop_constant_parameters(function, &predecessors, &mut substitution);
    if merge_straight_lines(function, &predecessors) {
        renumber(function, &reverse_post_order(function));
    }
    substitution.apply(function);
}

fn is_empty(block: &BlockData) -> bool {
    block.parameters.is_empty() && block.body.is_empty() && block.terminator.exit == Exit::Jump
}

fn skip_empty_blocks(function: &mut Function) {
    if !function.blocks.values().any(is_empty) {
        return;
    }
    for block in reverse_post_order(function).into_iter().rev() {
        for index in 0..function[block].terminator.edges.len() {
            let target = &function[function[block].terminator.edges[index].target];
            if is_empty(target) {
                function[block].terminator.edges[index] = target.terminator.edges[0].clone();
            }
        }
    }
}

fn fold_branches(function: &mut Function) {
    for block in function.blocks.ids() {
        let terminator = &function[block].terminator;
        if terminator.exit != Exit::Branch {
            continue;
        }
        let taken = match function.constant_bits(terminator.operands[0]) {
            Some(bit) => usize::from(bit == 0),
            None if terminator.edges[0] == terminator.edges[1] => 0,
            None => continue,
        };
        let edge = function[block].terminator.edges.swap_remove(taken);
        function[block].terminator = Terminator::jump(edge);
    }
}

/// Replaces each parameter that only ever gets one value, or itself.
fn drop_constant_parameters(function: &mut Function, predecessors: &Predecessors, substitution: &mut Substitution) {
    let mut keep = IdMap::filled(function.nodes.len(), true);
    for block in function.blocks.ids().skip(1) {
        for (index, &parameter) in function[block].parameters.iter().enumerate() {
            let edges = predecessors[block].iter().flat_map(|&source| &function[source].terminator.edges);
            let mut values = edges
                .filter(|edge| edge.target == block)
                .map(|edge| substitution.resolve(edge.arguments[index]))
                .filter(|&value| value != parameter);
            if let Some(only) = values.next().filter(|&first: &Value| values.all(|value| value == first)) {
                substitution.replace(parameter, only);
                keep[parameter] = false;
            }
        }
    }
    function.retain_parameters(|parameter| keep[parameter]);
}

/// Returns whether it merged any.
fn merge_straight_lines(function: &mut Function, predecessors: &Predecessors) -> bool {
    let mut has_merged = false;
    for block in function.blocks.ids() {
        while function[block].terminator.exit == Exit::Jump {
            let next = function[block].terminator.edges[0].target;
            if predecessors[next].len() != 1 || next == block {
                break;
            }
            let next = std::mem::take(&mut function[next]);
            function[block].body.extend(next.body);
            function[block].terminator = next.terminator;
            has_merged = true;
        }
    }
    has_merged
}
