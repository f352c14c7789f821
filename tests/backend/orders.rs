//! The order of a kernel's code keeps its values, lets its loads overlap, and makes it no more crowded than its source.

use serde_json::Value;

use crate::TARGETS;
use crate::support::{Program, each, xegen_in, xegen_on};

/// What a command on `k.cl` writes to `out.json`.
pub fn json(source: &str, line: &str) -> Value {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("k.cl"), source).unwrap();
    xegen_in(folder.path(), line).succeeded();
    serde_json::from_slice(&std::fs::read(folder.path().join("out.json")).unwrap()).unwrap()
}

pub fn spilled_bytes(source: &str, platform: &str) -> Value {
    let line = format!("compile k.cl -p {platform} --emit zebin -o k.bin --report out.json");
    json(source, &line)["kernels"][0]["native"]["spill_bytes"].clone()
}

/// For one thread, as so many loads one after another.
pub fn waits(source: &str, platform: &str, arguments: &str) -> u64 {
    const LOAD_CYCLES: u64 = 200;
    let ty = if source.contains("global float *in") { "float" } else { "int" };
    let buffers = format!("--arg in=zeros:{ty}:8192 --arg out=zeros:{ty}:8192");
    let line = format!("run k.cl -p {platform} --native --no-checks --global 16 --local 16 --counts out.json");
    let counts = json(source, &format!("{line} {buffers} {arguments}"));
    let loads = counts["lines"].as_array().unwrap().iter().filter(|it| it["kind"] == "global_load");
    loads.map(|it| it["cycles"].as_u64().unwrap()).sum::<u64>() / counts["threads"].as_u64().unwrap() / LOAD_CYCLES
}

fn numbers(count: i32) -> Vec<i32> {
    (0..count).map(|at| at * 7 % 23 - 11).collect()
}

#[test]
fn the_sums_of_an_unrolled_product_advance_together() {
    const LENGTH: usize = 32;
    let load = |at| format!("int a{at} = in[i + {}], b{at} = in[i + {}];", 16 * at, 16 * at + 2000);
    let sum = |at: usize| {
        let terms = each(LENGTH, |k| format!(" + a{} * b{}", at / 3 * LENGTH + k, at % 3 * LENGTH + k));
        format!("out[{at} * 16 + i] = 0{terms};")
    };
    let source = format!(
        "kernel void k(global int *in, global int *out) {{ int i = get_global_id(0); {} {} }}",
        each(3 * LENGTH, load),
        each(9, sum)
    );
    let input = numbers(4000);
    let expected = (0..9 * 16).map(|at| {
        let element = |row: usize, k: usize, start: usize| input[start + 16 * (row * LENGTH + k) + at % 16];
        (0..LENGTH).map(|k| element(at / 16 / 3, k, 0) * element(at / 16 % 3, k, 2000)).sum::<i32>()
    });
    Program::opencl(&source).launch("k", 16, 16).input(input.clone()).expect(expected).passes_on(&["dg2", "bmg"]);
    assert_eq!(["dg2", "bmg"].map(|platform| spilled_bytes(&source, platform)), [0, 0]);
}

/// Crowded at any width, so that every order is tried. Each round reads what the last one wrote.
#[test]
fn a_late_load_stays_between_the_stores_around_it() {
    const COUNT: usize = 150;
    let round = |_| {
        let (loads, sum) =
            (each(COUNT, |at| format!("int v{at} = p[{at} * 16];")), each(COUNT, |at| format!("+v{at}")));
        format!(
            "{{ {loads} int sum = 0{sum}; {} }}",
            each(COUNT, |at| format!("q[{at} * 16] = sum ^ v{};", COUNT - 1 - at))
        )
    };
    let source = format!(
        "kernel void k(global int *out, int zero) {{
            global int *p = out + get_global_id(0), *q = p + zero;
            for (int at = 0; at < {COUNT} + zero; at++) q[at * 16] = at + get_global_id(0);
            {}
        }}",
        each(2, round)
    );
    let column = |item: i32| {
        let step = |old: Vec<i32>, _| old.iter().rev().map(|value| old.iter().sum::<i32>() ^ value).collect();
        (0..2).fold(Vec::from_iter((0..COUNT as i32).map(|at| at + item)), step)
    };
    let columns: Vec<_> = (0..16).map(column).collect();
    let expected = (0..16 * COUNT).map(|at| columns[at % 16][at / 16]);
    Program::opencl(source).launch("k", 16, 16).expect(expected).value(0).passes_on(&["dg2", "bmg"]);
}

