//! Reorders the instructions of each block so that others run while one waits, as far as the registers allow.

use std::ops::Range;

use smallvec::SmallVec;

use super::allocate::Demand;
use super::build::{Builder, shape};
use super::code::{Access, Control, Op, Order, Place};
use super::liveness::Liveness;
use crate::native::form_of;
use crate::tables::native::{Kind, Mark};
use crate::tables::{ExtraBits, Pipe, SharedFunction};

/// A longer block is scheduled in parts, which keeps the time linear.
const WINDOW: usize = 192;

#[derive(Default)]
struct Node {
    /// Each with the cycles that must pass.
    successors: SmallVec<[(u16, u16); 4]>,
    unissued_predecessors: u32,
    pipe: usize,
    latency: u16,
    occupancy: u16,
    /// The cycles from its start to the end of the longest chain after it.
    height: u32,
    earliest: u32,
    /// The variables that it uses, each once.
    variables: SmallVec<[u32; 4]>,
}

/// What the instructions of one window do with a variable, or with memory or the accumulators.
#[derive(Clone, Default)]
struct Usage {
    window: usize,
    /// Each with its node, and whether it writes.
    accesses: SmallVec<[(Range<u32>, u16, bool); 2]>,
    unissued_users: u32,
    is_live: bool,
}

struct Scheduler<'a> {
    builder: &'a Builder,
    liveness: &'a Liveness,
    demand: &'a Demand,
    pressure: &'a [[i32; 2]],
    /// The bytes of general registers and of flags that early instructions may bring into use.
    limits: [i32; 2],
    /// By variable. Memory and the accumulators come last.
    usages: Vec<Usage>,
}

pub(super) fn schedule(
    builder: &mut Builder,
    liveness: &Liveness,
    demand: &Demand,
    pressure: &[[i32; 2]],
    limits: [i32; 2],
) {
    let (ops, usages) = (&builder.routine.ops, vec![Usage::default(); builder.routine.variables.len() + 2]);
    let mut scheduler = Scheduler { builder, liveness, demand, pressure, limits, usages };
    let mut order = Vec::with_capacity(ops.len());
    while order.len() < ops.len() {
        let start = order.len();
        match ops[start..].iter().take(WINDOW).take_while(|op| !is_fixed(op, builder)).count() {
            0 | 1 => order.push(start),
            count => scheduler.window(start..start + count, &mut order),
        }
    }
    let mut ops: Vec<_> = std::mem::take(&mut builder.routine.ops).into_iter().map(Some).collect();
    builder.routine.ops = order.into_iter().filter_map(|at| ops[at].take()).collect();
}

/// Nothing passes a branch, a label, or a use of the thread's state.
fn is_fixed(op: &Op, builder: &Builder) -> bool {
    let is_state = |place| matches!(place, Place::Architecture(number) if builder.encoding.register(number).is_none_or(|it| it.kind != Kind::Accumulator));
    !matches!(op.control, Control::None | Control::Forget(_))
        || op.it.breakpoint
        || op.it.ends_thread
        || op.args.iter().any(|arg| is_state(arg.place))
}

/// Local memory is 0, and global memory 1. The sampler's cache is 2: only a fence brings it up to date.
fn memories(op: &Op) -> Range<u32> {
    match op.it.unit {
        _ if op.order == Order::Fence => 0..3,
        SharedFunction::Slm => 0..1,
        SharedFunction::Ugm | SharedFunction::Ugml => 1..2,
        SharedFunction::Smpl => 2..3,
        _ => 0..3,
    }
}

