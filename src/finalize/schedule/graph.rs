//! What each instruction of a stretch must follow.

use std::ops::Range;

use crate::finalize::allocate::Census;
use crate::finalize::build::{Builder, shape_in};
use crate::finalize::code::{Control, Op, Order, Place, Var};
use crate::tables::native::Kind;
use crate::tables::{ExtraBits, Pipe, SharedFunction};

/// The scoreboard tells no smaller parts of a register apart.
const TRACKED_BYTES: u32 = 4;

/// It ends a chain of edges or of accesses.
const END: u32 = u32::MAX;

pub(super) struct Node {
    /// Those that lead to it.
    edges: Range<u32>,
    /// The last edge that leaves it.
    last_edge: u32,
    /// Its part of [`Graph::used`].
    values: Range<u32>,
    pub timing: Timing,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Timing {
    pub pipe: u8,
    pub latency: u16,
    pub occupancy: u16,
    /// It reads the neighbours of the bytes that it writes.
    is_merged: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Edge {
    pub from: u16,
    pub to: u16,
    /// They must pass between the two.
    pub cycles: u16,
    /// The one that leaves the same node before it.
    earlier: u32,
}

/// A variable that the stretch uses, from one hole in its life to the next.
pub(super) struct Value {
    pub var: Var,
    /// The bytes that it takes of the general registers, and of the flags.
    pub size: [i32; 2],
    pub users: u32,
    /// Before the stretch, and after it.
    pub is_live: [bool; 2],
    history: History,
    last_user: Option<u16>,
}

/// The last of the reads, and of the writes, that no write has covered.
#[derive(Clone, Copy)]
struct History([u32; 2]);

impl History {
    const EMPTY: Self = Self([END; 2]);
}

struct Access {
    bytes: Range<u32>,
    node: u16,
    /// The one before it in its history.
    earlier: u32,
}

/// The nodes, and how they depend on each other.
#[derive(Default)]
pub(super) struct Web {
    pub nodes: Vec<Node>,
    edges: Vec<Edge>,
    accesses: Vec<Access>,
}

pub(super) struct Graph<'a> {
    pub builder: &'a Builder,
    pub census: &'a Census,
    pub web: Web,
    values: Vec<Value>,
    /// The values that each node uses, each once.
    used: Vec<u16>,
    /// For each variable that is among the values, its index.
    indices: Vec<u16>,
}

/// For each position, the instruction to put there. Each stretch of at most `most` gets the order that `arrange` adds to the
/// list, if it adds one.
pub(super) fn order(
    builder: &Builder,
    census: &Census,
    most: usize,
    mut arrange: impl FnMut(&mut Graph, Range<usize>, &mut Vec<usize>),
) -> Vec<usize> {
    let (ops, indices) = (&builder.routine.ops, vec![0; builder.routine.variables.len()]);
    let mut graph = Graph { builder, census, web: Web::default(), values: Vec::new(), used: Vec::new(), indices };
    let mut order = Vec::with_capacity(ops.len());
    while order.len() < ops.len() {
        let start = order.len();
        let count = ops[start..].iter().take(most).take_while(|op| !is_fixed(op, builder)).count();
        if count > 1 {
            arrange(&mut graph, start..start + count, &mut order);
        }
        order.extend(order.len()..start + count.max(1));
    }
    order
}

/// As `permute`, and gives the census that then holds.
pub(super) fn reorder(builder: &mut Builder, census: Census, order: Vec<usize>) -> Census {
    if order.is_sorted() {
        return census;
    }
    let mut positions = vec![0; order.len()];
    (0..).zip(&order).for_each(|(new, &old)| positions[old] = new);
    permute(&mut builder.routine.ops, order);
    census.reordered(builder, &positions)
}

/// Puts at each position the instruction from the one that `order` has there. Each cycle is followed once.
fn permute(ops: &mut [Op], mut order: Vec<usize>) {
    for start in 0..order.len() {
        if order[start] == start {
            continue;
        }
        let (mut at, first) = (start, ops[start].clone());
        while order[at] != start {
            let from = std::mem::replace(&mut order[at], at);
            ops[at] = ops[from].clone();
            at = from;
        }
        (ops[at], order[at]) = (first, at);
    }
}

/// Nothing passes a branch, a label, or a use of the thread's state.
fn is_fixed(op: &Op, builder: &Builder) -> bool {
    let is_state = |number| builder.encoding.register(number).is_none_or(|it| it.kind != Kind::Accumulator);
    op.ends_block()
        || op.order == Order::Pinned
        || op.it.breakpoint
        || op.it.ends_thread
        || op.args.iter().any(|arg| matches!(arg.place, Place::Architecture(number) if is_state(number)))
}

/// Local memory is 0, and global memory 1. The sampler's cache is 2: only a fence brings it up to date. The
/// registers of scratch memory follow.
fn memories(op: &Op) -> Range<u32> {
    match op.it.unit {
        _ if let Order::Scratch { first, last, .. } = op.order => 3 + u32::from(first)..4 + u32::from(last),
        _ if op.order == Order::Fence => 0..u32::MAX,
        SharedFunction::Slm => 0..1,
        SharedFunction::Ugm | SharedFunction::Ugml => 1..2,
        SharedFunction::Smpl => 2..3,
        _ => 0..2,
    }
}

#[inline]
fn timing(op: &Op, &Builder { encoding, platform, .. }: &Builder) -> Timing {
    let mut it = op.instruction();
    if shape_in(&mut it, op, encoding, platform, |_| 0).is_none() {
        return Timing::default();
    }
    let [latency, occupancy] = [encoding.latency, encoding.occupancy].map(|term| term(&it, platform) as u16);
    let (pipe, is_merged) = (encoding.pipe_of(&it, platform) as u8, (encoding.merged_bytes)(&it, platform) > 0);
    Timing { pipe, latency, occupancy, is_merged }
}

impl Web {
    pub fn edges_to(&self, node: usize) -> &[Edge] {
        let Range { start, end } = self.nodes[node].edges;
        &self.edges[start as usize..end as usize]
    }

