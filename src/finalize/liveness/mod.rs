//! Where each variable holds a value that some lane still needs.
//!
//! Liveness follows each lane's own way. A value that lanes carry to the place where they wait is then also live
//! wherever the thread can be until they get there, so that no write, masked or not, reaches its register.

mod blocks;
mod calls;
mod ranges;
mod reorder;

use std::ops::Range;

use blocks::{Block, Visit, across_blocks, blocks};
pub(super) use calls::Call;
use calls::calls;
use ranges::covers;
pub(super) use ranges::{Points, WORD, intersect, merge, words};
use rustc_hash::FxHashMap;

use super::code::{Access, Control, Home, Op, Routine, Var, Variable};
use super::flow::Flow;
use crate::tables::native::NativeOpcode;
use crate::tables::{Feature, Platform};

pub(super) struct Liveness {
    /// By variable, in order and apart.
    pub ranges: Vec<Points>,
    /// How often each is used, with a guess at the trips of loops.
    pub weights: Vec<f32>,
    /// For each variable that lives across a call, its own ranges, and those of the subroutines that run meanwhile.
    pub guests: FxHashMap<usize, [Points; 2]>,
    pub calls: Vec<Call>,
    /// The points of each access, in the order of the instructions.
    touches: Vec<(Var, Range<u32>)>,
    /// For each position and the end, whether a block or a wait starts there.
    is_edge: Vec<bool>,
}

const TRIPS: u32 = 8;
const DEEPEST: u32 = 6;
const NONE: u32 = u32::MAX;

#[derive(Default)]
struct Facts {
    /// From the first byte that is ever read to the last.
    read: Range<u32>,
    /// The same for what is ever written. No other byte has a value to keep, unless the variable is given.
    valued: Range<u32>,
    /// The same for what each write has. If that is less, it `is_pieced`, and its bytes are followed one by one.
    written: Range<u32>,
    is_pieced: bool,
    /// Its words in the bitsets.
    words: Range<usize>,
    /// Lanes that are off may hold a value that another instruction reads, so a masked write ends no life.
    has_unmasked_write: bool,
    /// Several subroutines use it.
    is_shared: bool,
    first_write: Option<u32>,
    /// The index of its last visit.
    last: Option<u32>,
    is_exposed: bool,
}