#[test]
fn an_order_that_takes_more_registers_than_the_sources_is_dropped() {
    let step = |k: usize| {
        let loads = each(4, |at| {
            format!(
                "float4 a{at} = in[i + {}]; float b{at} = exp2(in[i + {}].x);",
                64 * k + 16 * at,
                64 * k + 16 * at + 2000
            )
        });
        format!(
            "{{ {loads} {} }}",
            each(4, |row| format!("s{row} += {};", each(4, |at| format!(" + a{at} * b{}", (at + row) % 4))))
        )
    };
    let source = format!(
        "kernel void k(global float4 *in, global float4 *out) {{ int i = get_global_id(0); {} {} {} }}",
        each(4, |row| format!("float4 s{row} = 0;")),
        each(16, step),
        each(4, |row| format!("out[i + {row} * 16] = s{row};"))
    );
    assert_eq!(["dg2", "bmg"].map(|platform| spilled_bytes(&source, platform)), [0, 0]);
}

#[test]
fn loads_under_different_conditions_overlap() {
    let tap = |at| {
        format!(
            "int x{at} = i + {at} * width - 3;
            if (x{at} < 0 || x{at} >= size) x{at} = (x{at} * x{at} + width) / (size + {at}) % size;
            float v{at} = ((global uchar *)in)[4 * x{at}];"
        )
    };
    let source = format!(
        "kernel void k(global int *in, global int *out, int width, int size) {{
            int i = get_global_id(0); {} out[i] = 0{};
        }}",
        each(8, tap),
        each(8, |at| format!(" + v{at} * {at}.5f"))
    );
    let input = numbers(100);
    let term = |i: i32, at: i32| {
        let x = i + at * 16 - 3;
        (2 * at + 1) * (input[if (0..100).contains(&x) { x } else { (x * x + 16) / (100 + at) % 100 } as usize] & 0xff)
    };
    let expected = (0..16).map(|i| (0..8).map(|at| term(i, at)).sum::<i32>() / 2);
    let mut program = Program::opencl(&source);
    program.launch("k", 16, 16).input(input.clone()).expect(expected).value(16).value(100).passes_on(TARGETS);
    assert!(waits(&source, "bmg", "--arg width=16 --arg size=1000") < 3);
}

#[test]
fn one_choice_that_all_lanes_make_again_and_again_is_one_branch() {
    let row = |at| format!("int v{at} = way ? in[i + {at} * 16] : scale ? scale * in[i + {at} * 32] : 5;");
    let source = format!(
        "kernel void k(global int *in, global int *out, int way, int scale) {{
            int i = get_global_id(0); {} out[i] = 0{};
        }}",
        each(8, row),
        each(8, |at| format!(" ^ v{at} << {at}"))
    );
    let input = numbers(256);
    for (way, scale) in [(1, 3), (0, 3), (0, 0)] {
        let value = |i: usize, at: usize| match (way, scale) {
            (1, _) => input[i + at * 16],
            (_, 0) => 5,
            _ => scale * input[i + at * 32],
        };
        let expected = (0..16).map(|i| (0..8).fold(0, |all, at| all ^ value(i, at) << at));
        let mut program = Program::opencl(&source);
        program.launch("k", 16, 16).input(input.clone()).expect(expected).value(way).value(scale);
        program.passes_on(&["dg2", "bmg"]);
    }
    assert!(waits(&source, "bmg", "--arg way=0 --arg scale=3") < 2);
}