    pub fn edges_from(&self, node: usize) -> impl Iterator<Item = &Edge> {
        let edge = |index: u32| self.edges.get(index as usize);
        std::iter::successors(edge(self.nodes[node].last_edge), move |it| edge(it.earlier))
    }

    /// Adds an access of the last node to a history. `waits` says whether it needs the end of an earlier write.
    #[inline]
    fn follow(&mut self, history: &mut History, bytes: Range<u32>, is_write: bool, waits: impl Fn(Timing) -> bool) {
        let node = self.nodes.len() as u16 - 1;
        for wrote in usize::from(!is_write)..2 {
            let (mut at, mut later) = (history.0[wrote], END);
            while let Some(&Access { bytes: Range { start, end }, node: from, earlier }) =
                self.accesses.get(at as usize)
            {
                if from != node && start < bytes.end && bytes.start < end {
                    let other = &mut self.nodes[usize::from(from)];
                    let cycles = if wrote == 1 && waits(other.timing) { other.timing.latency } else { 0 };
                    let earlier = std::mem::replace(&mut other.last_edge, self.edges.len() as u32);
                    self.edges.push(Edge { from, to: node, cycles, earlier });
                }
                // Whatever follows this write also follows the accesses that it covers.
                if is_write && bytes.start <= start && end <= bytes.end {
                    *self.accesses.get_mut(later as usize).map_or(&mut history.0[wrote], |it| &mut it.earlier) =
                        earlier;
                } else {
                    later = at;
                }
                at = earlier;
            }
        }
        let earlier = std::mem::replace(&mut history.0[usize::from(is_write)], self.accesses.len() as u32);
        self.accesses.push(Access { bytes, node, earlier });
    }
}

impl Value {
    /// Whether it is live once one more of its users is taken, going forward from side 0 or backward from side 1.
    pub fn stays(&self, side: usize) -> bool {
        self.users > 1 || self.is_live[1 - side]
    }
}

impl Graph<'_> {
    /// Unless it `is_timed`, no instruction takes any cycles.
    pub fn build(&mut self, stretch: Range<usize>, is_timed: bool) {
        let (Builder { routine, .. }, mut memory, mut accumulators) = (self.builder, History::EMPTY, History::EMPTY);
        self.web.nodes.clear();
        self.web.edges.clear();
        self.web.accesses.clear();
        self.values.clear();
        self.used.clear();
        for (node, op) in (0..).zip(&routine.ops[stretch.clone()]) {
            let own = if is_timed && !op.is_mark() { timing(op, self.builder) } else { Timing::default() };
            let (first_edge, first_value) = (self.web.edges.len() as u32, self.used.len() as u32);
            self.web.nodes.push(Node { edges: 0..0, last_edge: END, values: 0..0, timing: own });
            let mut add = |var: Var, bytes: Range<u32>, is_write: bool| {
                let index = self.value(var, node, is_write, &stretch);
                let value = &mut self.values[usize::from(index)];
                if value.last_user.replace(node) != Some(node) {
                    value.users += 1;
                    self.used.push(index);
                }
                let bytes = bytes.start / TRACKED_BYTES..bytes.end.div_ceil(TRACKED_BYTES);
                let waits = |other: Timing| {
                    !is_write || own.is_merged || other.pipe != own.pipe || own.pipe == Pipe::Sent as u8
                };
                self.web.follow(&mut value.history, bytes, is_write, waits);
            };
            op.each_access(&routine.variables, |it| add(it.var, it.hull(), it.is_write));
            if let Control::Forget(var) = op.control {
                add(var, 0..u32::MAX, true);
            }
            if op.order != Order::Free {
                let is_load = matches!(op.order, Order::Load | Order::Scratch { is_store: false, .. });
                self.web.follow(&mut memory, memories(op), !is_load, |_| false);
            }
            if self.builder.uses_accumulator(op) || op.args[..2].iter().any(|it| it.extra != ExtraBits::None) {
                self.web.follow(&mut accumulators, 0..1, true, |_| false);
            }
            let node = &mut self.web.nodes[usize::from(node)];
            (node.edges, node.values) = (first_edge..self.web.edges.len() as u32, first_value..self.used.len() as u32);
        }
    }

