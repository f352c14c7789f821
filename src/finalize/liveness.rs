//! Where each variable holds a value that some lane still needs.
//!
//! Liveness follows each lane's own way. A value that lanes carry to the place where they wait is then also live
//! wherever the thread can be until they get there, so that no write, masked or not, reaches its register.

use std::ops::Range;

use smallvec::SmallVec;

use super::code::{Access, Control, Home, Op, Routine, Var};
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
}

const TRIPS: f32 = 8.0;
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
}

#[derive(Clone, Default)]
struct Facts {
    /// Its first word in the bitsets.
    word: usize,
    /// Lanes that are off may hold a value that another instruction reads, so a masked write ends no life.
    has_unmasked_write: bool,
    /// Several subroutines use it.
    is_shared: bool,
    first_write: Option<usize>,
    visits: SmallVec<[Visit; 1]>,
}

impl Liveness {
    pub fn of(routine: &Routine, platform: Platform) -> Self {
        let (flow, count) = (Flow::of(&routine.ops), routine.variables.len());
        let (blocks, nesting) = (blocks(&routine.ops, &flow), flow.loops.nesting(routine.ops.len()));
        let mut liveness = Self { ranges: vec![Points::new(); count], weights: vec![0.0; count] };
        let facts = liveness.within_blocks(routine, platform, &blocks, &nesting);
        let (mut marks, calls) = (vec![[NONE; 3]; blocks.len()], calls(&routine.ops, &flow));
        for (index, (facts, ranges)) in facts.iter().zip(&mut liveness.ranges).enumerate() {
            // Before its first write, or the loops around that, it has no value to keep.
            let is_given = facts.is_shared || routine.variables[index].home != Home::Free;
            let floor = if is_given { Some(0) } else { facts.first_write.map(|at| 2 * nesting[at].1 as u32) };
            if let Some(floor) = floor.filter(|_| facts.visits.iter().any(|it| it.is_exposed)) {
                across_blocks(index as u32, facts, floor, &blocks, &mut marks, ranges);
                merge(ranges);
            }
            let crosses = |call: &&(u32, Points)| covers(ranges, call.0) && covers(ranges, call.0 + 1);
            let callees: Points = calls.iter().filter(crosses).flat_map(|it| it.1.clone()).collect();
            if !callees.is_empty() {
                ranges.extend(callees);
                merge(ranges);
            }
        }
        liveness
    }

    pub fn covers(&self, var: Var, point: u32) -> bool {
        covers(&self.ranges[var.index()], point)
    }

    fn within_blocks(
        &mut self,
        routine: &Routine,
        platform: Platform,
        blocks: &[Block],
        nesting: &[(u32, usize)],
    ) -> Vec<Facts> {
        let (mut facts, mut words) = (vec![Facts::default(); routine.variables.len()], 0);
        let sizes: Vec<_> = routine
            .variables
            .iter()
            .map(|it| (it.bytes.end << (3 * u32::from(it.is_flag))).div_ceil(64) as usize)
            .collect();
        for (facts, size) in facts.iter_mut().zip(&sizes) {
            (facts.word, words) = (words, words + size);
        }
        let (mut needed, mut written) = (vec![0u64; words], vec![0u64; words]);
        let (mut accesses, mut starts) = (Vec::new(), vec![0]);
        for (at, op) in routine.ops.iter().enumerate() {
            let is_tracked = |it: &Access| !matches!(routine.variables[it.var.index()].home, Home::Reserved(_));
            for access in op.accesses(&routine.variables).into_iter().filter(is_tracked) {
                let own = &mut facts[access.var.index()];
                if access.is_write {
                    own.has_unmasked_write |= op.it.no_mask;
                    own.first_write.get_or_insert(at);
                } else {
                    each_word(&access, |word, bits| needed[own.word + word] |= bits);
                }
                self.weights[access.var.index()] += TRIPS.powi(nesting[at].0.min(DEEPEST) as i32);
                accesses.push(access);
            }
            starts.push(accesses.len());
        }
        for (index, block) in (0..).zip(blocks) {
            for at in (block.points.start / 2..block.points.end / 2).map(|at| at as usize) {
                let (op, point) = (&routine.ops[at], 2 * at as u32);
                let forgotten = match op.control {
                    Control::Forget(var) if sizes[var.index()] > 0 => {
                        let size = 64 * sizes[var.index()] as u32;
                        facts[var.index()].first_write.get_or_insert(at);
                        Some(Access { var, start: 0, size, pitch: 0, count: 1, is_write: true, is_partial: false })
                    }
                    _ => None,
                };
                for access in accesses[starts[at]..starts[at + 1]].iter().chain(&forgotten) {
                    let var = access.var.index();
                    let (own, ranges, variable) = (&mut facts[var], &mut self.ranges[var], &routine.variables[var]);
                    let words = own.word..own.word + sizes[var];
                    let (needed, written) = (&needed[words.clone()], &mut written[words]);
                    let start = if access.is_write && !is_early(op, access, variable.is_flag, platform) {
                        point + 1
                    } else {
                        point
                    };
                    let end = point + 1 + u32::from(access.is_write);
                    let is_first = own.visits.last().is_none_or(|it| it.block != index);
                    if is_first {
                        let arrival = matches!(variable.home, Home::Input(_)).then_some(0);
                        let last = own.visits.last().map(|it| blocks[it.block as usize].subroutine).or(arrival);
                        own.is_shared |= last.is_some_and(|it| it != block.subroutine);
                        own.visits.push(Visit {
                            block: index,
                            is_exposed: false,
                            kills: false,
                            ranges: [ranges.len() as u32; 2],
                        });
                        written.fill(0);
                    }
                    let visit = own.visits.last_mut().expect("it was pushed");
                    // A masked write leaves the other lanes, which only an unmasked one can have given a meaning.
                    let is_whole = !access.is_partial && (op.it.no_mask || op.is_mark() || !own.has_unmasked_write);
                    let mut starts_anew = false;
                    if !access.is_write {
                        each_word(access, |word, bits| {
                            visit.is_exposed |= bits & !written[word] != 0 && !variable.is_local
                        });
                    } else if is_whole {
                        each_word(access, |word, bits| written[word] |= bits);
                        let mut covered = 0;
                        each_word(access, |word, bits| covered += (bits & needed[word]).count_ones());
                        starts_anew = covered == needed.iter().map(|it| it.count_ones()).sum::<u32>();
                        visit.kills =
                            visit.kills || written.iter().zip(needed).all(|(written, needed)| needed & !written == 0);
                    }
                    match ranges.last_mut() {
                        Some(last) if !is_first && (!starts_anew || last.end >= start) => last.end = last.end.max(end),
                        _ => ranges.push(start..end),
                    }
                    visit.ranges[1] = ranges.len() as u32 - 1;
                }
            }
        }
        facts
    }
}

