//! The calls of subroutines, and what lives across them.

use super::ranges::Points;
use crate::finalize::code::{Control, Op, Var};
use crate::finalize::flow::Flow;

/// Of a subroutine.
pub(in crate::finalize) struct Call {
    pub point: u32,
    /// The first point of the subroutine that makes it.
    pub caller: u32,
    /// The points of all subroutines that can run before it returns, from the one that it calls.
    pub callees: Points,
    /// The variables that live across it, and have no life of their own in those.
    pub kept: Vec<Var>,
}

pub(super) fn calls(ops: &[Op], flow: &Flow) -> Vec<Call> {
    let starts: Vec<_> =
        flow.controls.iter().filter(|it| matches!(it.1, Control::Subroutine(_))).map(|it| it.0).collect();
    let callee = |&(at, control): &(usize, Control)| {
        if let Control::Call(entry) = control { Some((at, flow.position(entry))) } else { None }
    };
    let sites: Vec<_> = flow.controls.iter().filter_map(callee).collect();
    let reach = |&(at, entry): &(usize, usize)| {
        let (mut waiting, mut points) = (vec![entry], Points::new());
        while let Some(start) = waiting.pop() {
            let end = starts.get(starts.partition_point(|&it| it <= start)).copied().unwrap_or(ops.len());
            if !points.iter().any(|it| it.start == 2 * start as u32) {
                points.push(2 * start as u32..2 * end as u32);
                waiting.extend(sites.iter().filter(|it| (start..end).contains(&it.0)).map(|it| it.1));
            }
        }
        let caller = starts[..starts.partition_point(|&it| it <= at)].last().map_or(0, |&it| 2 * it as u32);
        Call { point: 2 * at as u32 + 1, caller, callees: points, kept: Vec::new() }
    };
    sites.iter().map(reach).collect()
}
