//! Where each variable holds a value that some lane still needs.
//!
//! Liveness follows each lane's own way. A value that lanes carry to the place where they wait is then also live
//! wherever the thread can be until they get there, so that no write, masked or not, reaches its register.

mod blocks;
mod calls;
mod ranges;
mod reorder;
mod touches;
mod within;

use std::ops::Range;

use blocks::{across_blocks, blocks};
pub(super) use calls::Call;
use calls::calls;
use ranges::covers;
pub(super) use ranges::{Points, WORD, intersect, merge, words};
use rustc_hash::FxHashMap;
use touches::{Survey, Touch};
use within::Tracer;

use super::code::{Home, Routine, Var};
use super::flow::Flow;
use crate::tables::Platform;

pub(super) struct Liveness {
    /// By variable, in order and apart.
    pub ranges: Vec<Points>,
    /// How often each is used, with a guess at the trips of loops.
    pub weights: Vec<f32>,
    /// For each variable that lives across a call, its own ranges, and those of the subroutines that run meanwhile.
    pub guests: FxHashMap<usize, [Points; 2]>,
    pub calls: Vec<Call>,
    touches: Vec<Touch>,
    /// For each position and the end, whether a block or a wait starts there.
    is_edge: Vec<bool>,
}

const NONE: u32 = u32::MAX;

impl Liveness {
    pub fn of(routine: &Routine, platform: Platform) -> Self {
        let flow = Flow::of(&routine.ops);
        let (blocks, mut is_edge) = (blocks(&routine.ops, &flow), vec![false; routine.ops.len() + 1]);
        let edges = blocks.iter().flat_map(|it| [it.awaited_from, it.points.start, it.points.end]);
        edges.for_each(|point| is_edge[point as usize / 2] = true);
        let Survey { touches, sketches, weights } = Survey::of(routine, &blocks, platform);
        // The touches of each intricate variable are a chain.
        let (mut firsts, mut nexts) = (vec![NONE; sketches.len()], vec![NONE; touches.len()]);
        for (at, touch) in touches.iter().enumerate().rev().filter(|it| sketches[it.1.access.var.index()].is_intricate)
        {
            nexts[at] = std::mem::replace(&mut firsts[touch.access.var.index()], at as u32);
        }
        let (ranges, calls) = (Vec::with_capacity(sketches.len()), calls(&routine.ops, &flow));
        let mut liveness = Self { ranges, weights, guests: FxHashMap::default(), calls, touches, is_edge };
        // A variable has many ranges before they are merged, so one list serves all.
        let (mut marks, mut tracer, mut found) = (vec![[NONE; 3]; blocks.len()], Tracer::default(), Points::new());
        for (index, (sketch, variable)) in sketches.into_iter().zip(&routine.variables).enumerate() {
            if !sketch.is_intricate {
                let count = usize::from(!sketch.points.is_empty());
                liveness.ranges.push(Points::from_buf_and_len([sketch.points, 0..0], count));
                continue;
            }
            let link = |at: u32| (at != NONE).then_some(at as usize);
            let own = std::iter::successors(link(firsts[index]), |&at| link(nexts[at])).map(|at| &liveness.touches[at]);
            let ranges = &mut found;
            ranges.clear();
            tracer.trace(variable, own.clone(), ranges);
            if tracer.visits.iter().any(|it| it.is_exposed) {
                // Before its first write, or the loops around that, it has no value to keep.
                let is_shared = tracer.is_shared(variable, &blocks);
                let written = |it: &Touch| blocks[it.block as usize].outermost.unwrap_or(it.points.start / 2 * 2);
                let is_given = is_shared || variable.home != Home::Free;
                if let Some(floor) =
                    if is_given { Some(0) } else { own.clone().find(|it| it.access.is_write).map(written) }
                {
                    across_blocks(index as u32, (&tracer.visits, is_shared), floor, &blocks, &mut marks, ranges);
                    merge(ranges);
                }
            }
            let ranges = liveness.ranges.push_mut(found.iter().cloned().collect());
            if liveness.calls.is_empty() || ranges.is_empty() {
                continue;
            }
            let mut visited = Points::new();
            for call in liveness.calls.iter_mut().filter(|it| covers(ranges, it.point) && covers(ranges, it.point + 1))
            {
                visited.extend(call.callees.iter().cloned());
                call.kept.extend((!intersect(ranges, &call.callees[..1])).then_some(Var(index as u32)));
            }
            if !visited.is_empty() {
                merge(&mut visited);
                liveness.guests.insert(index, [ranges.clone(), visited.clone()]);
                ranges.extend(visited);
                merge(ranges);
            }
        }
        liveness
    }

    /// A variable's own ranges, and those in which it is a guest. Guests of different calls can share registers there.
    #[inline]
    pub fn parts(&self, var: Var) -> [&[Range<u32>]; 2] {
        match self.guests.get(&var.index()) {
            Some([own, visited]) => [own, visited],
            None => [&self.ranges[var.index()], &[]],
        }
    }

    pub fn covers(&self, var: Var, point: u32) -> bool {
        covers(&self.ranges[var.index()], point)
    }
}
