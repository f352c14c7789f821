//! Which registers are in use at each point of a routine.

use std::ops::Range;

/// The points of a stretch, which is marked or read at once.
const STRETCH: usize = 8;

/// A bit for each register.
#[derive(Clone, Copy)]
pub(super) struct Registers<const WORDS: usize>([u64; WORDS]);

impl<const WORDS: usize> Registers<WORDS> {
    pub const NONE: Self = Self([0; WORDS]);

    pub fn of(registers: Range<u32>) -> Self {
        let mut set = Self::NONE;
        (registers.start..registers.end.min(64 * WORDS as u32))
            .for_each(|it| set.0[it as usize / 64] |= 1 << (it % 64));
        set
    }

    pub fn add(&mut self, other: &Self) {
        self.0.iter_mut().zip(other.0).for_each(|(own, theirs)| *own |= theirs);
    }

    pub fn has_any(&self, mut registers: Range<u32>) -> bool {
        let has = |it: u32| self.0[it as usize / 64 % WORDS] >> (it % 64) & 1 == 1;
        if registers.len() == 1 { has(registers.start) } else { registers.any(has) }
    }
}

pub(super) struct Timeline<const WORDS: usize> {
    points: Vec<Registers<WORDS>>,
    /// For each stretch, those that are in use in all of it without a mark in `points`, and those in any of it.
    stretches: Vec<[Registers<WORDS>; 2]>,
}

/// Calls `visit` with each stretch that has some of the points, and with those, unless they are all of its own.
fn each_stretch(points: &Range<u32>, mut visit: impl FnMut(usize, Option<Range<usize>>)) {
    let (start, end) = (points.start as usize, points.end as usize);
    for stretch in start / STRETCH..end.div_ceil(STRETCH) {
        let own = start.max(stretch * STRETCH)..end.min((stretch + 1) * STRETCH);
        visit(stretch, (own.len() < STRETCH).then_some(own));
    }
}

impl<const WORDS: usize> Timeline<WORDS> {
    pub fn new(points: usize) -> Self {
        let stretches = vec![[Registers::NONE; 2]; points / STRETCH + 1];
        Self { points: vec![Registers::NONE; stretches.len() * STRETCH], stretches }
    }

    pub fn mark(&mut self, ranges: &[Range<u32>], registers: Registers<WORDS>) {
        for range in ranges {
            each_stretch(range, |stretch, points| {
                let [throughout, anywhere] = &mut self.stretches[stretch];
                anywhere.add(&registers);
                match points {
                    Some(points) => self.points[points].iter_mut().for_each(|it| it.add(&registers)),
                    None => throughout.add(&registers),
                }
            });
        }
    }

    pub fn used(&self, ranges: &[Range<u32>]) -> Registers<WORDS> {
        let mut used = Registers::NONE;
        for range in ranges {
            each_stretch(range, |stretch, points| {
                used.add(&self.stretches[stretch][usize::from(points.is_none())]);
                points.into_iter().flat_map(|it| &self.points[it]).for_each(|it| used.add(it));
            });
        }
        used
    }

    /// Those that are in use at about so many points before one.
    pub fn used_before(&self, point: u32, points: u32) -> Registers<WORDS> {
        let mut used = Registers::NONE;
        let stretches = point.saturating_sub(points) as usize / STRETCH..=point as usize / STRETCH;
        self.stretches[stretches].iter().for_each(|it| used.add(&it[1]));
        used
    }
}
