//! Lets other instructions run while one waits, as far as the registers allow.

use std::ops::Range;

use super::graph::{Graph, order, reorder};
use super::headroom::Headroom;
use crate::finalize::allocate::Census;
use crate::finalize::build::Builder;
use crate::finalize::flow::{Flow, weight};
use crate::tables::Pipe;
use crate::tables::effects::PredicateUse;

/// A longer block is scheduled in parts, which keeps the time linear.
const WINDOW: usize = 512;
/// What leads to no load passes at most so many instructions. From further on it would only hold registers.
const FURTHEST_FILLER: usize = 200;
/// An instruction leaves room for the loads before the one that it leads to, or for all if it only fills a wait. They keep
/// at most so many hundredths of the limit, and of what is free of it.
const LOADS_SHARES: [i32; 2] = [25, 60];

/// The bytes of the general registers, and of the flags, that early instructions may bring into use.
type Limits = [i32; 2];

const NO_LOAD: u16 = u16::MAX;

#[derive(Clone, Copy)]
struct Rank {
    earliest: u32,
    /// The cycles from its start to the end of the longest chain after it.
    height: u32,
    /// Of a load, the bytes of its answer and of its addresses.
    room: i32,
    /// The first load that it is or leads to.
    load: u16,
    /// The edges from the nodes that it still waits for.
    awaited: u32,
}

/// A node that waits for no other to start.
#[derive(Clone, Copy)]
struct Ready {
    index: usize,
    earliest: u32,
    pipe: u8,
    /// Of two that can start at once, the one with the lesser goes first.
    turn: u32,
}

/// The lists of one window, which the next uses again.
#[derive(Default)]
struct Lists {
    ranks: Vec<Rank>,
    ready: Vec<Ready>,
    /// Once a window has waited for the prolog's loads, the later ones have the inputs.
    has_inputs: bool,
}

/// What a register file offers.
#[derive(Clone, Copy)]
pub(in crate::finalize) struct Budget {
    pub limits: Limits,
    pub threads: u32,
}

struct Schedule {
    order: Vec<usize>,
    /// The start of each window, and the cycles that it waits.
    stalls: Vec<(usize, u32)>,
    /// A load had to wait for room.
    is_cramped: bool,
}

/// Takes the first of `budgets`, or a later one if that gains more than its fewer threads lose. Gives its index, the new
/// census, and the cycles that it expects, with each block counted once.
pub(in crate::finalize) fn hide_latency(
    builder: &mut Builder,
    census: Census,
    budgets: &[Budget],
) -> (usize, Census, u32) {
    let (mut chosen, mut best) = (0, schedule(builder, &census, budgets[0].limits));
    while let Some(next) = budgets.get(chosen + 1).filter(|_| best.is_cramped) {
        let other = schedule(builder, &census, next.limits);
        // Threads share the pipes, so each further one brings less.
        let price = (budgets[chosen].threads as f32 / next.threads as f32).sqrt();
        let [known, new] = weighed(builder, [&best, &other]);
        if new * price >= known {
            break;
        }
        (chosen, best) = (chosen + 1, other);
    }
    let census = reorder(builder, census, best.order);
    let instructions = builder.routine.ops.iter().filter(|it| !it.is_mark()).count() as u32;
    (chosen, census, instructions + best.stalls.iter().map(|it| it.1).sum::<u32>())
}

/// The cycles of each, with a guess at the trips of loops.
fn weighed(builder: &Builder, schedules: [&Schedule; 2]) -> [f32; 2] {
    let ops = &builder.routine.ops;
    let flow = Flow::of(ops);
    let weights: Vec<_> = (0..ops.len()).map(flow.loops.nesting()).map(|it| weight(it.0)).collect();
    let issued: f32 = weights.iter().sum();
    schedules.map(|it| issued + it.stalls.iter().map(|&(at, cycles)| weights[at] * cycles as f32).sum::<f32>())
}

fn schedule(builder: &Builder, census: &Census, limits: Limits) -> Schedule {
    let (mut lists, mut stalls, mut is_cramped) = (Lists::default(), Vec::new(), false);
    let order = order(builder, census, WINDOW, |graph, window, order| {
        graph.build(window.clone(), true);
        lists.rank(graph, &window);
        let (cycles, lacks_room) = arrange(graph, window.clone(), &mut lists, limits, order);
        stalls.push((window.start, cycles - window.len() as u32));
        is_cramped |= lacks_room;
    });
    Schedule { order, stalls, is_cramped }
}

