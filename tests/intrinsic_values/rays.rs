//! The messages of ray tracing at each width, as IGC's `emitTraceRay`, `emitRayQueryCheckRelease` and `emitBTD` make them.

use itertools::Itertools;
use xegen::internals::sim::Message;

use crate::launch::{Launch, sent, sent_envelope};

/// The platform, the width, and the dwords of a register.
const TARGETS: [(&str, u32, usize); 7] =
    [("dg2", 8, 8), ("dg2", 16, 8), ("dg2", 32, 8), ("pvc", 16, 16), ("pvc", 32, 16), ("bmg", 16, 16), ("bmg", 32, 16)];

const PRELUDE: &str =
    "G void __genisa_TraceRayAsync(ulong, uint), __genisa_RayQueryCheck(bool), __genisa_RayQueryRelease(bool);
    G uint __genisa_TraceRaySync(ulong, uint); G void __genisa_ReadTraceRaySync(uint);
    G void __genisa_BindlessThreadDispatch(ulong, ushort, ulong), __genisa_StackIDRelease(ushort, bool);";

pub fn kernel(body: &str) -> Launch {
    Launch::of(&format!("{PRELUDE} kernel void k(global uint *p) {{ uint i = get_global_id(0); {body} }}"))
}

/// Each message with its lanes. It must stand between two fences of its own, which keep other messages from passing it.
fn fenced(all: &[Message], lanes: u32, group: u32) -> Vec<(&Message, std::ops::Range<u32>)> {
    let opcodes = all.iter().map(|it| it.opcode).collect_vec();
    assert_eq!(opcodes, ["fence_sw", "raw_sends", "fence_sw"].repeat((lanes / group) as usize));
    let each = all.iter().skip(1).step_by(3).zip((0..lanes).step_by(group as usize));
    each.inspect(|(it, first)| assert_eq!(u32::from(it.first_lane), *first))
        .map(|(it, first)| (it, first..first + group))
        .collect()
}

fn mask(lanes: std::ops::Range<u32>, is_on: impl Fn(u32) -> bool) -> u32 {
    lanes.rev().fold(0, |bits, lane| bits << 1 | u32::from(is_on(lane)))
}

#[test]
fn each_lanes_ray_is_traced() {
    let kernels = ["Async", "Sync"].map(|it| kernel(&format!("__genisa_TraceRay{it}(0x500000040, 7 * i + 1);")));
    for ((platform, lanes, register), (kernel, answers)) in
        TARGETS.into_iter().cartesian_product(kernels.iter().zip(0..))
    {
        let (all, group) = (kernel.trace_at(platform, lanes), lanes.min(16));
        // There each eight lanes start a register.
        let place = |slot: usize| if platform == "pvc" { slot / 8 * 16 + slot % 8 } else { slot };
        for (message, own) in fenced(&all, lanes, group) {
            let length = (place(group as usize - 1) / register + 1) as u32;
            assert_eq!(
                sent_envelope(message),
                [8, 1 << 25 | answers << 20 | (group / 16) << 8, length],
                "{platform} {lanes}"
            );
            assert_eq!(
                (sent(message, "first", 0..5), message.lanes),
                (vec![0x40, 5, 0, 0, answers], mask(own.clone(), |_| true))
            );
            let controls = (0..own.len()).map(place).flat_map(|at| sent(message, "second", at..at + 1));
            assert_eq!(controls.collect_vec(), own.map(|lane| 7 * lane + 1).collect_vec(), "{platform} {lanes}");
        }
    }
}

#[test]
fn a_query_is_checked_and_released_in_the_lanes_that_ask() {
    for (name, bits) in [("Check", 3), ("Release", 5)] {
        let kernel = kernel(&format!("__genisa_RayQuery{name}(i % 3 == 0);"));
        for (platform, lanes, register) in TARGETS {
            let all = kernel.trace_at(platform, lanes);
            for (message, own) in fenced(&all, lanes, lanes.min(2 * register as u32)) {
                assert_eq!(sent_envelope(message), [8, 1 << 25 | u32::from(lanes >= 16) << 8, 1], "{platform} {lanes}");
                assert_eq!(
                    (sent(message, "first", 0..5), sent(message, "second", 0..1)),
                    (vec![0, 0, 0, 0, bits], vec![0])
                );
                assert_eq!(message.lanes, mask(own, |lane| lane % 3 == 0));
            }
        }
    }
}

#[test]
fn a_querys_results_are_read_between_fences() {
    let all = kernel("__genisa_ReadTraceRaySync(i);").trace_at("bmg", 16);
    assert_eq!(all.iter().map(|it| it.opcode).collect_vec(), ["fence_sw"; 2]);
}

#[test]
fn shaders_are_spawned_and_stacks_released() {
    let spawn =
        kernel("__genisa_BindlessThreadDispatch(0x500000040, (ushort)(3 * i + 2), (ulong)(i + 9) << 32 | 5 * i);");
    let release = kernel("__genisa_StackIDRelease((ushort)(3 * i + 2), i % 3 == 0);");
    for ((platform, lanes, register), spawns) in TARGETS.into_iter().cartesian_product([true, false]) {
        let (all, group) = (if spawns { &spawn } else { &release }.trace_at(platform, lanes), lanes.min(16));
        for (message, own) in fenced(&all, lanes, group) {
            assert_eq!(sent_envelope(message), [7, 2 << 25 | 1 << 14 | (group / 16) << 8, 2 * group / register as u32]);
            assert_eq!(sent(message, "first", 0..3), if spawns { [0x40, 5, 0] } else { [1, 0, 0] });
            let stacks = own.clone().map(|lane| 3 * lane + 2).tuples().map(|(low, high)| high << 16 | low);
            assert_eq!(
                sent(message, "first", register..register + own.len() / 2),
                stacks.collect_vec(),
                "{platform} {lanes}"
            );
            let records = own.clone().flat_map(|lane| if spawns { [5 * lane, lane + 9] } else { [0; 2] });
            assert_eq!(sent(message, "second", 0..2 * own.len()), records.collect_vec(), "{platform} {lanes}");
            assert_eq!(message.lanes, mask(own, |lane| spawns || lane % 3 == 0));
        }
    }
}
