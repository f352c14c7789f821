//! Between the short form of an instruction and its full bits.

use super::bits::Bits;

/// Some steps. Each function is generated, and calls the method of its name on each step.
#[derive(Clone, Copy)]
pub(crate) struct Compaction {
    pub(super) apply: fn(u128, u128) -> Option<u128>,
    pub(super) gather: fn(u128, u128, &mut u128) -> Option<u128>,
    pub(super) holds: fn(u128) -> bool,
}

/// One step from a short instruction to the full one. A later step overwrites an earlier one's bits.
pub(super) enum Step {
    Copy {
        to: Bits,
        from: Bits,
        is_signed: bool,
    },
    Table {
        mask: u128,
        rows: &'static [u128],
        index: Bits,
    },
    Clear(u128),
    /// A condition on the full instruction.
    When {
        mask: u128,
        values: &'static [u128],
    },
    With(Compaction),
    /// The first case whose conditions hold.
    Either(&'static [Compaction]),
}

impl Compaction {
    /// The full bits, without the opcode.
    pub fn expand(self, short: u128) -> Option<u128> {
        (self.apply)(short, 0)
    }

    /// A short form that gives the `used` bits of `full`. Of the rows of a table that would do, it has the first that
    /// is zero in the unused bits, or else the first.
    pub fn compress(self, full: u128, used: u128) -> Option<u128> {
        let mut open = u128::MAX;
        (self.gather)(full, used, &mut open)
            .filter(|&short| self.expand(short).is_some_and(|back| (back ^ full) & used == 0))
    }
}

// Each step is a constant, so little is left of these where they are inlined.
impl Step {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn apply(self, short: u128, full: u128) -> Option<u128> {
        match self {
            Self::Copy { to, from, is_signed } => {
                let number = if is_signed { from.read_signed(short) as u64 } else { from.read(short) };
                Some(full & !to.mask() | to.place(number))
            }
            Self::Table { mask, rows, index } => Some(full & !mask | rows[index.read(short) as usize]),
            Self::Clear(mask) => Some(full & !mask),
            Self::When { .. } => self.holds(full).then_some(full),
            Self::With(shared) => (shared.apply)(short, full),
            Self::Either(cases) => cases.iter().find_map(|case| (case.apply)(short, full)),
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn holds(self, full: u128) -> bool {
        !matches!(self, Self::When { mask, values } if !values.contains(&(full & mask)))
    }

    /// Its bits of the short form. The steps are taken backward, so that `open` has the bits that no later one overwrites.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn gather(self, full: u128, used: u128, open: &mut u128) -> Option<u128> {
        let (own, written) = match self {
            Self::Copy { to, from, .. } => (from.place(to.read(full & *open)), to.mask()),
            Self::Table { mask, rows, index } => (index.place(row(rows, full, mask & *open, used)? as u64), mask),
            Self::Clear(mask) => (0, mask),
            Self::When { .. } => (0, 0),
            Self::With(shared) => ((shared.gather)(full, used, open)?, 0),
            Self::Either(cases) => ((cases.iter().find(|case| (case.holds)(full))?.gather)(full, used, open)?, 0),
        };
        *open &= !written;
        Some(own)
    }
}

#[inline(never)]
fn row(rows: &[u128], full: u128, mask: u128, used: u128) -> Option<usize> {
    // Most rows already differ in one half.
    let agreeing = |mask: u128| match mask as u64 {
        0 => rows.iter().position(|row| ((row ^ full) & mask) >> u64::BITS == 0),
        low => rows.iter().position(|&row| row as u64 & low == full as u64 & low && (row ^ full) & mask == 0),
    };
    agreeing(mask).or_else(|| (mask & !used != 0).then(|| agreeing(mask & used))?)
}
