//! `igc-dpas-scan`: fused threads share one systolic array, so they must not be fused where they may disagree on
//! whether to use it.

use super::structure;
use crate::analysis::Uniformity;
use crate::ir::{Function, FunctionId, Id, IdMap, Module, Op, Value};
use crate::tables::Mark;

/// Whether a systolic operation, or a call that leads to one, is in divergent control flow.
pub(crate) fn has_divergent_dpas(module: &Module) -> bool {
    let mut systolic = IdMap::filled(module.functions.len(), false);
    let is_systolic = |function: &Function, value: Value, known: &IdMap<FunctionId, bool>| match function[value].op {
        Op::Call => known[FunctionId::new(function[value].immediate as usize)],
        op => op.is(Mark::Systolic),
    };
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for (id, function) in module.functions.ids().zip(module.functions.values()) {
            if !systolic[id] && function.instructions().any(|value| is_systolic(function, value, &systolic)) {
                (systolic[id], changed) = (true, true);
            }
        }
    }
    module.functions.ids().filter(|&id| systolic[id]).any(|id| {
        let mut function = module.functions[id].clone();
        structure(&mut function);
        let uniformity = Uniformity::of(&function);
        let mut divergent = function.blocks.ids().filter(|&block| uniformity.is_divergent(block));
        divergent.any(|block| function[block].body.iter().any(|&value| is_systolic(&function, value, &systolic)))
    })
}
