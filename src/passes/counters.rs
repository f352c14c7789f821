//! Steps a loop's counter after the test that reads its old value, so that both values can share a variable.

use crate::ir::{Exit, Function, Op, Value};

pub(super) fn step_last(function: &mut Function) {
    for block in function.blocks.ids() {
        let terminator = &function[block].terminator;
        let Some(back) = terminator.edges.iter().find(|edge| edge.target <= block && terminator.exit == Exit::Branch)
        else {
            continue;
        };
        let tested = function.operands(terminator.operands[0]);
        let is_step = |&(counter, &next): &(&Value, &Value)| {
            tested.contains(counter) && function[next].op == Op::Add && function.operands(next).contains(counter)
        };
        let pairs = function[back.target].parameters.iter().zip(&back.arguments);
        let steps: Vec<Value> = pairs.filter(is_step).map(|(_, &next)| next).collect();
        for step in steps {
            let body = &function[block].body;
            let ends_search = |&value: &Value| value == step || function.operands(value).contains(&step);
            if let Some(place) = body.iter().rposition(ends_search).filter(|&place| body[place] == step) {
                function[block].body[place..].rotate_left(1);
            }
        }
    }
}
