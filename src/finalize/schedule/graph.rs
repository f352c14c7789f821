//! What each instruction of a stretch must follow.

use std::ops::Range;

use smallvec::SmallVec;

use crate::finalize::allocate::Census;
use crate::finalize::build::{Builder, shape_in};
use crate::finalize::code::{Control, Op, Order, Place, Var};
use crate::tables::native::Kind;
use crate::tables::{ExtraBits, Pipe, SharedFunction};

/// The scoreboard tells no smaller parts of a register apart.
const TRACKED_BYTES: u32 = 4;

#[derive(Default)]
pub(super) struct Node {
    /// Each with the cycles that must pass.
    pub successors: SmallVec<[(u16, u16); 4]>,
    pub predecessors: u32,
    pub pipe: u8,
    pub latency: u16,
    pub occupancy: u16,
    /// The variables that it uses, each once, as indices of [`Graph::values`].
    pub values: SmallVec<[u16; 8]>,
}

/// A variable that the stretch uses, from one hole in its life to the next.
pub(super) struct Value {
    pub var: Var,
    /// The bytes that it takes of the general registers, and of the flags.
    pub size: [i32; 2],
    pub users: u32,
    /// Before the stretch, and after it.
    pub is_live: [bool; 2],
    accesses: Accesses,
}

/// Each with its node, and whether it writes.
type Accesses = SmallVec<[(Range<u32>, u16, bool); 4]>;

pub(super) struct Graph<'a> {
    pub builder: &'a Builder,
    pub census: &'a Census,
    pub nodes: Vec<Node>,
    pub values: Vec<Value>,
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
    let mut graph = Graph { builder, census, nodes: Vec::new(), values: Vec::new(), indices };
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

/// As `permute`, and gives the new position of each.
pub(super) fn reorder(ops: &mut [Op], order: Vec<usize>) -> Vec<u32> {
    let mut positions = vec![0; order.len()];
    (0..).zip(&order).for_each(|(new, &old)| positions[old] = new);
    permute(ops, order);
    positions
}

/// Puts at each position the instruction from the one that `order` has there. Each cycle is followed once.
pub(super) fn permute(ops: &mut [Op], mut order: Vec<usize>) {
    for start in 0..order.len() {
        let mut at = start;
        while order[at] != start {
            let from = std::mem::replace(&mut order[at], at);
            ops.swap(at, from);
            at = from;
        }
        order[at] = at;
    }
}

/// Nothing passes a branch, a label, or a use of the thread's state.
fn is_fixed(op: &Op, builder: &Builder) -> bool {
    let is_state = |number| builder.encoding.register(number).is_none_or(|it| it.kind != Kind::Accumulator);
    op.ends_block()
        || op.it.breakpoint
        || op.it.ends_thread
        || op.args.iter().any(|arg| matches!(arg.place, Place::Architecture(number) if is_state(number)))
}

/// Local memory is 0, and global memory 1. The sampler's cache is 2: only a fence brings it up to date.
fn memories(op: &Op) -> Range<u32> {
    match op.it.unit {
        _ if op.order == Order::Fence => 0..3,
        SharedFunction::Slm => 0..1,
        SharedFunction::Ugm | SharedFunction::Ugml => 1..2,
        SharedFunction::Smpl => 2..3,
        _ => 0..2,
    }
}

/// Adds an access of the last node to the earlier ones. `waits` says whether it needs the end of an earlier write.
fn follow(
    nodes: &mut [Node],
    earlier: &mut Accesses,
    bytes: Range<u32>,
    is_write: bool,
    waits: impl Fn(&Node) -> bool,
) {
    let (own, nodes) = nodes.split_last_mut().expect("it has been added");
    let index = nodes.len() as u16;
    // To read after a read needs no look at the rest, as long as the writes come first.
    for (theirs, other, wrote) in earlier.iter().take_while(|it| is_write || it.2) {
        if *other != index && theirs.start < bytes.end && bytes.start < theirs.end {
            let other = &mut nodes[usize::from(*other)];
            other.successors.push((index, if *wrote && waits(other) { other.latency } else { 0 }));
            own.predecessors += 1;
        }
    }
    if is_write {
        // Whatever follows this write also follows the accesses that it covers.
        earlier.retain(|it| it.0.start < bytes.start || bytes.end < it.0.end);
        earlier.insert(0, (bytes, index, true));
    } else {
        earlier.push((bytes, index, false));
    }
}

