//! Gathers the variables that are smaller than a register into shared ones.

use super::census::{Census, UNIT};
use crate::finalize::code::Var;
use crate::finalize::liveness::{Points, merge};

const MOST_UNITS: usize = 16;
/// Scalars that are used within so many points get different registers, so that neither waits for the other.
const GAP: u32 = 20;
/// Where there is room, so many registers are begun for that.
const SPREAD: usize = 12;
/// Only so many of the last registers are tried, which keeps the time linear.
const MOST_TRIED: usize = 32;

pub(super) struct Shared {
    /// Each with its byte.
    pub members: Vec<(Var, u32)>,
    /// As `Liveness::parts`.
    pub parts: [Points; 2],
    /// For each unit, the point after its last use.
    ends: [u32; MOST_UNITS],
    /// Where its latest member starts, and where the last one ends.
    latest: u32,
    end: u32,
}

/// `scalars` are in the order of their starts. `is_roomy` tells of the points of a life.
pub(super) fn gather(scalars: &[Var], census: &Census, size: u32, is_roomy: impl Fn(u32, u32) -> bool) -> Vec<Shared> {
    let (mut all, mut open) = (Vec::<Shared>::new(), Vec::<usize>::new());
    for &var in scalars {
        let (ranges, count) = (&census.liveness.ranges[var.index()], (census.demand.0[var.index()] / UNIT) as usize);
        let (start, end) = (ranges[0].start, ranges[ranges.len() - 1].end);
        open.retain(|&it| all[it].end > start);
        open.drain(..open.len().saturating_sub(MOST_TRIED));
        let is_roomy = is_roomy(start, end);
        let place = |&index: &usize| {
            let units = all[index].ends[..(size / UNIT) as usize].chunks(count);
            let free = (0..).step_by(count).zip(units.map(|it| it.iter().copied().max().unwrap_or(0)));
            free.filter(|it| it.1 <= start).min_by_key(|it| it.1).map(|it| (index, it.0))
        };
        let found = match is_roomy {
            true => {
                // Some hardware lets a read wait for a write of any other part of the register.
                let is_busy = |it: &Shared| {
                    it.latest + GAP > start || it.ends.iter().any(|&end| end > start + 1 && end <= start + GAP)
                };
                let calmest = open.iter().filter_map(place).min_by_key(|it| (is_busy(&all[it.0]), all[it.0].latest));
                calmest.filter(|it| !is_busy(&all[it.0]) || open.len() >= SPREAD)
            }
            // The register that stays the longest has the least to lose.
            false => open.iter().filter_map(place).max_by_key(|it| all[it.0].end),
        };
        let (index, unit) = found.unwrap_or_else(|| {
            open.push(all.len());
            all.push(Shared {
                members: Vec::new(),
                parts: Default::default(),
                ends: [0; MOST_UNITS],
                latest: 0,
                end: 0,
            });
            (all.len() - 1, 0)
        });
        let shared = &mut all[index];
        shared.members.push((var, unit as u32 * UNIT));
        shared.parts.iter_mut().zip(census.liveness.parts(var)).for_each(|(all, own)| all.extend(own.iter().cloned()));
        shared.ends[unit..unit + count].fill(end);
        (shared.latest, shared.end) = (start, shared.end.max(end));
    }
    all.iter_mut().flat_map(|it| &mut it.parts).for_each(merge);
    all
}