impl Liveness {
    pub fn of(routine: &Routine, platform: Platform) -> Self {
        let (flow, count) = (Flow::of(&routine.ops), routine.variables.len());
        let (blocks, nesting) = (blocks(&routine.ops, &flow), flow.loops.nesting(routine.ops.len()));
        let mut is_edge = vec![false; routine.ops.len() + 1];
        let edges = blocks.iter().flat_map(|it| [it.awaited_from, it.points.start, it.points.end]);
        edges.for_each(|point| is_edge[point as usize / 2] = true);
        let (ranges, guests, touches) = Default::default();
        let calls = calls(&routine.ops, &flow);
        let mut liveness = Self { ranges, weights: vec![0.0; count], guests, calls, touches, is_edge };
        liveness.ranges.resize_with(count, Points::new);
        let (facts, visits) = liveness.within_blocks(routine, platform, &blocks, &nesting);
        let (mut marks, mut own) = (vec![[NONE; 3]; blocks.len()], Vec::new());
        for (index, (facts, ranges)) in facts.iter().zip(&mut liveness.ranges).enumerate() {
            // Before its first write, or the loops around that, it has no value to keep.
            let is_given = facts.is_shared || routine.variables[index].home != Home::Free;
            let floor = if is_given { Some(0) } else { facts.first_write.map(|at| 2 * nesting[at as usize].1 as u32) };
            if let Some(floor) = floor.filter(|_| facts.is_exposed) {
                own.clear();
                own.extend(
                    std::iter::successors(facts.last, |&at| visits[at as usize].earlier).map(|at| visits[at as usize]),
                );
                across_blocks(index as u32, (&own, facts.is_shared), floor, &blocks, &mut marks, ranges);
                merge(ranges);
            }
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

    /// Each access, and for each instruction the index of its first.
    fn survey(&mut self, routine: &Routine, nesting: &[(u32, usize)]) -> (Vec<Facts>, Vec<Access>, Vec<usize>) {
        let mut facts = Vec::new();
        facts.resize_with(routine.variables.len(), || Facts { written: 0..u32::MAX, ..Facts::default() });
        let (mut accesses, mut starts) =
            (Vec::with_capacity(3 * routine.ops.len()), Vec::with_capacity(routine.ops.len() + 1));
        for (at, op) in routine.ops.iter().enumerate() {
            starts.push(accesses.len());
            let weight = weight(nesting[at].0);
            op.each_access(&routine.variables, |access| {
                let (var, bytes) = (access.var.index(), access.hull());
                let own = &mut facts[var];
                if let Home::Reserved(_) = routine.variables[var].home {
                    return;
                } else if access.is_write {
                    own.has_unmasked_write |= op.it.no_mask;
                    own.first_write.get_or_insert(at as u32);
                    own.written = own.written.start.max(bytes.start)..own.written.end.min(bytes.end);
                    own.is_pieced |= access.count > 1;
                    widen(&mut own.valued, bytes);
                } else {
                    widen(&mut own.read, bytes);
                }
                self.weights[var] += weight;
                accesses.push(access);
            });
            if let Control::Forget(var) = op.control
                && let variable @ Variable { bytes: Range { end: 1.., .. }, .. } = &routine.variables[var.index()]
            {
                let size = variable.bytes.end << (3 * u32::from(variable.is_flag));
                facts[var.index()].first_write.get_or_insert(at as u32);
                accesses.push(Access { var, start: 0, size, pitch: 0, count: 1, is_write: true, is_partial: false });
            }
        }
        starts.push(accesses.len());
        (facts, accesses, starts)
    }

    fn within_blocks(
        &mut self,
        routine: &Routine,
        platform: Platform,
        blocks: &[Block],
        nesting: &[(u32, usize)],
    ) -> (Vec<Facts>, Vec<Visit>) {
        let ((mut facts, accesses, starts), mut words) = (self.survey(routine, nesting), 0);
        for (own, variable) in facts.iter_mut().zip(&routine.variables) {
            if variable.home == Home::Free {
                own.read = own.read.start.max(own.valued.start)..own.read.end.min(own.valued.end);
            }
            own.is_pieced |= own.written.start > own.read.start || own.written.end < own.read.end;
            let size = (variable.bytes.end << (3 * u32::from(variable.is_flag))).div_ceil(WORD) as usize;
            own.words = words..words + if own.is_pieced { size } else { 0 };
            words = own.words.end;
        }
        let (mut needed, mut written, mut visits) =
            (vec![0u64; words], vec![0u64; words], Vec::<Visit>::with_capacity(accesses.len() / 2));
        for (access, own) in accesses.iter().map(|it| (it, &facts[it.var.index()])).filter(|it| it.1.is_pieced) {
            let bitset = if access.is_write { &mut written } else { &mut needed };
            each_word(access, |word, bits| bitset[own.words.start + word] |= bits);
        }
        for (own, _) in facts.iter().zip(&routine.variables).filter(|it| it.0.is_pieced && it.1.home == Home::Free) {
            own.words.clone().for_each(|word| needed[word] &= written[word]);
        }
        self.touches.reserve(accesses.len());
        for (index, block) in (0..).zip(blocks) {
            for at in (block.points.start / 2..block.points.end / 2).map(|at| at as usize) {
                let (op, point) = (&routine.ops[at], 2 * at as u32);
                for access in &accesses[starts[at]..starts[at + 1]] {
                    let var = access.var.index();
                    let (own, ranges, variable) = (&mut facts[var], &mut self.ranges[var], &routine.variables[var]);
                    let (needed, written) = (&needed[own.words.clone()], &mut written[own.words.clone()]);
                    let start = point + u32::from(access.is_write && !is_early(op, access, variable.is_flag, platform));
                    let (end, last) =
                        (point + 1 + u32::from(access.is_write), own.last.map(|it| visits[it as usize].block));
                    let is_first = last != Some(index);
                    self.touches.push((access.var, start..end));
                    if is_first {
                        let arrival = matches!(variable.home, Home::Input(_)).then_some(0);
                        let last = last.map(|it| blocks[it as usize].subroutine).or(arrival);
                        own.is_shared |= last.is_some_and(|it| it != block.subroutine);
                        let (earlier, ranges) = (own.last.replace(visits.len() as u32), [ranges.len() as u32; 2]);
                        visits.push(Visit { block: index, is_exposed: false, kills: false, ranges, earlier });
                        written.iter_mut().for_each(|it| *it = 0);
                    }
                    let visit = &mut visits[own.last.unwrap_or(0) as usize];
                    // A masked write leaves the other lanes, which only an unmasked one can have given a meaning.
                    let is_whole = !access.is_partial && (op.it.no_mask || op.is_mark() || !own.has_unmasked_write);
                    let mut starts_anew = access.is_write && is_whole;
                    if !access.is_write && !visit.kills && !variable.is_local {
                        let mut is_exposed = !own.is_pieced;
                        if own.is_pieced {
                            each_word(access, |word, bits| is_exposed |= bits & needed[word] & !written[word] != 0);
                        }
                        (visit.is_exposed, own.is_exposed) =
                            (visit.is_exposed | is_exposed, own.is_exposed | is_exposed);
                    } else if starts_anew && own.is_pieced {
                        let mut covered = 0;
                        each_word(access, |word, bits| {
                            written[word] |= bits;
                            covered += usize::from(needed[word] != 0 && needed[word] & !bits == 0);
                        });
                        starts_anew = needed.iter().filter(|&&it| it != 0).nth(covered).is_none();
                        visit.kills =
                            visit.kills || written.iter().zip(needed).all(|(written, needed)| needed & !written == 0);
                    } else {
                        visit.kills |= starts_anew;
                    }
                    match ranges.last_mut() {
                        Some(last) if !is_first && (!starts_anew || last.end >= start) => last.end = last.end.max(end),
                        _ => ranges.push(start..end),
                    }
                    visit.ranges[1] = ranges.len() as u32 - 1;
                }
            }
        }
        (facts, visits)
    }
}

/// A guess at how often an instruction runs that is in so many loops.
pub(super) fn weight(depth: u32) -> f32 {
    TRIPS.pow(depth.min(DEEPEST)) as f32
}

#[inline]
fn widen(hull: &mut Range<u32>, more: Range<u32>) {
    *hull = if hull.start >= hull.end { more } else { hull.start.min(more.start)..hull.end.max(more.end) };
}

/// Whether a result must not share a register with the instruction's sources.
fn is_early(op: &Op, access: &Access, is_flag: bool, platform: Platform) -> bool {
    let (bytes, grf) = (access.hull(), platform.grf_bytes());
    match op.it.opcode {
        _ if is_flag => false,
        NativeOpcode::Send | NativeOpcode::Sendc => platform.has(Feature::WaSendOverlap),
        _ => op.args[0].extent > 0 || (bytes.start ^ (bytes.end - 1)) >= grf,
    }
}

/// Gives the bits of an access in each word of a bitset, once.
fn each_word(access: &Access, mut visit: impl FnMut(usize, u64)) {
    let (mut known, mut all) = ((access.start / WORD) as usize, 0);
    for start in (0..access.count).map(|run| access.start + run * access.pitch) {
        for (word, bits) in words(&(start..start + access.size)) {
            if word != known {
                visit(std::mem::replace(&mut known, word), std::mem::take(&mut all));
            }
            all |= bits;
        }
    }
    visit(known, all);
}
