//! Numbers of which a stretch is changed, or searched for its highest, at once.

use std::ops::Range;

/// A node of a binary tree, and the numbers below it.
type Node = (usize, Range<usize>);

/// Each node has the highest number below it, without what has been added at the nodes above.
pub(super) struct Heights {
    highest: Vec<i32>,
    added: Vec<i32>,
}

fn halves((node, own): &Node) -> [Node; 2] {
    let middle = own.start.midpoint(own.end);
    [(2 * node, own.start..middle), (2 * node + 1, middle..own.end)]
}

impl Heights {
    pub fn new(numbers: &[i32]) -> Self {
        let leaves = numbers.len().next_power_of_two();
        let mut highest = vec![0; 2 * leaves];
        highest[leaves..][..numbers.len()].copy_from_slice(numbers);
        (1..leaves).rev().for_each(|node| highest[node] = highest[2 * node].max(highest[2 * node + 1]));
        Self { added: vec![0; highest.len()], highest }
    }

    fn root(&self) -> Node {
        (1, 0..self.highest.len() / 2)
    }

    pub fn add(&mut self, stretch: &Range<usize>, amount: i32) {
        self.add_below(self.root(), stretch, amount);
    }

    fn add_below(&mut self, (node, own): Node, stretch: &Range<usize>, amount: i32) {
        if stretch.start <= own.start && own.end <= stretch.end {
            (self.highest[node], self.added[node]) = (self.highest[node] + amount, self.added[node] + amount);
        } else if own.start < stretch.end && stretch.start < own.end {
            halves(&(node, own)).into_iter().for_each(|half| self.add_below(half, stretch, amount));
            self.highest[node] = self.highest[2 * node].max(self.highest[2 * node + 1]) + self.added[node];
        }
    }

    pub fn exceeds(&self, stretch: &Range<usize>, bound: i32) -> bool {
        self.exceeds_below(self.root(), stretch, bound)
    }

    fn exceeds_below(&self, (node, own): Node, stretch: &Range<usize>, bound: i32) -> bool {
        let is_inside = stretch.start <= own.start && own.end <= stretch.end;
        let is_high = own.start < stretch.end && stretch.start < own.end && self.highest[node] > bound;
        let below = |half| self.exceeds_below(half, stretch, bound - self.added[node]);
        is_high && (is_inside || halves(&(node, own)).into_iter().any(below))
    }
}

#[test]
fn heights_change_as_a_list_does() {
    let mut random = fastrand::Rng::with_seed(1);
    for count in 0..40 {
        let mut numbers: Vec<_> = (0..count).map(|_| random.i32(1..50)).collect();
        let mut heights = Heights::new(&numbers);
        for _ in 0..60 {
            let (start, amount, bound) = (random.usize(..=count), random.i32(-9..7), random.i32(-9..40));
            let stretch = start..random.usize(start..=count);
            assert_eq!(heights.exceeds(&stretch, bound), numbers[stretch.clone()].iter().any(|&it| it > bound));
            heights.add(&stretch, amount);
            numbers[stretch].iter_mut().for_each(|it| *it += amount);
        }
    }
}
