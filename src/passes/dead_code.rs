//! Removes the values and block parameters that nothing with an effect depends on.

use crate::analysis::Predecessors;
use crate::ir::{Block, Flags, Function, IdMap, Op, Value};
use crate::tables::Effect;

pub(super) fn remove(function: &mut Function) {
    let predecessors = Predecessors::of(function);
    let mut places: IdMap<Value, (Block, u32)> = IdMap::filled(function.nodes.len(), Default::default());
    let mut pending = Vec::new();
    for block in function.blocks.ids() {
        let data = &function[block];
        for (index, &parameter) in data.parameters.iter().enumerate() {
            places[parameter] = (block, index as u32);
        }
        let has_effect = |value: &&Value| {
            let node = &function[**value];
            node.op.effect() == Effect::Writes || node.flags.contains(Flags::VOLATILE)
        };
        pending.extend(data.body.iter().filter(has_effect).chain(&data.terminator.operands));
    }

    let mut live = IdMap::filled(function.nodes.len(), false);
    while let Some(value) = pending.pop() {
        if std::mem::replace(&mut live[value], true) {
            continue;
        }
        pending.extend(function.operands(value).iter().filter(|&&operand| !live[operand]));
        if function[value].op == Op::Parameter {
            let (block, index) = places[value];
            let edges = predecessors[block].iter().flat_map(|&source| &function[source].terminator.edges);
            pending.extend(edges.filter(|edge| edge.target == block).map(|edge| edge.arguments[index as usize]));
        }
    }
    for block in function.blocks.values_mut() {
        block.body.retain(|&value| live[value]);
    }
    function.retain_parameters(|parameter| live[parameter]);
}
