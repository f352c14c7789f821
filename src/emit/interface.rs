//! How a function is called. A subroutine shares variables with its caller; a function on the stack takes `%arg`
//! and gives `%retval`.

use super::builder::{Arg, Builder, natural_type};
use crate::ir::{self, Function, KEPT_SLOTS};
use crate::tables::Type;
use crate::visa::{LabelId, VarId};

/// How a function is called.
pub(super) struct Interface {
    pub target: Target,
    /// Variables of a subroutine, or blocks of `%arg` and `%retval`.
    pub parameters: Vec<Arg>,
    pub results: Vec<Arg>,
    /// The part of `%arg` that carries what the thread keeps.
    pub kept: Option<Arg>,
}

pub(super) enum Target {
    Subroutine(LabelId),
    Stack { name: String, argument_registers: u8, result_registers: u8 },
}

fn parameter_types(function: &Function) -> Vec<ir::Type> {
    function[function.entry()].parameters.iter().map(|&parameter| function[parameter].ty).collect()
}

impl Interface {
    pub fn subroutine(builder: &mut Builder, function: &Function) -> Self {
        let [parameters, results] = [&parameter_types(function), &function.results]
            .map(|types| types.iter().map(|ty| builder.temporary(natural_type(ty.scalar), ty.count, false)).collect());
        Self { target: Target::Subroutine(builder.code.new_label()), parameters, results, kept: None }
    }

    pub fn stack(builder: &Builder, function: &Function, keeps: bool) -> Self {
        let (simd, grf) = (u32::from(builder.simd), builder.platform.grf_bytes());
        let blocks = |var, types: &[ir::Type]| {
            let mut end = 0;
            let block = |ty: &ir::Type| {
                let offset = end;
                end += (ty.bytes() * simd).next_multiple_of(grf);
                Arg::uniform(var, offset, natural_type(ty.scalar), ty.count * simd as u16)
            };
            (types.iter().map(block).collect(), (end / grf) as u8)
        };
        let (parameters, mut argument_registers) = blocks(VarId::ARG, &parameter_types(function));
        let kept = keeps.then(|| Arg::uniform(VarId::ARG, u32::from(argument_registers) * grf, Type::Q, KEPT_SLOTS));
        argument_registers += kept.map_or(0, |kept| (u32::from(kept.count()) * kept.bytes()).div_ceil(grf) as u8);
        let (results, result_registers) = blocks(VarId::RETVAL, &function.results);
        Self {
            target: Target::Stack { name: function.name.clone(), argument_registers, result_registers },
            parameters,
            results,
            kept,
        }
    }
}
