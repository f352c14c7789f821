//! Keeps out of edges and calls the values that copy badly.
//!
//! A truth value crosses as a word, so that each flag is written once. A 64-bit integer that the platform computes in
//! halves crosses an edge as those halves.

use xegen_macros::build;

use crate::ir::{Appender, Function, IdMap, Op, Type, Value};
use crate::tables::{Feature, Platform};

pub(super) fn legalize(function: &mut Function, platform: Platform) {
    let splits = !platform.has(Feature::Int64Move);
    let copies_badly = |ty| ty == Type::I1 || splits && ty == Type::I64;
    let calls = function.nodes.values().any(|node| node.op == Op::Call) || function.results.contains(&Type::I1);
    if !calls && !function.blocks.values().flat_map(|block| &block.parameters).any(|&it| copies_badly(function[it].ty))
    {
        return;
    }
    let types: IdMap<Value, Type> = function.nodes.values().map(|node| node.ty).collect();
    for block in function.blocks.ids() {
        let data = std::mem::take(&mut function[block]);
        let (mut terminator, mut parameters) = (data.terminator, Vec::new());
        let mut body = Vec::with_capacity(data.body.len());
        let is_entry = block == function.entry();
        for value in data.parameters {
            let first = parameters.len();
            match types[value] {
                Type::I1 => {
                    parameters.push(function.create(Op::Parameter, Type::I16, &[]));
                    truth_of(function, value, parameters[first]);
                }
                Type::I64 if splits && !is_entry => {
                    parameters.extend([(); 2].map(|()| function.create(Op::Parameter, Type::I32, &[])));
                    function.redefine(value, Op::Join, &parameters[first..]);
                }
                _ => {
                    parameters.push(value);
                    continue;
                }
            }
            body.push(value);
        }

        let out = &mut Appender { function, body: &mut body, location: terminator.location };
        let as_word =
            |out: &mut Appender, value| if types[value] == Type::I1 { build!(out, sext::<I16>(value)) } else { value };
        for value in data.body {
            match out.function[value].op {
                Op::Call => {
                    for index in 0..out.function.operands(value).len() {
                        let argument = out.function.operand(value, index);
                        out.function.operands_mut(value)[index] = as_word(out, argument);
                    }
                }
                Op::Result if types[value] == Type::I1 => {
                    let call = out.function.operand(value, 0);
                    let word = build!(out, result::<I16>(call));
                    out.function[word].immediate = out.function[value].immediate;
                    truth_of(out.function, value, word);
                }
                _ => {}
            }
            out.body.push(value);
        }
        if terminator.edges.is_empty() {
            terminator.operands = terminator.operands.iter().map(|&value| as_word(out, value)).collect();
        }
        for edge in &mut terminator.edges {
            for value in std::mem::take(&mut edge.arguments) {
                if splits && types[value] == Type::I64 {
                    edge.arguments.extend([build!(out, low::<I32>(value)), build!(out, high::<I32>(value))]);
                } else {
                    edge.arguments.push(as_word(out, value));
                }
            }
        }
        function[block] = crate::ir::BlockData { parameters, body, terminator };
    }
    for ty in function.results.iter_mut().filter(|ty| **ty == Type::I1) {
        *ty = Type::I16;
    }
}

fn truth_of(function: &mut Function, value: Value, word: Value) {
    let zero = function.constant(Type::I16, 0);
    function.redefine(value, Op::Ine, &[word, zero]);
}