    /// A write after a hole in the variable's life starts another value.
    #[inline]
    fn value(&mut self, var: Var, node: u16, is_write: bool, stretch: &Range<usize>) -> u16 {
        let (Census { liveness, demand, .. }, index) = (self.census, &mut self.indices[var.index()]);
        let ranges = || &liveness.ranges[var.index()];
        let is_live = |at: usize| ranges().is_empty() || liveness.covers(var, (2 * at as u32).saturating_sub(1));
        let new = match self.values.get_mut(usize::from(*index)).filter(|it| it.var == var) {
            Some(old) if !is_write || old.last_user == Some(node) => return *index,
            Some(_) if ranges().len() < 2 || is_live(stretch.start + usize::from(node)) => return *index,
            Some(old) => Value { users: 0, is_live: [false, std::mem::take(&mut old.is_live[1])], ..*old },
            None => {
                let bytes = demand.0[var.index()] as i32;
                let size = if self.builder.routine.variables[var.index()].is_flag { [0, bytes] } else { [bytes, 0] };
                let is_live = [is_live(stretch.start), is_live(stretch.end)];
                Value { var, size, users: 0, is_live, history: History::EMPTY, last_user: None }
            }
        };
        *index = self.values.len() as u16;
        self.values.push(new);
        *index
    }

    fn used_by(&self, node: usize) -> Range<usize> {
        let Range { start, end } = self.web.nodes[node].values;
        start as usize..end as usize
    }

    pub fn values_of(&self, node: usize) -> impl Iterator<Item = &Value> {
        self.used[self.used_by(node)].iter().map(|&it| &self.values[usize::from(it)])
    }

    /// By how much the live bytes change if a node is taken, going forward from side 0 or backward from side 1.
    pub fn change(&self, node: usize, side: usize) -> [i32; 2] {
        self.values_of(node).fold([0; 2], |sum, it| {
            let sign = i32::from(it.stays(side)) - i32::from(it.is_live[side]);
            [sum[0] + sign * it.size[0], sum[1] + sign * it.size[1]]
        })
    }

    pub fn take(&mut self, node: usize, side: usize) {
        for &index in &self.used[self.used_by(node)] {
            let value = &mut self.values[usize::from(index)];
            value.is_live[side] = value.stays(side);
            value.users -= 1;
        }
    }
}
