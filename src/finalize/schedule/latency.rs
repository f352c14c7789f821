//! Lets other instructions run while one waits, as far as the registers allow.

use std::ops::Range;

use super::graph::{Graph, order, permute, reorder};
use crate::finalize::allocate::{Census, highest};
use crate::finalize::build::Builder;
use crate::finalize::flow::Flow;
use crate::finalize::liveness::weight;
use crate::tables::Pipe;

/// A longer block is scheduled in parts, which keeps the time linear.
const WINDOW: usize = 192;
/// The pressure is only estimated while instructions move. If it ends up more than this above the limit, they move again under
/// a lower one.
const TOLERATED_REGISTERS: u32 = 4;
/// What only fills a wait would take the room of the loads to come. They keep at most so many hundredths of the limit, and
/// of what is free of it.
const LOADS_SHARES: [i32; 2] = [25, 60];

/// The bytes of the general registers, and of the flags, that early instructions may bring into use.
type Limits = [i32; 2];

#[derive(Clone, Copy, Default)]
struct Rank {
    earliest: u32,
    /// The cycles from its start to the end of the longest chain after it.
    height: u32,
    /// The bytes that it loads.
    answer: i32,
    /// The first load that follows from it.
    load: Option<usize>,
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
    let limits = budgets[chosen].limits;
    let allowed = census.peak.max(limits[0]) + (TOLERATED_REGISTERS * builder.grf()) as i32;
    let positions = reorder(&mut builder.routine.ops, std::mem::take(&mut best.order));
    let mut census = census.reordered(builder, &positions);
    if census.peak > allowed {
        permute(&mut builder.routine.ops, positions.into_iter().map(|it| it as usize).collect());
        let (limits, unscheduled) = ([2 * limits[0] - census.peak, limits[1]], Census::of(builder));
        best = schedule(builder, &unscheduled, limits);
        let positions = reorder(&mut builder.routine.ops, best.order);
        census = unscheduled.reordered(builder, &positions);
    }
    let instructions = builder.routine.ops.iter().filter(|it| !it.is_mark()).count() as u32;
    (chosen, census, instructions + best.stalls.iter().map(|it| it.1).sum::<u32>())
}

/// The cycles of each, with a guess at the trips of loops.
fn weighed(builder: &Builder, schedules: [&Schedule; 2]) -> [f32; 2] {
    let ops = &builder.routine.ops;
    let weights: Vec<_> = Flow::of(ops).loops.nesting(ops.len()).into_iter().map(|it| weight(it.0)).collect();
    let issued: f32 = weights.iter().sum();
    schedules.map(|it| issued + it.stalls.iter().map(|&(at, cycles)| weights[at] * cycles as f32).sum::<f32>())
}

fn schedule(builder: &Builder, census: &Census, limits: Limits) -> Schedule {
    let (mut has_inputs, mut stalls, mut is_cramped) = (false, Vec::new(), false);
    let order = order(builder, census, WINDOW, |graph, window, order| {
        graph.build(window.clone(), true);
        let ranks = ranks(graph, &window, &mut has_inputs);
        let (cycles, lacks_room) = arrange(graph, window.clone(), ranks, limits, order);
        stalls.push((window.start, cycles - window.len() as u32));
        is_cramped |= lacks_room;
    });
    Schedule { order, stalls, is_cramped }
}

/// Once a window has waited for the prolog's loads, the later ones have the inputs.
fn ranks(Graph { nodes, values, builder, .. }: &Graph, window: &Range<usize>, has_inputs: &mut bool) -> Vec<Rank> {
    let (mut ranks, is_early) = (vec![Rank::default(); nodes.len()], !*has_inputs);
    for (index, node) in nodes.iter().enumerate().rev() {
        let mut own = Rank::default();
        let result = builder.routine.ops[window.start + index].args[0];
        if result.variable().is_some() {
            own.height = node.latency.into();
            own.answer = if node.pipe == Pipe::Sent as u8 { result.extent as i32 } else { 0 };
        }
        for &(next, cycles) in &node.successors {
            own.height = own.height.max(u32::from(cycles) + ranks[usize::from(next)].height);
            let Rank { answer, load, .. } = ranks[usize::from(next)];
            own.load = [own.load, load, (answer > 0).then_some(next.into())].into_iter().flatten().min();
        }
        for &value in node.values.iter().filter(|_| is_early) {
            let arrival = builder.routine.variables[values[usize::from(value)].var.index()].arrival;
            (own.earliest, *has_inputs) = (own.earliest.max(arrival.into()), *has_inputs || arrival > 0);
        }
        ranks[index] = own;
    }
    ranks
}