impl Lists {
    fn rank(&mut self, graph: &Graph, window: &Range<usize>) {
        let (routine, is_early) = (&graph.builder.routine, !self.has_inputs);
        self.ranks.clear();
        self.ranks.resize(window.len(), Rank { earliest: 0, height: 0, room: 0, load: NO_LOAD, awaited: 0 });
        for (index, node) in graph.web.nodes.iter().enumerate().rev() {
            let (own, op) = (&mut self.ranks[index], &routine.ops[window.start + index]);
            let has_result = op.args[0].variable().is_some();
            if has_result || matches!(op.flag, Some((_, PredicateUse::Written))) {
                own.height = own.height.max(node.timing.latency.into());
            }
            if has_result && node.timing.pipe == Pipe::Sent as u8 {
                (own.room, own.load) = ((op.args[0].extent + op.args[1].extent) as i32, index as u16);
            }
            if is_early {
                let arrivals = graph.values_of(index).map(|it| routine.variables[it.var.index()].arrival);
                own.earliest = arrivals.max().unwrap_or(0).into();
                self.has_inputs |= own.earliest > 0;
            }
            own.awaited = graph.web.edges_to(index).len() as u32;
            let (height, load) = (own.height, own.load);
            for edge in graph.web.edges_to(index) {
                let earlier = &mut self.ranks[usize::from(edge.from)];
                (earlier.height, earlier.load) =
                    (earlier.height.max(u32::from(edge.cycles) + height), earlier.load.min(load));
            }
        }
    }
}

/// Gives the cycles until the last instruction has started, and whether what leads to a load has lacked room.
fn arrange(
    graph: &mut Graph,
    window: Range<usize>,
    Lists { ranks, ready, .. }: &mut Lists,
    limits: Limits,
    order: &mut Vec<usize>,
) -> (u32, bool) {
    let (pressure, ops) = (&graph.census.pressure[window.clone()], &graph.builder.routine.ops[window.clone()]);
    let (mut headroom, mut is_issued) =
        (Headroom::<WINDOW>::new(pressure, graph.change(0, 0), limits), [false; WINDOW + 1]);
    let candidate = |graph: &Graph, index: usize, Rank { earliest, height, .. }: Rank| {
        let turn = !height << WINDOW.next_power_of_two().ilog2() | index as u32;
        Ready { index, earliest, pipe: graph.web.nodes[index].timing.pipe, turn }
    };
    ready.extend(ranks.iter().enumerate().filter(|it| it.1.awaited == 0).map(|(at, it)| candidate(graph, at, *it)));
    let (mut first, mut now, mut free) = (0, 0, [0; Pipe::ALL.len()]);
    let (right_of, mut last_right) = (|index: usize| (ops[index].it.rows > 0).then(|| &ops[index].args[2]), None);
    // For each position and the end, the room of the loads before it that have not started.
    let (mut unloaded, mut is_cramped) = ([0; WINDOW + 1], false);
    let unloaded = &mut unloaded[..=window.len()];
    (0..window.len()).for_each(|index| unloaded[index + 1] = unloaded[index] + ranks[index].room);
    while !ready.is_empty() {
        let spare = (limits[0] - pressure[first][0]).max(0);
        let most_kept = (limits[0] * LOADS_SHARES[0]).min(spare * LOADS_SHARES[1]) / 100;
        let fits = |index: usize| {
            let kept = unloaded[usize::from(ranks[index].load).min(window.len())].min(most_kept);
            // What it brings into use, and the part of that which outlasts it.
            let (mut new, mut lasting) = ([0; 2], [0; 2]);
            for value in graph.values_of(index).filter(|it| !it.is_live[0]) {
                let add = |sum: &mut [i32; 2]| *sum = [sum[0] + value.size[0], sum[1] + value.size[1]];
                add(&mut new);
                value.stays(0).then_some(&mut lasting).into_iter().for_each(add);
            }
            headroom.has(first..index, new, lasting, [kept, 0])
        };
        let start_of = |it: &Ready| it.earliest.max(free[usize::from(it.pipe)]).max(now);
        let mut best = (u64::MAX, 0);
        for (place, it @ &Ready { index, .. }) in ready.iter().enumerate() {
            // Products of one right matrix follow each other, so that they can be a chain.
            let is_chained =
                last_right.is_some() && it.earliest <= free[Pipe::Systolic as usize] && right_of(index) == last_right;
            let rank = u64::from(if is_chained { 0 } else { start_of(it) + 1 }) << u32::BITS | u64::from(it.turn);
            if rank >= best.0 || index > first + FURTHEST_FILLER && ranks[index].load == NO_LOAD {
                continue;
            } else if index == first || fits(index) {
                best = (rank, place);
            } else {
                is_cramped |= ranks[index].load != NO_LOAD;
            }
        }
        let (start, index) = (start_of(&ready[best.1]), ready.swap_remove(best.1).index);
        last_right = right_of(index);
        if let room @ 1.. = ranks[index].room {
            unloaded[index + 1..].iter_mut().for_each(|it| *it -= room);
        }
        headroom.take(first..index, graph.change(index, 0));
        graph.take(index, 0);
        let timing = graph.web.nodes[index].timing;
        (now, free[usize::from(timing.pipe)], is_issued[index]) =
            (start + 1, start + u32::from(timing.occupancy), true);
        for edge in graph.web.edges_from(index) {
            let next = &mut ranks[usize::from(edge.to)];
            (next.earliest, next.awaited) = (next.earliest.max(start + u32::from(edge.cycles)), next.awaited - 1);
            if next.awaited == 0 {
                ready.push(candidate(graph, edge.to.into(), *next));
            }
        }
        order.push(window.start + index);
        first += is_issued[first..].iter().take_while(|&&it| it).count();
    }
    (now, is_cramped)
}
