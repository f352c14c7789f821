//! Lets a vector that is made from a loaded one, as in `p[i] += x`, take over that one's registers.

use super::{Choice, Plan};
use crate::ir::{Function, Op, Value};

/// How many nodes before the new vector the load may be.
const REACH: usize = 96;

/// The load among `before` whose every element is dead by the time that `whole` gets its own. `is_inside` tells the
/// pieces that are computed in their place; the others are copied last.
pub(super) fn donor(
    function: &Function,
    plan: &Plan,
    whole: Value,
    before: &[Value],
    is_inside: impl Fn(Value, usize) -> bool,
) -> Option<Value> {
    let (ty, written) = (function[whole].ty, &plan.timeline.written);
    let before = &before[before.len().saturating_sub(REACH)..];
    let fits = |&load: &Value| {
        matches!(function[load].op, Op::Load | Op::LoadBuffer)
            && function[load].ty == ty
            && !plan.uniformity.is_uniform(load)
            && (1..=written[whole] + 1).contains(&plan.ends[load])
    };
    let place = before.iter().rposition(fits)?;
    let load = before[place];
    let mut free_from = vec![written[load] + 1; ty.count.into()];
    for &user in before[place + 1..].iter().filter(|&&user| !matches!(plan.choice(user), Choice::View | Choice::Skip)) {
        for &operand in plan.reads(function, user).iter().filter(|&&operand| plan.roots[operand] == load) {
            // Operands are read at the even time that the result is written at or after.
            *free_from.get_mut(element(function, operand, load)?)? = written[user] | 1;
        }
    }
    let is_clear = |(index, &piece): (usize, &Value)| match is_inside(piece, index) {
        true => written[piece] >= free_from[index],
        false => plan.roots[piece] != load || element(function, piece, load) == Some(index),
    };
    function.operands(whole).iter().enumerate().all(is_clear).then_some(load)
}

/// The one element of `vector` that a view reads.
fn element(function: &Function, view: Value, vector: Value) -> Option<usize> {
    match (function[view].op, function.operands(view)) {
        (Op::Extract, &[source, index]) if source == vector => Some(function.constant_bits(index)? as usize),
        (Op::Fneg | Op::Fabs, &[source]) => element(function, source, vector),
        _ => None,
    }
}