/// Gives the cycles until the last instruction has started, and whether what leads to a load has lacked room.
fn arrange(
    graph: &mut Graph,
    window: Range<usize>,
    mut ranks: Vec<Rank>,
    limits: Limits,
    order: &mut Vec<usize>,
) -> (u32, bool) {
    // For each position that is left, the bytes in use after it if the rest goes in its own order.
    let mut pressure = graph.census.pressure[window.clone()].to_vec();
    let (mut bound, mut is_issued) = (highest(&pressure), vec![false; window.len()]);
    let mut ready: Vec<_> = (0..window.len()).filter(|&it| graph.nodes[it].predecessors == 0).collect();
    let (mut first, mut now, mut free) = (0, 0, [0; Pipe::ALL.len()]);
    let ops = &graph.builder.routine.ops[window.clone()];
    let (right_of, mut last_right) = (|index: usize| (ops[index].it.rows > 0).then(|| ops[index].args[2]), None);
    let mut unloaded: i32 = ranks.iter().map(|it| it.answer).sum();
    let (mut next_load, mut is_cramped) = (0, false);
    while !ready.is_empty() {
        next_load += (next_load..window.len()).take_while(|&it| is_issued[it] || ranks[it].answer == 0).count();
        let spare = (limits[0] - graph.census.pressure[window.start + first][0]).max(0);
        let kept = unloaded.min((limits[0] * LOADS_SHARES[0]).min(spare * LOADS_SHARES[1]) / 100);
        let fits = |index: usize| {
            let is_urgent = ranks[index].answer > 0 || ranks[index].load.is_some_and(|it| it <= next_load);
            let limits = [limits[0] - if is_urgent { 0 } else { kept }, limits[1]];
            // What it brings into use, and the part of that which outlasts it.
            let (mut new, mut lasting) = ([0; 2], [0; 2]);
            let values = graph.nodes[index].values.iter().map(|&it| &graph.values[usize::from(it)]);
            for value in values.filter(|it| !it.is_live[0]) {
                let add = |sum: &mut [i32; 2]| *sum = [sum[0] + value.size[0], sum[1] + value.size[1]];
                add(&mut new);
                (value.users > 1 || value.is_live[1]).then_some(&mut lasting).into_iter().for_each(add);
            }
            let fits = |more: [i32; 2], peak: [i32; 2]| {
                (0..2).all(|file| more[file] == 0 || peak[file] + more[file] <= limits[file])
            };
            fits(new, bound) || fits(new, pressure[first]) && fits(lasting, highest(&pressure[first..index]))
        };
        let mut best = ((u32::MAX, 0, 0), 0);
        for (place, &index) in ready.iter().enumerate() {
            let start = ranks[index].earliest.max(free[usize::from(graph.nodes[index].pipe)]).max(now);
            // Products of one right matrix follow each other, so that they can be a chain.
            let is_chained = || ranks[index].earliest <= free[Pipe::Systolic as usize] && right_of(index) == last_right;
            let rank = (
                if last_right.is_some() && is_chained() { 0 } else { start + 1 },
                u32::MAX - ranks[index].height,
                index,
            );
            if rank < best.0 && (index == first || fits(index)) {
                best = (rank, place);
            } else if rank < best.0 {
                is_cramped |= ranks[index].answer > 0 || ranks[index].load.is_some();
            }
        }
        let index = ready.swap_remove(best.1);
        let start = ranks[index].earliest.max(free[usize::from(graph.nodes[index].pipe)]).max(now);
        (last_right, unloaded) = (right_of(index), unloaded - ranks[index].answer);
        let (change, node) = (graph.take(index, 0), std::mem::take(&mut graph.nodes[index]));
        if change != [0; 2] && index > first {
            pressure[first..index].iter_mut().for_each(|it| *it = [it[0] + change[0], it[1] + change[1]]);
            bound = highest(&[bound, highest(&pressure[first..index])]);
        }
        (now, free[usize::from(node.pipe)], is_issued[index]) = (start + 1, start + u32::from(node.occupancy), true);
        for (next, cycles) in node.successors.iter().map(|&(next, cycles)| (usize::from(next), cycles)) {
            ranks[next].earliest = ranks[next].earliest.max(start + u32::from(cycles));
            graph.nodes[next].predecessors -= 1;
            if graph.nodes[next].predecessors == 0 {
                ready.push(next);
            }
        }
        order.push(window.start + index);
        first += is_issued[first..].iter().take_while(|&&it| it).count();
    }
    (now, is_cramped)
}
