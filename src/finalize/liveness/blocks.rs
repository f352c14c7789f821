//! The blocks of a routine, and the walk that carries a variable's life from one to another.

use std::ops::Range;

use smallvec::SmallVec;

use super::ranges::Points;
use crate::finalize::code::{Control, Op};
use crate::finalize::flow::Flow;

pub(super) struct Block {
    pub points: Range<u32>,
    /// Each with whether only the variables that subroutines share take this way, or only the others.
    pub predecessors: SmallVec<[(u32, Option<bool>); 2]>,
    /// The first point at which lanes can be waiting for it.
    pub awaited_from: u32,
    pub subroutine: u32,
    /// How many loops it is in, and the first point of the outermost.
    pub depth: u32,
    pub outermost: Option<u32>,
}

/// What one block does with one variable.
#[derive(Clone, Copy)]
pub(super) struct Visit {
    pub block: u32,
    /// It reads what another block wrote.
    pub is_exposed: bool,
    /// It writes all that is ever read.
    pub kills: bool,
    /// The indices of its first and its last range.
    pub ranges: [u32; 2],
}

pub(super) fn blocks(ops: &[Op], flow: &Flow) -> Vec<Block> {
    let ends_block = |control| {
        matches!(
            control,
            Control::Jump(_) | Control::Goto(_) | Control::Loop { .. } | Control::Call(_) | Control::Leave
        )
    };
    let (mut blocks, mut lasts, mut nesting) =
        (Vec::<Block>::with_capacity(flow.controls.len() + 1), vec![0], flow.loops.nesting());
    let starts = flow.controls.iter().filter_map(|&(at, control)| match control {
        Control::Label(_) | Control::Subroutine(_) => Some(at),
        _ => ends_block(control).then_some(at + 1),
    });
    let (mut block_at, end) = (vec![0u32; ops.len()], 2 * ops.len() as u32);
    for at in [0].into_iter().chain(starts).filter(|&at| at < ops.len()) {
        let point = 2 * at as u32;
        match blocks.last_mut() {
            Some(last) if last.points.start == point => continue,
            Some(last) => last.points.end = point,
            None => {}
        }
        lasts.extend(matches!(ops[at].control, Control::Subroutine(_)).then_some(0));
        let (subroutine, (depth, outermost)) = (lasts.len() as u32 - 1, nesting(at));
        (lasts[subroutine as usize], block_at[at]) = (blocks.len() as u32, blocks.len() as u32);
        let (predecessors, outermost) = (SmallVec::new(), outermost.map(|it| 2 * it as u32));
        blocks.push(Block { points: point..end, predecessors, awaited_from: point, subroutine, depth, outermost });
    }
    for wait in &flow.waits {
        let block = &mut blocks[block_at[wait.end] as usize];
        block.awaited_from = block.awaited_from.min(2 * wait.start as u32);
    }
    for index in 0..blocks.len() {
        let (last, from) = (&ops[blocks[index].points.end as usize / 2 - 1], index as u32);
        let mut onward =
            SmallVec::<[_; 2]>::from_iter((!ends_block(last.control) || last.flag.is_some()).then_some((from, None)));
        match last.control {
            Control::Jump(target) | Control::Goto(target) | Control::Loop { start: target, .. } => {
                blocks[block_at[flow.position(target)] as usize].predecessors.push((from, None));
            }
            Control::Call(entry) => {
                let callee = &mut blocks[block_at[flow.position(entry)] as usize];
                callee.predecessors.push((from, Some(true)));
                onward.extend([(from, Some(false)), (lasts[callee.subroutine as usize], Some(true))]);
            }
            _ => {}
        }
        blocks.get_mut(index + 1).into_iter().for_each(|next| next.predecessors.extend(onward.clone()));
    }
    blocks
}

/// `marks` has, for each block, the variable that was last found live into it and out of it, and the index of a visit.
pub(super) fn across_blocks(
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
