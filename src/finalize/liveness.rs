//! Where each variable holds a value that some lane still needs.
//!
//! Liveness follows each lane's own way. A value that lanes carry to the place where they wait is then also live
//! wherever the thread can be until they get there, so that no write, masked or not, reaches its register.

use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::code::{Access, Control, Home, Op, Routine, Var, Variable};
use super::flow::Flow;
use crate::tables::native::NativeOpcode;
use crate::tables::{Feature, Platform};

/// An instruction reads at the point twice its position, and writes at the next.
pub(super) type Points = SmallVec<[Range<u32>; 2]>;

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

/// Of a subroutine.
pub(super) struct Call {
    pub point: u32,
    /// The first point of the subroutine that makes it.
    pub caller: u32,
    /// The points of all subroutines that can run before it returns, from the one that it calls.
    pub callees: Points,
    /// The variables that live across it, and have no life of their own in those.
    pub kept: Vec<Var>,
}

const TRIPS: u32 = 8;
const DEEPEST: u32 = 6;
const NONE: u32 = u32::MAX;

struct Block {
    points: Range<u32>,
    /// Each with whether only the variables that subroutines share take this way, or only the others.
    predecessors: SmallVec<[(u32, Option<bool>); 2]>,
    /// The first point at which lanes can be waiting for it.
    awaited_from: u32,
    subroutine: u32,
}

/// What one block does with one variable.
#[derive(Clone, Copy)]
struct Visit {
    block: u32,
    /// It reads what another block wrote.
    is_exposed: bool,
    /// It writes all that is ever read.
    kills: bool,
    /// The indices of its first and its last range.
    ranges: [u32; 2],
    /// The index of the variable's visit before this.
    earlier: Option<u32>,
}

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

    /// After the instructions of each block have moved to these positions. A range ends at an edge, which has not
    /// moved, or else at its outermost access. This can be done once, and only without guests.
    pub fn reordered(mut self, positions: &[u32]) -> Self {
        const UNTOUCHED: Range<u32> = Range { start: u32::MAX, end: 0 };
        let is_pinned = |point: u32| point.is_multiple_of(2) && self.is_edge[point as usize / 2];
        let fit = |range: &mut Range<u32>, touched: Range<u32>| {
            if !touched.is_empty() {
                range.start = if is_pinned(range.start) { range.start.min(touched.start) } else { touched.start };
                range.end = if is_pinned(range.end) { range.end.max(touched.end) } else { touched.end };
            }
        };
        // For each variable, the index of the range that its accesses have come to, and where those now are.
        let mut latest = vec![(0, UNTOUCHED); self.ranges.len()];
        for (var, points) in std::mem::take(&mut self.touches) {
            let (ranges, (index, touched)) = (&mut self.ranges[var.index()][..], &mut latest[var.index()]);
            while ranges[*index].end <= points.start {
                fit(&mut ranges[*index], std::mem::replace(touched, UNTOUCHED));
                *index += 1;
            }
            let start = 2 * positions[points.start as usize / 2] + points.start % 2;
            *touched = touched.start.min(start)..touched.end.max(start + points.end - points.start);
        }
        for (ranges, (index, touched)) in self.ranges.iter_mut().zip(latest).filter(|it| !it.0.is_empty()) {
            fit(&mut ranges[index], touched);
            if ranges.len() > 1 {
                merge(ranges);
            }
        }
        self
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
            let weight = TRIPS.pow(nesting[at].0.min(DEEPEST)) as f32;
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
            let size = (variable.bytes.end << (3 * u32::from(variable.is_flag))).div_ceil(64) as usize;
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
    let (mut known, mut all) = (access.start / 64, 0);
    for start in (0..access.count).map(|run| access.start + run * access.pitch) {
        let end = start + access.size;
        for word in start / 64..end.div_ceil(64) {
            if word != known {
                visit(std::mem::replace(&mut known, word) as usize, std::mem::take(&mut all));
            }
            let (low, high) = (start.saturating_sub(64 * word), (end - 64 * word).min(64));
            all |= u64::MAX >> (64 - (high - low)) << low;
        }
    }
    visit(known as usize, all);
}

