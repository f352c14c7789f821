//! Removes the blocks, branches and block parameters that do nothing.

use super::renumber;
use crate::analysis::{Predecessors, reverse_post_order};
use crate::ir::{Exit, Function, IdMap, Substitution, Terminator, Value};

pub(super) fn tidy(function: &mut Function) {
    if function.blocks.len() == 1 {
        return;
    }
    skip_empty_blocks(function);
    fold_branches(function);
    renumber(function, &reverse_post_order(function));
    let mut substitution = Substitution::default();
    drop_constant_parameters(function, &mut substitution);
    merge_straight_lines(function);
    renumber(function, &reverse_post_order(function));
    substitution.apply(function);
}

fn skip_empty_blocks(function: &mut Function) {
    for block in reverse_post_order(function).into_iter().rev() {
        for index in 0..function[block].terminator.edges.len() {
            let target = &function[function[block].terminator.edges[index].target];
            if target.parameters.is_empty() && target.body.is_empty() && target.terminator.exit == Exit::Jump {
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
fn drop_constant_parameters(function: &mut Function, substitution: &mut Substitution) {
    let predecessors = Predecessors::of(function);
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

fn merge_straight_lines(function: &mut Function) {
    let predecessors = Predecessors::of(function);
    for block in function.blocks.ids() {
        while function[block].terminator.exit == Exit::Jump {
            let next = function[block].terminator.edges[0].target;
            if predecessors[next].len() != 1 || next == block {
                break;
            }
            let next = std::mem::take(&mut function[next]);
            function[block].body.extend(next.body);
            function[block].terminator = next.terminator;
        }
    }
}
