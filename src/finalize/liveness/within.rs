//! The life of one variable within each block that uses it.

use std::ops::Range;

use super::blocks::{Block, Visit};
use super::ranges::{Points, WORD, words};
use super::touches::{Lanes, Touch};
use crate::finalize::code::{Access, Home, Variable};

/// What a variable's accesses have in common. Its lists serve one variable after another.
#[derive(Default)]
pub(super) struct Tracer {
    pub visits: Vec<Visit>,
    /// No write has all that is ever read, so its bytes are followed one by one in the two bitsets.
    is_pieced: bool,
    needed: Vec<u64>,
    written: Vec<u64>,
    /// Lanes that are off may hold a value that another instruction reads, so a masked write ends no life.
    has_unmasked_write: bool,
}

impl Tracer {
    /// Adds the variable's ranges, and leaves its visits.
    pub fn trace<'a>(
        &mut self,
        variable: &Variable,
        touches: impl Iterator<Item = &'a Touch> + Clone,
        ranges: &mut Points,
    ) {
        self.survey(variable, touches.clone());
        self.visits.clear();
        for &Touch { ref access, points: Range { start, end }, block, lanes } in touches {
            let is_first = self.visits.last().is_none_or(|it| it.block != block);
            if is_first {
                self.visits.push(Visit { block, is_exposed: false, kills: false, ranges: [ranges.len() as u32; 2] });
                self.written.iter_mut().for_each(|it| *it = 0);
            }
            let Self { visits, is_pieced, needed, written, has_unmasked_write } = self;
            let visit = visits.last_mut().expect("it was added");
            // A masked write leaves the other lanes, which only an unmasked one can have given a meaning.
            let is_whole = !access.is_partial && (lanes != Lanes::Masked || !*has_unmasked_write);
            let mut starts_anew = access.is_write && is_whole;
            if !access.is_write && !visit.kills && !variable.is_local {
                visit.is_exposed |= !*is_pieced;
                if !visit.is_exposed {
                    each_word(access, |word, bits| visit.is_exposed |= bits & needed[word] & !written[word] != 0);
                }
            } else if starts_anew && *is_pieced {
                let mut covered = 0;
                each_word(access, |word, bits| {
                    written[word] |= bits;
                    covered += usize::from(needed[word] != 0 && needed[word] & !bits == 0);
                });
                starts_anew = needed.iter().filter(|&&it| it != 0).nth(covered).is_none();
                visit.kills =
                    visit.kills || written.iter().zip(&*needed).all(|(written, needed)| needed & !written == 0);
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

    fn survey<'a>(&mut self, variable: &Variable, touches: impl Iterator<Item = &'a Touch> + Clone) {
        // From the first byte to the last: what is ever read, what is ever written, and what each write has.
        let (mut read, mut valued, mut common) = (0..0, 0..0, 0..u32::MAX);
        (self.is_pieced, self.has_unmasked_write) = (false, false);
        for Touch { access, lanes, .. } in touches.clone().filter(|it| it.lanes != Lanes::Forgotten) {
            let bytes = access.hull();
            if access.is_write {
                self.has_unmasked_write |= *lanes == Lanes::Unmasked;
                self.is_pieced |= access.count > 1;
                common = common.start.max(bytes.start)..common.end.min(bytes.end);
            }
            widen(if access.is_write { &mut valued } else { &mut read }, bytes);
        }
        // No other byte has a value to keep, unless the variable is given.
        if variable.home == Home::Free {
            read = read.start.max(valued.start)..read.end.min(valued.end);
        }
        self.is_pieced |= common.start > read.start || common.end < read.end;
        self.needed.clear();
        self.written.clear();
        if self.is_pieced {
            let size = (variable.bytes.end << (3 * u32::from(variable.is_flag))).div_ceil(WORD) as usize;
            self.needed.resize(size, 0);
            self.written.resize(size, 0);
            for Touch { access, .. } in touches {
                let bitset = if access.is_write { &mut self.written } else { &mut self.needed };
                each_word(access, |word, bits| bitset[word] |= bits);
            }
            let masks = self.needed.iter_mut().zip(&self.written).filter(|_| variable.home == Home::Free);
            masks.for_each(|(needed, written)| *needed &= written);
        }
    }

    /// Whether several subroutines use the variable. An input arrives in the first.
    pub fn is_shared(&self, variable: &Variable, blocks: &[Block]) -> bool {
        let mut users = self.visits.iter().map(|it| blocks[it.block as usize].subroutine);
        let first = if let Home::Input(_) = variable.home { Some(0) } else { users.next() };
        users.next_back().is_some_and(|last| Some(last) != first)
    }
}

#[inline]
fn widen(hull: &mut Range<u32>, more: Range<u32>) {
    *hull = if hull.start >= hull.end { more } else { hull.start.min(more.start)..hull.end.max(more.end) };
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