/// Whether a result must not share a register with the instruction's sources.
fn is_early(op: &Op, access: &Access, is_flag: bool, platform: Platform) -> bool {
    let (bytes, grf) = (access.hull(), platform.grf_bytes());
    match op.it.opcode {
        _ if is_flag => false,
        NativeOpcode::Send | NativeOpcode::Sendc => platform.has(Feature::WaSendOverlap),
        _ => op.args[0].extent > 0 || bytes.start / grf != (bytes.end - 1) / grf,
    }
}

/// Gives the bits of an access in each word of a bitset, perhaps in several parts.
fn each_word(access: &Access, mut visit: impl FnMut(usize, u64)) {
    for start in (0..access.count).map(|run| access.start + run * access.pitch) {
        let end = start + access.size;
        for word in start / 64..end.div_ceil(64) {
            let (low, high) = (start.saturating_sub(64 * word), (end - 64 * word).min(64));
            visit(word as usize, u64::MAX >> (64 - (high - low)) << low);
        }
    }
}

/// `marks` has, for each block, the variable that was last found live into it and out of it, and the index of a visit.
fn across_blocks(var: u32, facts: &Facts, floor: u32, blocks: &[Block], marks: &mut [[u32; 3]], ranges: &mut Points) {
    (0..).zip(&facts.visits).for_each(|(index, visit)| marks[visit.block as usize][2] = index);
    let visit_of = |marks: &[[u32; 3]], block: u32| {
        facts.visits.get(marks[block as usize][2] as usize).filter(|it| it.block == block)
    };
    let mut waiting: Vec<_> = facts.visits.iter().filter(|it| it.is_exposed).map(|it| it.block).collect();
    while let Some(index) = waiting.pop() {
        let block = &blocks[index as usize];
        if std::mem::replace(&mut marks[index as usize][0], var) == var {
            continue;
        }
        let end = visit_of(marks, index).map_or(block.points.end, |it| ranges[it.ranges[0] as usize].end);
        ranges.extend(Some(block.awaited_from.max(floor)..end).filter(|it| !it.is_empty()));
        for &(earlier, for_shared) in block.predecessors.iter().filter(|_| block.points.start >= floor) {
            let end = blocks[earlier as usize].points.end;
            let is_way = for_shared.is_none_or(|it| it == facts.is_shared) && end > floor;
            if is_way && std::mem::replace(&mut marks[earlier as usize][1], var) != var {
                let visit = visit_of(marks, earlier);
                ranges.extend(visit.map(|it| ranges[it.ranges[1] as usize].start..end));
                waiting.extend(visit.is_none_or(|it| !it.kills).then_some(earlier));
            }
        }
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

/// The point of each call of a subroutine, and the points of all subroutines that can run before it returns.
fn calls(ops: &[Op], flow: &Flow) -> Vec<(u32, Points)> {
    let starts: Vec<_> = (0..ops.len()).filter(|&at| matches!(ops[at].control, Control::Subroutine(_))).collect();
    let callee =
        |at: usize| if let Control::Call(entry) = ops[at].control { Some((at, flow.position(entry))) } else { None };
    let sites: Vec<_> = (0..ops.len()).filter_map(callee).collect();
    let reach = |&(at, entry): &(usize, usize)| {
        let (mut waiting, mut points) = (vec![entry], Points::new());
        while let Some(start) = waiting.pop() {
            let end = starts.get(starts.partition_point(|&it| it <= start)).copied().unwrap_or(ops.len());
            if !points.iter().any(|it| it.start == 2 * start as u32) {
                points.push(2 * start as u32..2 * end as u32);
                waiting.extend(sites.iter().filter(|it| (start..end).contains(&it.0)).map(|it| it.1));
            }
        }
        (2 * at as u32 + 1, points)
    };
    sites.iter().map(reach).collect()
}
