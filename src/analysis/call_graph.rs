//! What a kernel calls.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use crate::ir::{FunctionId, Id, Module, Op};

pub(crate) struct CallGraph {
    /// The kernel, then what it reaches. Outside recursion, a function comes before those that it calls.
    pub reached: Vec<FunctionId>,
    /// The functions that are recursive, or that a recursive one reaches.
    pub on_stack: BTreeSet<FunctionId>,
}

impl CallGraph {
    pub fn of(module: &Module, kernel: FunctionId) -> Self {
        let callees = |id: FunctionId| {
            let function = &module.functions[id];
            let calls = function.instructions().map(|value| &function[value]).filter(|node| node.op == Op::Call);
            calls.map(|call| FunctionId::new(call.immediate as usize))
        };
        let mut is_open = FxHashMap::from_iter([(kernel, true)]);
        let (mut reached, mut reentered, mut path) = (Vec::new(), Vec::new(), vec![(kernel, callees(kernel))]);
        while let Some((caller, remaining)) = path.last_mut() {
            let Some(callee) = remaining.next() else {
                is_open.insert(*caller, false);
                reached.push(*caller);
                path.pop();
                continue;
            };
            match is_open.get(&callee) {
                Some(true) => reentered.push(callee),
                Some(false) => {}
                None => {
                    is_open.insert(callee, true);
                    path.push((callee, callees(callee)));
                }
            }
        }
        reached.reverse();
        let mut on_stack = BTreeSet::new();
        while let Some(id) = reentered.pop() {
            if on_stack.insert(id) {
                reentered.extend(callees(id));
            }
        }
        Self { reached, on_stack }
    }
}
