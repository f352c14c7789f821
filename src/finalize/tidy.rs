//! Small improvements of lowered code.

use super::build::Builder;
use super::code::{Control, Home, Order, Place, Routine};
use crate::tables::effects::PredicateUse;
use crate::tables::native::NativeOpcode;

/// An operand of vISA may reach past its variable, which then must not share those bytes.
pub(super) fn grow_variables(routine: &mut Routine) {
    for op in &routine.ops {
        for access in op.accesses(&routine.variables) {
            let variable = &mut routine.variables[access.var.index()];
            let end = if variable.is_flag { access.hull().end.next_multiple_of(16) / 8 } else { access.hull().end };
            variable.bytes.end = variable.bytes.end.max(end);
        }
    }
}

/// A value that is made further ahead than this would keep the whole payload's registers for too long.
const MOST_LEAD: usize = 48;

/// Where a variable's life lies in the text.
#[derive(Clone, Default)]
struct Life {
    /// Its first use and its last.
    span: Option<(usize, usize)>,
    is_read: bool,
    /// It is written after a read or under a predicate, or used in several blocks or through an address.
    is_irregular: bool,
}

/// Makes a value in the payload that it would be copied to.
pub(super) fn merge_payloads(Builder { routine, copies, .. }: &mut Builder) {
    let (mut lives, mut block_start) = (vec![Life::default(); routine.variables.len()], 0);
    for (at, op) in routine.ops.iter().enumerate() {
        match op.control {
            Control::Forget(var) => lives[var.index()].is_irregular = true,
            Control::None => {}
            _ => block_start = at + 1,
        }
        for access in op.accesses(&routine.variables) {
            let life = &mut lives[access.var.index()];
            let first = life.span.map_or(at, |it| it.0);
            life.is_irregular |= first < block_start || access.is_write && (life.is_read || access.is_partial);
            (life.span, life.is_read) = (Some((first, at)), life.is_read || !access.is_write);
        }
    }
    routine.variables.iter().flat_map(|it| &it.targets).for_each(|var| lives[var.index()].is_irregular = true);
    let mut homes = vec![None; lives.len()];
    for (var, place) in copies.drain(..) {
        let (life, payload) = (&lives[var.index()], place.variable().and_then(|it| lives[it.index()].span));
        let is_near = life
            .span
            .zip(payload)
            .is_some_and(|(own, payload)| payload.1.abs_diff(own.0).max(own.1.abs_diff(payload.1)) <= MOST_LEAD);
        if is_near && !life.is_irregular && routine.variables[var.index()].home == Home::Free {
            homes[var.index()].get_or_insert(place);
        }
    }
    routine.ops.retain_mut(|op| {
        let mut has_changed = false;
        for arg in &mut op.args {
            if let Some(home) = arg.variable().and_then(|var| homes[var.index()]) {
                (arg.place, arg.offset, has_changed) = (home.place, home.offset + arg.offset, true);
            }
        }
        !(has_changed
            && (op.it.opcode, op.flag, op.it.saturate) == (NativeOpcode::Mov, None, false)
            && op.args[0] == op.args[1])
    });
}

/// Drops the moves to variables that nothing reads.
pub(super) fn drop_unread(routine: &mut Routine) {
    let mut is_read: Vec<_> = routine.variables.iter().map(|it| matches!(it.home, Home::Reserved(_))).collect();
    for op in &routine.ops {
        op.accesses(&routine.variables).iter().for_each(|it| is_read[it.var.index()] |= !it.is_write);
        for arg in op.args {
            if let Place::AddressOf(var) = arg.place {
                is_read[var.index()] = true;
            }
        }
    }
    routine.ops.retain(|op| {
        let is_plain = (op.it.opcode, op.control, op.order) == (NativeOpcode::Mov, Control::None, Order::Free)
            && op.flag.is_none_or(|it| it.1 != PredicateUse::Written);
        !is_plain || op.args[0].variable().is_none_or(|var| is_read[var.index()])
    });
}