/// `marks` has, for each block, the variable that was last found live into it and out of it, and the index of a visit.
fn across_blocks(
    var: u32,
    (visits, is_shared): (&[Visit], bool),
    floor: u32,
    blocks: &[Block],
    marks: &mut [[u32; 3]],
    ranges: &mut Points,
) {
    (0..).zip(visits).for_each(|(index, visit)| marks[visit.block as usize][2] = index);
    let visit_of =
        |marks: &[[u32; 3]], block: u32| visits.get(marks[block as usize][2] as usize).filter(|it| it.block == block);
    let mut waiting: SmallVec<[_; 16]> = visits.iter().filter(|it| it.is_exposed).map(|it| it.block).collect();
    let own = ranges.len();
    while let Some(index) = waiting.pop() {
        let block = &blocks[index as usize];
        if std::mem::replace(&mut marks[index as usize][0], var) == var {
            continue;
        }
        let end = visit_of(marks, index).map_or(block.points.end, |it| ranges[it.ranges[0] as usize].end);
        add(ranges, block.awaited_from.max(floor)..end, own);
        for &(earlier, for_shared) in block.predecessors.iter().filter(|_| block.points.start >= floor) {
            let end = blocks[earlier as usize].points.end;
            let is_way = for_shared.is_none_or(|it| it == is_shared) && end > floor;
            if is_way && std::mem::replace(&mut marks[earlier as usize][1], var) != var {
                let visit = visit_of(marks, earlier);
                if let Some(visit) = visit {
                    let start = ranges[visit.ranges[1] as usize].start;
                    add(ranges, start..end, own);
                }
                if visit.is_none_or(|it| !it.kills) {
                    waiting.push(earlier);
                }
            }
        }
    }
}

/// The walk goes backward, so most ranges touch the last one that it added. The first `kept` stay as they are.
fn add(ranges: &mut Points, new: Range<u32>, kept: usize) {
    match ranges[kept..].last_mut() {
        _ if new.is_empty() => {}
        Some(last) if new.start <= last.end && last.start <= new.end => {
            *last = last.start.min(new.start)..last.end.max(new.end)
        }
        _ => ranges.push(new),
    }
}

pub(super) fn merge(ranges: &mut Points) {
    ranges.sort_unstable_by_key(|it| it.start);
    ranges.dedup_by(|later, earlier| {
        let touches = later.start <= earlier.end;
        earlier.end = if touches { earlier.end.max(later.end) } else { earlier.end };
        touches
    });
}

pub(super) fn intersect(mut a: &[Range<u32>], mut b: &[Range<u32>]) -> bool {
    while let (Some(first), Some(second)) = (a.first(), b.first()) {
        match (first.end <= second.start, second.end <= first.start) {
            (true, _) => a = &a[a.partition_point(|it| it.end <= second.start)..],
            (_, true) => b = &b[b.partition_point(|it| it.end <= first.start)..],
            _ => return true,
        }
    }
    false
}

fn covers(ranges: &[Range<u32>], point: u32) -> bool {
    ranges.get(ranges.partition_point(|it| it.end <= point)).is_some_and(|it| it.start <= point)
}

fn blocks(ops: &[Op], flow: &Flow) -> Vec<Block> {
    let ends_block = |op: &Op| {
        matches!(
            op.control,
            Control::Jump(_) | Control::Goto(_) | Control::Loop { .. } | Control::Call(_) | Control::Leave
        )
    };
    let (mut blocks, mut block_at, mut lasts) = (Vec::<Block>::new(), Vec::with_capacity(ops.len()), vec![0]);
    for (at, op) in ops.iter().enumerate() {
        let point = 2 * at as u32;
        lasts.extend(matches!(op.control, Control::Subroutine(_)).then_some(0));
        if at == 0 || ends_block(&ops[at - 1]) || matches!(op.control, Control::Label(_) | Control::Subroutine(_)) {
            let subroutine = lasts.len() as u32 - 1;
            lasts[subroutine as usize] = blocks.len() as u32;
            blocks.push(Block { points: point..point, predecessors: SmallVec::new(), awaited_from: point, subroutine });
        }
        block_at.push(blocks.len() - 1);
        blocks[block_at[at]].points.end = point + 2;
    }
    for wait in &flow.waits {
        let block = &mut blocks[block_at[wait.end]];
        block.awaited_from = block.awaited_from.min(2 * wait.start as u32);
    }
    for index in 0..blocks.len() {
        let (last, from) = (&ops[blocks[index].points.end as usize / 2 - 1], index as u32);
        let mut onward =
            SmallVec::<[_; 2]>::from_iter((!ends_block(last) || last.flag.is_some()).then_some((from, None)));
        match last.control {
            Control::Jump(target) | Control::Goto(target) | Control::Loop { start: target, .. } => {
                blocks[block_at[flow.position(target)]].predecessors.push((from, None));
            }
            Control::Call(entry) => {
                let callee = &mut blocks[block_at[flow.position(entry)]];
                callee.predecessors.push((from, Some(true)));
                onward.extend([(from, Some(false)), (lasts[callee.subroutine as usize], Some(true))]);
            }
            _ => {}
        }
        blocks.get_mut(index + 1).into_iter().for_each(|next| next.predecessors.extend(onward.clone()));
    }
    blocks
}

fn calls(ops: &[Op], flow: &Flow) -> Vec<Call> {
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
