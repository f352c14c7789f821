//! Lets values share a variable, so that the copies between them vanish: a block's parameter with its arguments, a
//! changed vector with the original, a vector with its elements, and one coordinate with the other.

use rustc_hash::FxHashSet;

use super::{Choice, Plan, in_place};
use crate::analysis::{Liveness, Predecessors, Ranges};
use crate::ir::{Function, IdMap, Op, Value};
use crate::tables::behaviour::Role;

/// Where a value is kept.
#[derive(Clone, Copy)]
pub(in crate::emit) enum Home {
    Own,
    /// In the variable of this value's class.
    Shared(Value),
    /// As an element of a `build`, or a half of a `join`.
    Inside(Value, u16),
    /// At the start of a variable that has room for another value.
    Before,
    /// In that room.
    After(Value),
}

pub(in crate::emit) struct Classes {
    /// A shared value's names another of its class, nearer to the leader.
    homes: IdMap<Value, Home>,
    /// For each value that may share: its place in `ranges`, counted from 1.
    numbers: IdMap<Value, u32>,
    /// For each leader, when its class is live.
    ranges: Vec<Ranges>,
}

impl Classes {
    #[inline(never)]
    pub fn of(function: &Function, plan: &Plan, is_crowded_at: impl Fn(u32) -> bool) -> Self {
        // What an unmasked region writes also reaches the lanes that wait elsewhere.
        let wishes = if function.has_unmasked_region { Vec::new() } else { wishes(function, plan) };
        let (mut numbers, mut sharers) = (IdMap::filled(function.nodes.len(), 0), Vec::with_capacity(2 * wishes.len()));
        let parameters = function.blocks.values().skip(1).flat_map(|block| &block.parameters);
        wishes.iter().flat_map(|wish| [wish.target, wish.source]).chain(parameters.copied()).for_each(|value| {
            if numbers[value] == 0 {
                sharers.push(value);
                numbers[value] = sharers.len() as u32;
            }
        });
        let mut classes = Self { homes: IdMap::filled(numbers.len(), Home::Own), numbers, ranges: Vec::new() };
        if !sharers.is_empty() {
            classes.share(function, plan, &sharers, &wishes);
        }
        classes.place_pieces(function, plan, is_crowded_at);
        classes.pair_coordinates(function, plan);
        classes
    }

    fn share(&mut self, function: &Function, plan: &Plan, sharers: &[Value], wishes: &[Wish]) {
        // A list of reads for each sharer: its last one, and for each read the one before.
        let (mut last, mut links) = (vec![u32::MAX; sharers.len()], Vec::with_capacity(4 * sharers.len()));
        for read in plan.timeline.reads.iter().filter(|read| self.numbers[read.value] != 0) {
            let before = std::mem::replace(&mut last[self.number(read.value)], links.len() as u32);
            links.push((*read, before));
        }
        let link = |index: u32| links.get(index as usize);
        let reads = |number: usize| std::iter::successors(link(last[number]), |it| link(it.1)).map(|it| it.0);
        let mut liveness = Liveness::new(&plan.timeline, Predecessors::of(function));
        let ranges = |(number, &value)| liveness.ranges(value, plan.uniformity.homes[value], reads(number));
        self.ranges = sharers.iter().enumerate().map(ranges).collect();
        for wish in wishes {
            // A uniform variable is written for all lanes, those that wait in another arm of a branch too. They cannot
            // need a value that has no other reader, nor one that a loop replaces on every trip.
            let has_one_reader = || reads(self.number(wish.source)).take(2).count() == 1;
            if wish.closes_loop || !plan.uniformity.is_uniform(wish.source) || has_one_reader() {
                self.merge(wish.target, wish.source);
            }
        }
    }

    fn number(&self, sharer: Value) -> usize {
        self.numbers[sharer] as usize - 1
    }

    #[inline]
    pub fn home(&self, value: Value) -> Home {
        match self.homes[value] {
            Home::Shared(_) => Home::Shared(self.leader(value)),
            home => home,
        }
    }

    fn is_shared(&self, value: Value) -> bool {
        matches!(self.homes[value], Home::Shared(_))
    }

    /// Whether the variable of a block's parameter holds anything that is needed at `time`.
    pub fn is_live(&self, parameter: Value, time: u32) -> bool {
        overlaps(&self.ranges[self.number(self.leader(parameter))], (time, time + 1))
    }

    fn leader(&self, mut value: Value) -> Value {
        while let Home::Shared(parent) = self.homes[value]
            && parent != value
        {
            value = parent;
        }
        value
    }

    fn merge(&mut self, a: Value, b: Value) {
        let (a, b) = (self.leader(a), self.leader(b));
        let ranges = |leader| &self.ranges[self.number(leader)];
        let (small, large) = if ranges(a).len() < ranges(b).len() { (a, b) } else { (b, a) };
        if a == b || ranges(small).iter().any(|&range| overlaps(ranges(large), range)) {
            return;
        }
        let (from, to) = (self.number(small), self.number(large));
        for range in std::mem::take(&mut self.ranges[from]) {
            let place = self.ranges[to].partition_point(|other| other.0 < range.0);
            self.ranges[to].insert(place, range);
        }
        (self.homes[small], self.homes[large]) = (Home::Shared(large), Home::Shared(large));
    }