/// Its node without edges, and whether it reads the neighbours of the bytes that it writes.
#[inline]
fn timed(op: &Op, &Builder { encoding, platform, .. }: &Builder) -> (Node, bool) {
    let mut it = op.instruction();
    if shape_in(&mut it, op, encoding, platform, |_| 0).is_none() {
        return Default::default();
    }
    let [latency, occupancy] = [encoding.latency, encoding.occupancy].map(|term| term(&it, platform) as u16);
    let pipe = encoding.pipe_of(&it, platform) as u8;
    (Node { pipe, latency, occupancy, ..Node::default() }, (encoding.merged_bytes)(&it, platform) > 0)
}

impl Graph<'_> {
    /// Unless it `is_timed`, no instruction takes any cycles.
    pub fn build(&mut self, stretch: Range<usize>, is_timed: bool) {
        let (Builder { routine, .. }, mut memory) = (self.builder, Accesses::new());
        let mut accumulators = Accesses::new();
        self.nodes.clear();
        self.values.clear();
        for (at, op) in stretch.clone().zip(&routine.ops[stretch.clone()]) {
            let (node, is_merged) =
                if is_timed && !op.is_mark() { timed(op, self.builder) } else { Default::default() };
            let pipe = node.pipe;
            self.nodes.push(node);
            let mut add = |var: Var, bytes: Range<u32>, is_write: bool| {
                let index = self.value(var, is_write.then_some(at), &stretch);
                let (value, node) =
                    (&mut self.values[usize::from(index)], self.nodes.last_mut().expect("it was pushed"));
                if !node.values.contains(&index) {
                    value.users += 1;
                    node.values.push(index);
                }
                let bytes = bytes.start / TRACKED_BYTES..bytes.end.div_ceil(TRACKED_BYTES);
                let waits = |other: &Node| !is_write || is_merged || other.pipe != pipe || pipe == Pipe::Sent as u8;
                follow(&mut self.nodes, &mut value.accesses, bytes, is_write, waits);
            };
            op.each_access(&routine.variables, |it| add(it.var, it.hull(), it.is_write));
            if let Control::Forget(var) = op.control {
                add(var, 0..u32::MAX, true);
            }
            if op.order != Order::Free {
                follow(&mut self.nodes, &mut memory, memories(op), op.order != Order::Load, |_| false);
            }
            if self.builder.uses_accumulator(op) || op.args[..2].iter().any(|it| it.extra != ExtraBits::None) {
                follow(&mut self.nodes, &mut accumulators, 0..1, true, |_| false);
            }
        }
    }

    /// A write, at this position, after a hole in the variable's life starts another value.
    fn value(&mut self, var: Var, written_at: Option<usize>, stretch: &Range<usize>) -> u16 {
        let (Census { liveness, demand, .. }, index) = (self.census, &mut self.indices[var.index()]);
        let ranges = &liveness.ranges[var.index()];
        let is_live = |at: usize| ranges.is_empty() || liveness.covers(var, (2 * at as u32).saturating_sub(1));
        let is_own = || self.nodes.last().is_some_and(|it| it.values.contains(index));
        let new = match self.values.get_mut(usize::from(*index)).filter(|it| it.var == var) {
            Some(_) if ranges.len() < 2 || is_own() || written_at.is_none_or(is_live) => return *index,
            Some(old) => {
                let (accesses, lasts) = (std::mem::take(&mut old.accesses), std::mem::take(&mut old.is_live[1]));
                Value { users: 0, is_live: [false, lasts], accesses, ..*old }
            }
            None => {
                let bytes = demand.0[var.index()] as i32;
                let size = if self.builder.routine.variables[var.index()].is_flag { [0, bytes] } else { [bytes, 0] };
                Value {
                    var,
                    size,
                    users: 0,
                    is_live: [stretch.start, stretch.end].map(is_live),
                    accesses: Accesses::new(),
                }
            }
        };
        *index = self.values.len() as u16;
        self.values.push(new);
        *index
    }

    /// Takes a node, going forward from side 0 or backward from side 1, and gives the change in the bytes that are live.
    pub fn take(&mut self, node: usize, side: usize) -> [i32; 2] {
        let mut change = [0; 2];
        for &index in &self.nodes[node].values {
            let value = &mut self.values[usize::from(index)];
            value.users -= 1;
            let stays = value.users > 0 || value.is_live[1 - side];
            let sign = i32::from(stays) - i32::from(std::mem::replace(&mut value.is_live[side], stays));
            change = [0, 1].map(|file| change[file] + sign * value.size[file]);
        }
        change
    }
}
