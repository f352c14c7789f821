//! Which registers are in use at each point of a routine.

use std::ops::Range;

use crate::finalize::liveness::{WORD, words};

/// Some points, as the words of a bitset that have any, each with its index.
#[derive(Default)]
pub(super) struct Moments(Vec<(usize, u64)>);

impl Moments {
    /// The ranges are in order.
    #[inline]
    pub fn set(&mut self, ranges: &[Range<u32>]) -> &Self {
        self.0.clear();
        for range in ranges {
            words(range).for_each(|(word, bits)| match self.0.last_mut() {
                Some(last) if last.0 == word => last.1 |= bits,
                _ => self.0.push((word, bits)),
            });
        }
        self
    }
}

pub(super) struct Timeline {
    registers: usize,
    /// For each word of points, those of each register.
    used: Vec<u64>,
}

impl Timeline {
    pub fn new(points: u32, registers: u32) -> Self {
        Self { registers: registers as usize, used: vec![0; ((points / WORD + 1) * registers) as usize] }
    }

    /// Registers past the last are left out.
    #[inline]
    pub fn mark(&mut self, moments: &Moments, registers: Range<u32>) {
        let [first, end] = [registers.start, registers.end].map(|it| self.registers.min(it as usize));
        for &(word, bits) in &moments.0 {
            self.used[word * self.registers..][first..end].iter_mut().for_each(|it| *it |= bits);
        }
    }

    #[inline]
    pub fn is_free(&self, moments: &Moments, registers: Range<u32>) -> bool {
        moments.0.iter().all(|&it| self.lacks(it, &registers))
    }

    /// Takes registers from `candidates`, up to one that is free at the first of the moments, and `suits`.
    #[inline]
    pub fn find(&self, moments: &Moments, candidates: &mut Range<u32>, suits: impl Fn(u32) -> bool) -> Option<u32> {
        let (word, bits) = moments.0.first().copied().unwrap_or_default();
        let row = &self.used[word * self.registers..][..self.registers];
        loop {
            let rest = row.get(candidates.start as usize..candidates.end as usize)?;
            let found = rest.iter().position(|it| it & bits == 0).map(|at| candidates.start + at as u32);
            candidates.start = found.map_or(candidates.end, |it| it + 1);
            if found.is_none_or(&suits) {
                return found;
            }
        }
    }

    #[inline]
    pub fn is_free_in(&self, points: Range<u32>, registers: Range<u32>) -> bool {
        words(&points).all(|it| self.lacks(it, &registers))
    }

    #[inline]
    fn lacks(&self, (word, bits): (usize, u64), registers: &Range<u32>) -> bool {
        let first = word * self.registers + registers.start as usize;
        match registers.len() {
            ..=2 => (self.used[first] | self.used[first + registers.len() - 1]) & bits == 0,
            count => self.used[first..first + count].iter().all(|it| it & bits == 0),
        }
    }
}
