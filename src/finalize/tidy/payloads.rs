//! Makes a value in the payload that it would be copied to.

use super::dropped::kept;
use crate::finalize::build::Builder;
use crate::finalize::code::{Control, Home};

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

pub(super) fn merge(Builder { routine, copies, .. }: &mut Builder, is_dropped: &mut [bool]) {
    if copies.is_empty() {
        return;
    }
    let (mut lives, mut block_start) = (vec![Life::default(); routine.variables.len()], 0);
    let mut is_involved = vec![false; lives.len()];
    copies.iter().flat_map(|it| [Some(it.0), it.1.variable()]).flatten().for_each(|it| is_involved[it.index()] = true);
    let mut users = Vec::new();
    for (at, op) in kept(&routine.ops, is_dropped) {
        match op.control {
            Control::Forget(var) => lives[var.index()].is_irregular = true,
            Control::None => {}
            _ => block_start = at + 1,
        }
        if !op.may_use(&is_involved) {
            continue;
        }
        users.push(at);
        op.each_access(&routine.variables, |access| {
            let life = &mut lives[access.var.index()];
            let first = life.span.map_or(at, |it| it.0);
            life.is_irregular |= first < block_start || access.is_write && (life.is_read || access.is_partial);
            (life.span, life.is_read) = (Some((first, at)), life.is_read || !access.is_write);
        });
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
    for at in users {
        let (op, mut has_changed) = (&mut routine.ops[at], false);
        for arg in &mut op.args {
            if let Some(home) = arg.variable().and_then(|var| homes[var.index()]) {
                (arg.place, arg.offset, has_changed) = (home.place, home.offset + arg.offset, true);
            }
        }
        is_dropped[at] = has_changed && op.is_move() && op.args[0] == op.args[1];
    }
}
