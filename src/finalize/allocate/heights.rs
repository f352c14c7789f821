//! Numbers of which a stretch is lowered at once.

use std::ops::Range;

/// Each node of a binary tree has the highest number below it, less what has been taken at that node and at those below.
pub(super) struct Heights {
    highest: Vec<i32>,
    taken: Vec<i32>,
}

impl Heights {
    pub fn new(numbers: &[i32]) -> Self {
        let leaves = numbers.len().next_power_of_two();
        let mut highest = vec![0; 2 * leaves];
        highest[leaves..][..numbers.len()].copy_from_slice(numbers);
        (1..leaves).rev().for_each(|node| highest[node] = highest[2 * node].max(highest[2 * node + 1]));
        Self { taken: vec![0; highest.len()], highest }
    }

    /// Says whether any of them was above 0.
    pub fn lower(&mut self, stretch: &Range<usize>, amount: i32) -> bool {
        self.lower_below((1, 0..self.highest.len() / 2), 0, stretch, amount)
    }

    /// `above` has been taken at the nodes above this one.
    fn lower_below(
        &mut self,
        (node, own): (usize, Range<usize>),
        above: i32,
        stretch: &Range<usize>,
        amount: i32,
    ) -> bool {
        if own.end <= stretch.start || stretch.end <= own.start || self.highest[node] <= above {
            return false;
        } else if stretch.start <= own.start && own.end <= stretch.end {
            (self.highest[node], self.taken[node]) = (self.highest[node] - amount, self.taken[node] + amount);
            return true;
        }
        let (middle, above) = (own.start.midpoint(own.end), above + self.taken[node]);
        let halves = [(2 * node, own.start..middle), (2 * node + 1, middle..own.end)];
        let were_positive = halves.map(|half| self.lower_below(half, above, stretch, amount));
        self.highest[node] = self.highest[2 * node].max(self.highest[2 * node + 1]) - self.taken[node];
        were_positive.contains(&true)
    }
}

#[test]
fn heights_fall_as_a_list_does() {
    let mut random = fastrand::Rng::with_seed(1);
    for count in 0..40 {
        let mut numbers: Vec<_> = (0..count).map(|_| random.i32(1..50)).collect();
        let mut heights = Heights::new(&numbers);
        for _ in 0..60 {
            let (start, amount) = (random.usize(..=count), random.i32(1..9));
            let stretch = start..random.usize(start..=count);
            assert_eq!(heights.lower(&stretch, amount), numbers[stretch.clone()].iter().any(|&it| it > 0));
            numbers[stretch].iter_mut().for_each(|it| *it -= amount);
        }
    }
}
