//! Removes the values and block parameters that nothing with an effect depends on, in a structured function.

use crate::analysis::Predecessors;
use crate::ir::{Block, Flags, Function, Id, IdMap, Op, Value};
use crate::tables::Effect;

/// One sweep from the end finds all but what loops carry round, which `pending` then follows.
pub(super) fn remove(function: &mut Function) {
    let predecessors = Predecessors::of(function);
    let mut places: IdMap<Value, (u32, u32)> = IdMap::filled(function.nodes.len(), (0, 0));
    let mut live = IdMap::filled(function.nodes.len(), false);
    let mut pending = Vec::new();
    let arguments = |block: Block, index: usize| {
        let edges = predecessors[block].iter().flat_map(|&source| &function[source].terminator.edges);
        edges.filter(move |edge| edge.target == block).map(move |edge| edge.arguments[index])
    };
    for block in function.blocks.ids().rev() {
        let data = &function[block];
        data.terminator.operands.iter().for_each(|&operand| live[operand] = true);
        for &value in data.body.iter().rev() {
            let node = &function[value];
            if live[value] || node.op.effect() == Effect::Writes || node.flags.contains(Flags::VOLATILE) {
                live[value] = true;
                function.operands(value).iter().for_each(|&operand| live[operand] = true);
            }
        }
        let is_header = predecessors[block].last().is_some_and(|&source| source >= block);
        for (index, &parameter) in data.parameters.iter().enumerate() {
            places[parameter] = (block.index() as u32, index as u32);
            match (live[parameter], is_header) {
                (true, true) => arguments(block, index).for_each(|argument| pending.push(argument)),
                (true, false) => arguments(block, index).for_each(|argument| live[argument] = true),
                (false, _) => {}
            }
        }
        while let Some(value) = pending.pop() {
            if std::mem::replace(&mut live[value], true) {
                continue;
            }
            pending.extend(function.operands(value).iter().filter(|&&operand| !live[operand]));
            // A parameter that has no place yet is of a block that the sweep will still reach.
            if let (Op::Parameter, (block @ 1.., index)) = (function[value].op, places[value]) {
                pending.extend(arguments(Block::new(block as usize), index as usize));
            }
        }
    }
    for block in function.blocks.values_mut() {
        block.body.retain(|&value| live[value]);
    }
    function.retain_parameters(|parameter| live[parameter]);
}
