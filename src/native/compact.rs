//! Between the short form of an instruction and its full bits.

use crate::tables::native::Step;

/// The full bits, without the opcode.
pub(super) fn expand(steps: &[Step], short: u128) -> Option<u128> {
    apply(steps, short, 0)
}

fn apply(steps: &[Step], short: u128, start: u128) -> Option<u128> {
    steps.iter().try_fold(start, |full, step| match *step {
        Step::Copy { to, from, is_signed } => {
            let number = if is_signed { from.read_signed(short) as u64 } else { from.read(short) };
            Some(full & !to.mask() | to.place(number))
        }
        Step::Table { mask, rows, index } => Some(full & !mask | rows[index.read(short) as usize]),
        Step::Clear(mask) => Some(full & !mask),
        Step::When { mask, values } => values.contains(&(full & mask)).then_some(full),
        Step::With(shared) => apply(shared, short, full),
        Step::Either(cases) => cases.iter().find_map(|case| apply(case, short, full)),
    })
}

/// A short form that gives the `used` bits of `full`. Of the rows of a table that would do, it has the first that
/// is zero in the unused bits, or else the first.
pub(super) fn compress(steps: &[Step], full: u128, used: u128) -> Option<u128> {
    let mut open = u128::MAX;
    gather(steps, full, used, &mut open)
        .filter(|&short| expand(steps, short).is_some_and(|back| (back ^ full) & used == 0))
}

/// Goes backward, so that `open` has the bits that no later step overwrites.
fn gather(steps: &[Step], full: u128, used: u128, open: &mut u128) -> Option<u128> {
    let holds = |step: &Step| !matches!(*step, Step::When { mask, values } if !values.contains(&(full & mask)));
    steps.iter().rev().try_fold(0, |short, step| {
        let (own, written) = match *step {
            Step::Copy { to, from, .. } => (from.place(to.read(full & *open)), to.mask()),
            Step::Table { mask, rows, index } => {
                let agreeing = |bits: u128| rows.iter().position(|row| (row ^ full) & mask & *open & bits == 0);
                (index.place(agreeing(u128::MAX).or_else(|| agreeing(used))? as u64), mask)
            }
            Step::Clear(mask) => (0, mask),
            Step::When { .. } => (0, 0),
            Step::With(shared) => (gather(shared, full, used, open)?, 0),
            Step::Either(cases) => (gather(cases.iter().find(|case| case.iter().all(holds))?, full, used, open)?, 0),
        };
        *open &= !written;
        Some(short | own)
    })
}