impl Scheduler<'_> {
    fn nodes(&mut self, window: Range<usize>) -> Vec<Node> {
        let Builder { routine, encoding, platform, .. } = self.builder;
        let (mut nodes, memory) = (Vec::<Node>::with_capacity(window.len()), routine.variables.len());
        for (index, op) in (0u16..).zip(&routine.ops[window.clone()]) {
            let mut node = Node::default();
            if let Some(it) = shape(op, encoding, *platform, |_| 0).filter(|_| !op.is_mark()) {
                node.pipe = encoding.pipe_of(&it, *platform) as usize;
                [node.latency, node.occupancy] =
                    [encoding.latency, encoding.occupancy].map(|term| term(&it, *platform) as u16);
            }
            let own = |it: &Access| (it.var.index(), it.hull(), it.is_write);
            let mut accesses: SmallVec<[_; 8]> = op.accesses(&routine.variables).iter().map(own).collect();
            if let Control::Forget(var) = op.control {
                accesses.push((var.index(), 0..u32::MAX, true));
            }
            let uses_accumulator =
                op.args.iter().any(|it| matches!(it.place, Place::Architecture(_)) || it.extra != ExtraBits::None)
                    || form_of(op.it.opcode, *platform)
                        .is_ok_and(|it| it.is(Mark::ReadsAccumulator) || it.is(Mark::WritesAccumulator));
            accesses.extend((op.order != Order::Free).then(|| (memory, memories(op), op.order != Order::Load)));
            accesses.extend(uses_accumulator.then_some((memory + 1, 0..1, true)));
            for (var, bytes, is_write) in accesses {
                let usage = &mut self.usages[var];
                if usage.window != window.end {
                    let is_live = var >= memory
                        || window.start > 0
                            && self.liveness.covers(super::code::Var(var as u32), 2 * window.start as u32 - 1)
                        || self.liveness.ranges[var].first().is_none_or(|it| it.start == 0);
                    *usage = Usage { window: window.end, is_live, ..Usage::default() };
                }
                for (theirs, earlier, wrote) in usage.accesses.iter().filter(|it| it.1 != index && (is_write || it.2)) {
                    if theirs.start < bytes.end && bytes.start < theirs.end {
                        let earlier = &mut nodes[usize::from(*earlier)];
                        let waits = *wrote && var < memory && (!is_write || earlier.pipe != node.pipe);
                        earlier.successors.push((index, if waits { earlier.latency } else { 0 }));
                        node.unissued_predecessors += 1;
                    }
                }
                // Whatever follows this write also follows the accesses that it covers.
                usage
                    .accesses
                    .retain(|it| !is_write || it.1 == index || it.0.start < bytes.start || bytes.end < it.0.end);
                usage.accesses.push((bytes, index, is_write));
                if var < memory && !node.variables.contains(&(var as u32)) {
                    usage.unissued_users += 1;
                    node.variables.push(var as u32);
                }
            }
            nodes.push(node);
        }
        for index in (0..nodes.len()).rev() {
            let chains = nodes[index]
                .successors
                .iter()
                .map(|&(next, cycles)| u32::from(cycles) + nodes[usize::from(next)].height);
            let is_answered = routine.ops[window.start + index].args[0].variable().is_some();
            nodes[index].height = chains.fold(if is_answered { nodes[index].latency.into() } else { 0 }, u32::max);
        }
        nodes
    }

    /// The bytes of each file that a variable takes.
    fn size(&self, var: u32) -> [i32; 2] {
        let (bytes, is_flag) =
            (self.demand.0[var as usize] as i32, self.builder.routine.variables[var as usize].is_flag);
        if is_flag { [0, bytes] } else { [bytes, 0] }
    }

    fn window(&mut self, window: Range<usize>, order: &mut Vec<usize>) {
        let mut nodes = self.nodes(window.clone());
        // For each position, how much more than before it the rest of the window takes in its own order.
        let before = |at: usize| self.pressure[(window.start + at).saturating_sub(1)];
        let (mut peak, mut rises) = ([0; 2], vec![[0; 2]; nodes.len()]);
        for at in (0..nodes.len()).rev() {
            peak = [0, 1].map(|file| peak[file].max(self.pressure[window.start + at][file]));
            rises[at] = [0, 1].map(|file| (peak[file] - before(at)[file]).max(0));
        }
        let (mut live, mut is_issued) = (before(0), vec![false; nodes.len()]);
        let mut ready: Vec<_> = (0..nodes.len()).filter(|&it| nodes[it].unissued_predecessors == 0).collect();
        let (mut first, mut now, mut free) = (0, 0, [0; Pipe::ALL.len()]);
        while !ready.is_empty() {
            let fits = |node: &Node| {
                let new =
                    node.variables.iter().filter(|&&var| !self.usages[var as usize].is_live).map(|&var| self.size(var));
                let new = new.fold([0; 2], |sum, it| [sum[0] + it[0], sum[1] + it[1]]);
                (0..2).all(|file| new[file] == 0 || live[file] + rises[first][file] + new[file] <= self.limits[file])
            };
            let start = |node: &Node| node.earliest.max(free[node.pipe]).max(now);
            let mut best = None;
            for (place, &index) in ready.iter().enumerate() {
                let rank = (start(&nodes[index]), u32::MAX - nodes[index].height, index, place);
                if best.is_none_or(|best| rank < best) && (index == first || fits(&nodes[index])) {
                    best = Some(rank);
                }
            }
            let (start, _, index, place) = best.expect("the first that is left is ready");
            ready.swap_remove(place);
            let node = std::mem::take(&mut nodes[index]);
            (now, free[node.pipe], is_issued[index]) = (start + 1, start + u32::from(node.occupancy), true);
            for (next, cycles) in node.successors {
                let successor = &mut nodes[usize::from(next)];
                successor.earliest = successor.earliest.max(start + u32::from(cycles));
                successor.unissued_predecessors -= 1;
                ready.extend((successor.unissued_predecessors == 0).then_some(usize::from(next)));
            }
            for var in node.variables {
                let (size, usage) = (self.size(var), &mut self.usages[var as usize]);
                usage.unissued_users -= 1;
                let ranges = &self.liveness.ranges[var as usize];
                let stays = usage.unissued_users > 0
                    || ranges.is_empty()
                    || self.liveness.covers(super::code::Var(var), 2 * window.end as u32 - 1);
                let change = i32::from(stays) - i32::from(std::mem::replace(&mut usage.is_live, stays));
                live = [0, 1].map(|file| live[file] + change * size[file]);
            }
            order.push(window.start + index);
            first += is_issued[first..].iter().take_while(|&&it| it).count();
        }
    }
}
