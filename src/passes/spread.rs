//! Keeps a loop's values for the lanes that leave it early.
//!
//! A uniform variable or a flag goes on changing while other lanes make more trips. So where such a value is read
//! after a loop with a divergent exit, each lane keeps a copy of its own, made under the mask where it is defined.

use rustc_hash::FxHashMap;
use xegen_macros::build;

use crate::analysis::Uniformity;
use crate::ir::{Appender, Block, Function, Type, Value};

pub(super) fn across_divergent_exits(function: &mut Function) -> Uniformity {
    let uniformity = Uniformity::of(function);
    if !uniformity.has_divergent_loop() {
        return uniformity;
    }
    // For each value: the nodes that copy it, the copy last.
    let mut copies: FxHashMap<Value, Vec<Value>> = FxHashMap::default();
    let mut read = |function: &mut Function, body: &mut Vec<Value>, value: Value, block: Block| {
        let (is_flag, location) = (function[value].ty == Type::I1, function[value].location);
        if !(is_flag || uniformity.is_uniform(value)) || !uniformity.crosses_divergent_exit(value, block) {
            return value;
        }
        let nodes = copies.entry(value).or_insert_with(|| {
            let mut nodes = Vec::new();
            let out = &mut Appender { function, body: &mut nodes, location };
            let number = if is_flag { build!(out, sext::<I16>(value)) } else { value };
            if uniformity.is_uniform(value) {
                build!(out, spread(number));
            }
            nodes
        });
        let (copy, out) = (nodes[nodes.len() - 1], &mut Appender { function, body, location });
        if is_flag { build!(out, ine::<I1>(copy, 0)) } else { copy }
    };
    for block in function.blocks.ids() {
        let mut body = Vec::with_capacity(function[block].body.len());
        for value in std::mem::take(&mut function[block].body) {
            for index in 0..function.operands(value).len() {
                let operand = function.operand(value, index);
                function.operands_mut(value)[index] = read(function, &mut body, operand, block);
            }
            body.push(value);
        }
        let mut terminator = std::mem::take(&mut function[block].terminator);
        for operand in terminator.uses_mut() {
            *operand = read(function, &mut body, *operand, block);
        }
        (function[block].body, function[block].terminator) = (body, terminator);
    }
    if copies.is_empty() {
        return uniformity;
    }

    for block in function.blocks.values_mut() {
        let copies_of = |value: &Value| copies.get(value).into_iter().flatten().copied();
        let body = block.body.iter().flat_map(|value| std::iter::once(*value).chain(copies_of(value)));
        block.body = block.parameters.iter().flat_map(copies_of).chain(body).collect();
    }
    Uniformity::of(function)
}
