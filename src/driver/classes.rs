//! `print-uniformity`: how widely each value of the input is shared.

use std::fmt::Write;

use crate::analysis::Uniformity;
use crate::ir::{Function, IdMap, Intrinsic, Op, Value};
use crate::llvm::{Probe, Survey};
use crate::passes::structure;
use crate::tables::Spread;

const SCOPES: [(Spread, &str); 3] =
    [(Spread::Launch, "uniform(launch)"), (Spread::Group, "uniform(work-group)"), (Spread::Thread, "uniform(thread)")];

pub(super) fn describe(Survey { mut module, probes }: Survey) -> String {
    let mut text = String::new();
    for (function, probes) in module.functions.values_mut().zip(probes) {
        structure(function);
        let scopes = SCOPES.map(|(spread, name)| (Uniformity::within(function, spread), name));
        let lanes = &scopes[2].0;
        let strides = strides(function, lanes);
        let _ = writeln!(text, "; function @{}", function.name);
        for probe in probes {
            let _ = match probe {
                Probe::Block(name, value) => {
                    writeln!(
                        text,
                        "; block {name}: {}",
                        if lanes.is_divergent(lanes.homes[value]) { "divergent" } else { "convergent" }
                    )
                }
                Probe::Value(source, value) => {
                    let uniform =
                        scopes.iter().find(|(scope, _)| scope.is_uniform(value)).map(|(_, name)| name.to_string());
                    let class = uniform.or(strides[value].map(|stride| format!("strided({stride})")));
                    writeln!(text, ";   {:<19} {source}", class.as_deref().unwrap_or("varying"))
                }
            };
        }
        let is_broadcast = |&value: &Value| function[value].op == Op::Intrinsic(Intrinsic::WaveBroadcast);
        if function.instructions().filter(is_broadcast).any(|value| !lanes.is_uniform(function.operand(value, 1))) {
            let _ = writeln!(text, "; warning: a WaveBroadcast in @{} names a lane that may vary", function.name);
        }
    }
    text
}

/// The difference between neighbouring lanes, where it is a constant and nothing wraps.
fn strides(function: &Function, uniformity: &Uniformity) -> IdMap<Value, Option<i64>> {
    let mut strides: IdMap<Value, Option<i64>> =
        function.nodes.ids().map(|value| uniformity.is_uniform(value).then_some(0)).collect();
    for value in function.instructions().filter(|&value| !uniformity.is_uniform(value)) {
        let block = uniformity.homes[value];
        let stride = |operand: Value| strides[operand].filter(|_| !uniformity.crosses_divergent_exit(operand, block));
        let constant = |operand: Value| Some(function[operand].ty.scalar.signed(function.constant_bits(operand)?));
        let derive = || match (function[value].op, function.operands(value)) {
            (Op::LaneId | Op::Intrinsic(Intrinsic::SimdLaneId), _) => Some(1),
            (Op::Build | Op::Zext | Op::Sext | Op::Trunc, &[x]) => stride(x),
            (Op::Add, &[a, b]) => stride(a)?.checked_add(stride(b)?),
            (Op::Sub, &[a, b]) => stride(a)?.checked_sub(stride(b)?),
            (Op::Mul, &[a, b]) => {
                constant(b).zip(stride(a)).or(constant(a).zip(stride(b))).and_then(|(x, y)| x.checked_mul(y))
            }
            (Op::Shl, &[a, b]) => stride(a)?.checked_mul(2i64.checked_pow(constant(b)?.try_into().ok()?)?),
            _ => None,
        };
        strides[value] = derive().filter(|&stride| stride != 0);
    }
    strides
}