/// Without 64-bit sums each address takes a comparison, and so a flag, while the conditions hold the others.
#[test]
fn loads_overlap_where_conditions_hold_the_flags() {
    let source = format!(
        "__attribute__((intel_reqd_sub_group_size(32))) kernel void k(global int *in, global int *out, int size) {{
            int i = get_global_id(0), sum = 0;
            for (int trip = 0; trip < size + i % 2; trip++) {{ {} {} }}
            out[i] = sum;
        }}",
        each(8, |at| format!("sum = sum * 3 + in[i + trip + {at} * 100];")),
        each(2, |at| format!("sum = i > {at} + 3 ? sum ^ 5 : -sum;"))
    );
    assert!(waits(&source, "dg2", "--arg size=0") < 3);
}

/// Each address takes a flag for its carry. The first schedule spills some of those, and then finds no registers.
#[test]
fn flags_that_were_spilled_can_be_spilled_again_after_another_schedule() {
    Program::opencl(
        "kernel void k(global double *out, global double3 *in) {
            double3 given = in[0];
            volatile double kept[7];
            for (int at = 0; at < 7; at++) kept[at] = 0;
            for (int at = 0; at < 2; at++) vstore3(given, at, (private double *)kept + 1);
            for (int at = 0; at < 7; at++) out[at] = kept[at];
        }",
    )
    .launch("k", 1, 1)
    .expect([0.0, 1.0, 2.0, 3.0, 1.0, 2.0, 3.0])
    .input([1.0, 2.0, 3.0, 4.0])
    .passes_on(&["mtl --no-checks"]);
}

#[test]
fn a_kernel_of_many_loads_gets_a_width_that_leaves_them_room() {
    let kernel = |width: usize, rows: usize| {
        let factors = |at: usize| each(rows, |row| format!("float a{row}_{at} = out[j + {}];", 40 * at + 5 * row));
        let loads =
            each(24, |at| format!("{} float{width} b{at} = ((global float{width} *)in)[i + {at} * 16];", factors(at)));
        let sum = |at: usize| each(24, |k| format!(" + a{}_{k} * b{k}.s{}", at / width, at % width));
        format!(
            "kernel void k(global float *in, global float *out) {{ int i = get_global_id(0), j = get_global_id(1); {loads} {} }}",
            each(width * rows, |at| format!("out[(i + j * 64) * 16 + {at}] = 0{};", sum(at)))
        )
    };
    for (source, best, other) in [(kernel(8, 2), 16, 32), (kernel(4, 4), 32, 16)] {
        let launch = "run k.cl -p bmg --native --no-checks --global 64 --local 64 --counts out.json";
        let counts =
            |more| json(&source, &format!("{launch} --arg in=zeros:float:9000 --arg out=zeros:float:9000 {more}"));
        let (free, forced) = (counts(String::new()), counts(format!("--simd {other}")));
        assert_eq!(free["simd"], best);
        assert!(free["cycles"].as_u64() < forced["cycles"].as_u64());
    }
}

/// The loop's five conditions are more than there are flags, and each selection has two halves.
#[test]
fn the_halves_of_an_instruction_share_the_fill_of_a_flag() {
    let source = format!(
        "__attribute__((intel_reqd_sub_group_size(32))) kernel void k(global int *out, int trips) {{
            int i = get_global_id(0), sum = i;
            for (int trip = 0; trip < trips; trip++) {{ {} }}
            out[i] = sum;
        }}",
        each(5, |at| format!("sum = i & {} ? sum * 3 : sum ^ {at};", 1 << at))
    );
    let trip = |sum: i32, i: i32| (0..5).fold(sum, |sum, at| if i & 1 << at != 0 { sum * 3 } else { sum ^ at });
    Program::opencl(&source)
        .launch("k", 32, 32)
        .expect((0..32).map(|i| trip(trip(i, i), i)))
        .value(2)
        .passes_on(&["dg2"]);
    let listing = xegen_on("k.cl", &source, "compile k.cl -p dg2 --emit asm").succeeded();
    let is_fill = |line: &&str| line.split_whitespace().nth(3).is_some_and(|it| it.starts_with('f'));
    let fills = listing.lines().filter(|line| line.contains(" mov (1|")).filter(is_fill).count();
    assert!((1..=5).contains(&fills), "{fills} in:\n{listing}");
}
