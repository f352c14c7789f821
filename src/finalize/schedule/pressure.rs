//! Where the registers run short, moves an instruction down to its first user if that takes no more of them.

use std::ops::Range;

use super::graph::{Graph, order, reorder};
use crate::finalize::allocate::{Census, highest};
use crate::finalize::build::Builder;

/// A longer block is taken in parts, which keeps the time linear.
const WINDOW: usize = 2048;
/// Flags are so few that a byte of one counts as so many of a general register.
const FLAG_WEIGHT: i32 = 64;

/// Reorders the blocks that take more than so many bytes of general registers, or of flags, and gives the new census.
pub(in crate::finalize) fn relieve(builder: &mut Builder, census: Census, room: [i32; 2]) -> Census {
    let order = order(builder, &census, WINDOW, |graph, window, order| {
        let excess = |bytes: [i32; 2]| (bytes[0] - room[0]).max(0) + FLAG_WEIGHT * (bytes[1] - room[1]).max(0);
        let peak = highest(&census.pressure[window.clone()]);
        if excess(peak) > 0 {
            graph.build(window.clone(), false);
            let (backward, new_peak) = arrange(graph, &window, room[1]);
            let is_better = excess(new_peak) < excess(peak);
            order.extend(backward.into_iter().rev().map(|it| window.start + it).filter(|_| is_better));
        }
    });
    reorder(builder, census, order)
}

/// From the last instruction to the first, and the most bytes that are then live.
fn arrange(graph: &mut Graph, window: &Range<usize>, flag_bytes: i32) -> (Vec<usize>, [i32; 2]) {
    let mut users: Vec<_> = (0..window.len()).map(|it| graph.web.edges_from(it).count()).collect();
    let mut ready: Vec<_> = (0..window.len()).filter(|&it| users[it] == 0).collect();
    let (mut order, mut live) = (Vec::with_capacity(window.len()), graph.census.pressure[window.end - 1]);
    let mut peak = live;
    let rank = |graph: &Graph, index: usize, live: [i32; 2]| {
        let [general, flags] = graph.change(index, 1);
        (flags <= 0 || live[1] + flags <= flag_bytes, general + FLAG_WEIGHT * flags <= 0, index)
    };
    while let Some(place) = (0..ready.len()).max_by_key(|&place| rank(graph, ready[place], live)) {
        let index = ready.swap_remove(place);
        let change = graph.change(index, 1);
        graph.take(index, 1);
        live = [live[0] + change[0], live[1] + change[1]];
        peak = highest(&[peak, live]);
        for earlier in graph.web.edges_to(index).iter().map(|it| usize::from(it.from)) {
            users[earlier] -= 1;
            ready.extend((users[earlier] == 0).then_some(earlier));
        }
        order.push(index);
    }
    (order, peak)
}
