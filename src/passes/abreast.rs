//! Orders each block so that its long chains advance together. The sums of an unrolled matrix product then use up each
//! load at once, where one sum after another would keep them all.

use std::cmp::Reverse;

use crate::ir::{Function, IdMap, Value};

/// Each value comes as late as the longest chain after it allows.
pub(super) fn order(function: &mut Function) {
    let mut heights: IdMap<Value, u32> = IdMap::filled(function.nodes.len(), 0);
    for block in function.blocks.ids() {
        let mut body = std::mem::take(&mut function[block].body);
        body.iter().for_each(|&value| heights[value] = 0);
        // The heights of the next value that keeps its order, of the next write, and of the first load after this point.
        let (mut ordered, mut write, mut load) = (0, 0, 0);
        for &value in body.iter().rev() {
            let (node, own) = (&function[value], heights[value]);
            let height = if node.op.is_movable() {
                own
            } else if node.is_plain_load() {
                load = load.max(own).max(write);
                own.max(write)
            } else if node.stops_loads() {
                ordered = own.max(ordered).max(load);
                write = ordered;
                ordered
            } else {
                ordered = own.max(ordered);
                ordered
            };
            heights[value] = height;
            function.operands(value).iter().for_each(|&operand| heights[operand] = heights[operand].max(height + 1));
        }
        // Those of one height keep their order.
        body.sort_by_key(|&value| Reverse(heights[value]));
        function[block].body = body;
    }
}
