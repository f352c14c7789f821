//! Lets values share a variable, so that the copies between them vanish: a block's parameter with its arguments, a
//! changed vector with the original, and a vector with its elements.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::{Choice, Plan};
use crate::analysis::{Liveness, Predecessors, Read};
use crate::ir::{Function, Op, Value};

/// Where a value is kept.
#[derive(Clone, Copy)]
pub(in crate::emit) enum Home {
    Own,
    /// In the variable of this value's class.
    Shared(Value),
    /// As an element of a `build`, or a half of a `join`.
    Inside(Value, u16),
}

#[derive(Default)]
pub(in crate::emit) struct Classes {
    /// For each value that may share: another of its class, nearer to the leader.
    parents: FxHashMap<Value, Value>,
    /// For each leader, the end of each range of time in which its class is live, by the range's start.
    ranges: FxHashMap<Value, BTreeMap<u32, u32>>,
    inside: FxHashMap<Value, (Value, u16)>,
}

impl Classes {
    pub(super) fn of(function: &Function, plan: &Plan) -> Self {
        let mut classes = Self::default();
        let wishes = wishes(function, plan);
        let parameters = function.blocks.values().skip(1).flat_map(|block| &block.parameters);
        let sharers = wishes.iter().flat_map(|wish| [wish.target, wish.source]).chain(parameters.copied());
        let mut reads: FxHashMap<Value, Vec<Read>> = sharers.map(|value| (value, Vec::new())).collect();
        if !reads.is_empty() {
            for read in &plan.timeline.reads {
                if let Some(list) = reads.get_mut(&read.value) {
                    list.push(*read);
                }
            }
            let mut liveness = Liveness::new(&plan.timeline, Predecessors::of(function));
            for (&value, reads) in &reads {
                let ranges = liveness.ranges(value, plan.uniformity.homes[value], reads);
                classes.ranges.insert(value, ranges.into_iter().map(|range| (range.start, range.end)).collect());
            }
        }
        // A uniform variable is written for all lanes, those that wait in another arm of a branch too. They cannot
        // need a value that has no other reader, nor one that a loop replaces on every trip.
        let is_safe = |wish: &&Wish| {
            wish.closes_loop || !plan.uniformity.is_uniform(wish.source) || reads[&wish.source].len() == 1
        };
        for wish in wishes.iter().filter(is_safe) {
            classes.merge(wish.target, wish.source);
        }
        classes.place_pieces(function, plan);
        classes
    }

    pub fn home(&self, value: Value) -> Home {
        match self.inside.get(&value) {
            Some(&(whole, index)) => Home::Inside(whole, index),
            None if self.parents.contains_key(&value) => Home::Shared(self.leader(value)),
            None => Home::Own,
        }
    }

    /// Whether the variable of a block's parameter holds anything that is needed at `time`.
    pub fn is_live(&self, parameter: Value, time: u32) -> bool {
        self.ranges[&self.leader(parameter)].range(..=time).next_back().is_some_and(|(_, &end)| time < end)
    }

    fn leader(&self, mut value: Value) -> Value {
        while let Some(&parent) = self.parents.get(&value).filter(|&&parent| parent != value) {
            value = parent;
        }
        value
    }

    fn merge(&mut self, a: Value, b: Value) {
        let (a, b) = (self.leader(a), self.leader(b));
        let (small, large) = if self.ranges[&a].len() < self.ranges[&b].len() { (a, b) } else { (b, a) };
        let taken = &self.ranges[&large];
        let collides =
            |(&start, &end): (&u32, &u32)| taken.range(..end).next_back().is_some_and(|(_, &last)| start < last);
        if a == b || self.ranges[&small].iter().any(collides) {
            return;
        }
        let moved = self.ranges.remove(&small).unwrap_or_default();
        self.ranges.entry(large).or_default().extend(moved);
        self.parents.extend([(small, large), (large, large)]);
    }

    /// A piece that is made in the same block as its whole, and is not needed later, is written where it belongs.
    fn place_pieces(&mut self, function: &Function, plan: &Plan) {
        let uniformity = &plan.uniformity;
        for whole in function.instructions().filter(|&value| plan.choice(value) == Choice::Structural) {
            let op = function[whole].op;
            if !matches!(op, Op::Build | Op::Join) || self.parents.contains_key(&whole) {
                continue;
            }
            for (index, &operand) in function.operands(whole).iter().enumerate() {
                let piece = if function[operand].op == Op::Bitcast { function.operand(operand, 0) } else { operand };
                let is_computed = match plan.choice(piece) {
                    Choice::Rule { .. } => true,
                    Choice::Structural => function[piece].op == Op::Join && op == Op::Build,
                    Choice::Skip | Choice::View => false,
                };
                if is_computed
                    && uniformity.homes[piece] == uniformity.homes[whole]
                    && uniformity.is_uniform(piece) == uniformity.is_uniform(whole)
                    && plan.ends[piece] <= plan.timeline.written[whole] + 1
                    && !self.parents.contains_key(&piece)
                {
                    self.inside.entry(piece).or_insert((whole, index as u16));
                }
            }
        }
    }
}

/// A copy that sharing would save.
struct Wish {
    target: Value,
    source: Value,
    closes_loop: bool,
}

/// Those that would run most often come first.
fn wishes(function: &Function, plan: &Plan) -> Vec<Wish> {
    let mut wishes = Vec::new();
    for block in function.blocks.ids() {
        let inserts = function[block].body.iter().filter(|&&it| function[it].op == Op::Insert && plan.is_read(it));
        let inserts = inserts.map(|&target| Wish { target, source: function.operand(target, 0), closes_loop: false });
        let edges = function[block].terminator.edges.iter().flat_map(|edge| {
            let pairs = function[edge.target].parameters.iter().zip(&edge.arguments);
            pairs.map(move |(&target, &source)| Wish {
                target,
                source: whole_behind(function, plan, source),
                closes_loop: edge.target <= block,
            })
        });
        let can_share = |Wish { target, source, .. }: &Wish| {
            plan.roots[*source] == *source
                && !matches!(function[*source].op, Op::Constant | Op::Input)
                && plan.uniformity.is_uniform(*source) == plan.uniformity.is_uniform(*target)
        };
        let mut depth = None;
        for wish in inserts.chain(edges).filter(can_share) {
            wishes.push((*depth.get_or_insert_with(|| plan.uniformity.loops.around(block).take(8).count()), wish));
        }
    }
    wishes.sort_by_key(|&(depth, _)| std::cmp::Reverse(depth));
    wishes.into_iter().map(|(_, wish)| wish).collect()
}

/// The vector that `value` is all of, read as another type; or else `value`.
fn whole_behind(function: &Function, plan: &Plan, value: Value) -> Value {
    let (root, ty) = (plan.roots[value], function[value].ty);
    let held = plan.stored_type(function, root);
    let is_whole = function[value].op == Op::Build && held == function[root].ty && held.count == ty.count;
    if is_whole && held.bytes() == ty.bytes() { root } else { value }
}