    /// A piece that is made in the same block as its whole, and is not needed later, is written where it belongs.
    fn place_pieces(&mut self, function: &Function, plan: &Plan, is_crowded_at: impl Fn(u32) -> bool) {
        let uniformity = &plan.uniformity;
        let bodies = function.blocks.values().map(|block| &block.body[..]);
        let places = bodies.flat_map(|body| (0..body.len()).map(move |place| (body, place)));
        places.filter(|&(body, place)| matches!(function[body[place]].op, Op::Build | Op::Join)).for_each(
            |(body, place)| {
                let (whole, op) = (body[place], function[body[place]].op);
                if plan.choice(whole) != Choice::Structural || self.is_shared(whole) {
                    return;
                }
                for (index, &operand) in function.operands(whole).iter().enumerate() {
                    let piece =
                        if function[operand].op == Op::Bitcast { function.operand(operand, 0) } else { operand };
                    let is_computed = match plan.choice(piece) {
                        Choice::Rule { .. } => true,
                        Choice::Structural => function[piece].op == Op::Join && op == Op::Build,
                        Choice::Skip | Choice::View => false,
                    };
                    if is_computed
                        && uniformity.homes[piece] == uniformity.homes[whole]
                        && uniformity.is_uniform(piece) == uniformity.is_uniform(whole)
                        && plan.ends[piece] <= plan.timeline.written[whole] + 1
                        && matches!(self.homes[piece], Home::Own)
                    {
                        self.homes[piece] = Home::Inside(whole, index as u16);
                    }
                }
                if op == Op::Build && !uniformity.is_uniform(whole) && is_crowded_at(plan.timeline.written[whole]) {
                    self.take_over_a_load(function, plan, whole, &body[..place]);
                }
            },
        );
    }

    /// The finalizer copies a message's coordinates side by side, unless they are. It does so anew for each message.
    fn pair_coordinates(&mut self, function: &Function, plan: &Plan) {
        let mut seen = FxHashSet::default();
        function.instructions().filter(|&value| matches!(function[value].op, Op::Intrinsic(_))).for_each(|message| {
            let first = function[message].op.signature().operand_for(Role::U);
            let Some(&[u, v]) = first.and_then(|first| function.operands(message).get(first..)?.first_chunk()) else {
                return;
            };
            let is_free = |it: Value| {
                matches!((self.homes[it], plan.choice(it)), (Home::Own, Choice::Rule { .. }))
                    && function[it].op.is_movable()
                    && function[it].ty.bytes() == 4
                    && !plan.uniformity.is_uniform(it)
            };
            let are_alike = function[u].ty == function[v].ty && plan.uniformity.homes[u] == plan.uniformity.homes[v];
            if u != v && are_alike && is_free(u) && is_free(v) && !seen.insert((u, v)) {
                (self.homes[u], self.homes[v]) = (Home::Before, Home::After(u));
            }
        });
    }

    fn take_over_a_load(&mut self, function: &Function, plan: &Plan, whole: Value, before: &[Value]) {
        let is_inside = |piece: Value, index: usize| matches!(self.homes[piece], Home::Inside(it, at) if (it, at.into()) == (whole, index));
        let is_plain = |&piece: &Value| function[piece].op != Op::Bitcast;
        if function.operands(whole).iter().all(is_plain)
            && function[whole].ty.scalar.bytes() == 4
            && let Some(load) = in_place::donor(function, plan, whole, before, is_inside)
            && matches!(self.homes[load], Home::Own)
        {
            (self.homes[load], self.homes[whole]) = (Home::Shared(load), Home::Shared(load));
        }
    }
}

fn overlaps(ranges: &Ranges, (start, end): (u32, u32)) -> bool {
    ranges[..ranges.partition_point(|range| range.0 < end)].last().is_some_and(|range| start < range.1)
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
        inserts.chain(edges).filter(can_share).for_each(|wish| {
            wishes.push((*depth.get_or_insert_with(|| plan.uniformity.loops.around(block).take(8).count()), wish));
        });
    }
    wishes.sort_by_key(|&(depth, _)| std::cmp::Reverse(depth));
    wishes.into_iter().map(|(_, wish)| wish).collect()
}

/// The vector that `value` is all of, read as another type; or else `value`.
fn whole_behind(function: &Function, plan: &Plan, value: Value) -> Value {
    if function[value].op != Op::Build {
        return value;
    }
    let (root, ty) = (plan.roots[value], function[value].ty);
    let held = plan.stored_type(function, root);
    let is_whole = held == function[root].ty && held.count == ty.count;
    if is_whole && held.bytes() == ty.bytes() { root } else { value }
}
