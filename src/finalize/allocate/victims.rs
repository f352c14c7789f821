//! Chooses what to spill.

use super::assign::Failure;
use super::census::{Census, count_before};
use super::heights::Heights;
use crate::finalize::code::{Home, Routine, Var};

/// A variable that lives for fewer points would be in a register all the same, so it is the last choice.
const SHORT_LIFE: usize = 12;

/// For each instruction, the bytes of a file that are more than it has room for.
pub(super) fn excess(census: &Census, is_flag: bool, room: u32) -> Vec<i32> {
    census.pressure.iter().map(|it| it[usize::from(is_flag)] - room as i32).collect()
}

/// The same for what got no registers, where it is most crowded. Each `round` asks for more, so that there are few.
pub(super) fn lack(census: &Census, is_flag: bool, failures: &[Failure], round: u32) -> Vec<i32> {
    let mut excess = vec![0; census.pressure.len()];
    for (ranges, bytes) in failures {
        let positions = ranges.iter().flat_map(|it| it.start as usize / 2..(it.end as usize).div_ceil(2));
        let worst = positions.rev().max_by_key(|&at| census.pressure[at][usize::from(is_flag)]).unwrap_or(0);
        excess[worst] += (bytes << round.min(8)) as i32;
    }
    excess
}

/// The cheapest variables of a file that free so many bytes at each instruction, as far as there are any.
pub(super) fn choose(
    routine: &Routine,
    Census { liveness, demand, .. }: &Census,
    is_flag: bool,
    mut excess: Vec<i32>,
) -> Vec<Var> {
    // Only the crowded instructions are counted from here on.
    let before = count_before(excess.iter().map(|&it| it > 0));
    excess.retain(|&it| it > 0);
    let stretches = |index: usize| {
        liveness.ranges[index].iter().map(|it| before[it.start as usize / 2]..before[it.end.div_ceil(2) as usize])
    };
    let (mut candidates, most) = (Vec::new(), excess.iter().copied().max().unwrap_or(0));
    for (index, variable) in routine.variables.iter().enumerate().filter(|it| it.1.is_flag == is_flag) {
        let freed = stretches(index).map(|it| it.len()).sum::<usize>() as f32 * most.min(demand.0[index] as i32) as f32;
        let is_short = liveness.ranges[index].iter().map(|it| it.len()).sum::<usize>() < SHORT_LIFE;
        if freed > 0.0 && !variable.is_unspillable && !matches!(variable.home, Home::Reserved(_)) {
            candidates.push((is_short, liveness.weights[index] / freed, index));
        }
    }
    candidates.sort_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
    let (mut victims, mut excess) = (Vec::new(), Heights::new(&excess));
    for (.., index) in candidates {
        if stretches(index).any(|it| excess.exceeds(&it, 0)) {
            stretches(index).for_each(|it| excess.add(&it, -(demand.0[index] as i32)));
            victims.push(index);
        }
    }
    // A later choice can make an earlier one needless. The most used are let off first.
    let mut by_use = victims.clone();
    by_use.sort_by(|&a, &b| liveness.weights[b].total_cmp(&liveness.weights[a]));
    let mut is_needed = vec![true; routine.variables.len()];
    for index in by_use {
        let bytes = demand.0[index] as i32;
        if !stretches(index).any(|it| excess.exceeds(&it, -bytes)) {
            stretches(index).for_each(|it| excess.add(&it, bytes));
            is_needed[index] = false;
        }
    }
    victims.into_iter().filter(|&it| is_needed[it]).map(|it| Var(it as u32)).collect()
}
