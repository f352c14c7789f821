//! A scalar that a message sends takes whole registers for all of its life. Where those are short, the message gets a
//! copy instead.

use super::census::{Census, count_before};
use crate::finalize::build::{Builder, integer_type};
use crate::finalize::code::{Arg, Control, Home, Op, Place, Routine};
use crate::tables::native::NativeOpcode;

/// A variable with more is no scalar.
const MOST_BYTES: u32 = 8;

fn is_sent(op: &Op, index: usize) -> bool {
    index > 0 && op.args[index].extent > 0 && op.args[index].offset == 0 && op.control == Control::None
}

/// For each variable, the bytes that it would need if no message sent it, unless none does.
fn needs(Routine { variables, ops, .. }: &Routine) -> Vec<Option<u32>> {
    let (mut ends, mut is_payload) = (vec![0; variables.len()], vec![false; variables.len()]);
    for (op, (index, arg)) in ops.iter().flat_map(|op| op.args.iter().enumerate().map(move |it| (op, it))) {
        match arg.place {
            Place::Variable(var) if is_sent(op, index) => is_payload[var.index()] = true,
            Place::Variable(var) => ends[var.index()] = arg.hull(op.it.lanes).end.max(ends[var.index()]),
            Place::AddressOf(var) | Place::Indirect(var, _) => ends[var.index()] = u32::MAX,
            _ => {}
        }
    }
    ends.into_iter().zip(is_payload).map(|(end, is_payload)| is_payload.then_some(end)).collect()
}

/// Takes those that live where more than `room` bytes do. Says whether there were any.
pub(super) fn narrow(builder: &mut Builder, census: &Census, room: i32) -> Result<bool, String> {
    let crowded = count_before(census.pressure.iter().map(|it| it[0] > room));
    let mut needs = needs(&builder.routine);
    for ((need, variable), ranges) in needs.iter_mut().zip(&mut builder.routine.variables).zip(&census.liveness.ranges)
    {
        let is_crowded = || ranges.iter().any(|it| crowded[it.start as usize / 2] != crowded[it.end as usize / 2]);
        let is_free = variable.home == Home::Free && variable.lowest == 0 && !variable.is_local;
        *need = need.filter(|it| (1..=MOST_BYTES).contains(it) && is_free && is_crowded()).map(u32::next_power_of_two);
        variable.bytes.end = need.unwrap_or(variable.bytes.end);
    }
    let count = needs.iter().flatten().count();
    if count == 0 {
        return Ok(false);
    }
    for mut op in builder.take_ops(count) {
        for index in 0..op.args.len() {
            let arg = op.args[index];
            if let Some(bytes) = arg.variable().and_then(|var| needs[var.index()]).filter(|_| is_sent(&op, index)) {
                let ty = integer_type(bytes, false);
                let copy = Arg::scalar(builder.local(arg.extent.max(bytes), false), 0, ty);
                builder.scalar(NativeOpcode::Mov, &[copy, arg.element(ty, 0)])?;
                op.args[index].place = copy.place;
            }
        }
        builder.push(op);
    }
    Ok(true)
}
