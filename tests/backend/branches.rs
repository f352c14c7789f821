//! Branches that become selections or merge, and loads that wait for their use.

use crate::TARGETS;
use crate::support::{Program, random, xegen_on};

const ITEMS: usize = 45;

fn gotos(source: &str) -> usize {
    xegen_on("k.cl", source, "compile k.cl -p bmg").succeeded().matches("goto").count()
}

/// `body` sets `r` from `a`, `b` and the uniform `u`.
#[track_caller]
fn check(body: &str, branches: usize, expected: impl Fn(i32, i32, i32) -> i32) {
    let source = format!(
        "kernel void k(global const int *in, global int *out, int u) {{
            int i = get_global_id(0), a = in[i], b = in[i + 1], r = 0;
            {body}
            out[i] = r;
        }}"
    );
    assert_eq!(gotos(&source), branches, "{body}");
    let input: Vec<_> = random(3).take(ITEMS + 9).map(|bits| (bits % 19) as i32 - 9).collect();
    for u in [-2, 3] {
        let expected = (0..ITEMS).map(|i| expected(input[i], input[i + 1], u));
        Program::opencl(&source)
            .launch("k", ITEMS, ITEMS)
            .input(input.clone())
            .expect(expected)
            .value(u)
            .passes_on(TARGETS);
    }
}

#[test]
fn short_arms_become_selections() {
    let nested = "if (a > 0) r = b < 2 ? (a ^ 5) + (b << 3) : (b | 64) - a; else if (u > 0) r = (a - 7) & b;";
    check(nested, 0, |a, b, u| match (a > 0, b < 2, u > 0) {
        (true, true, _) => (a ^ 5) + (b << 3),
        (true, false, _) => (b | 64) - a,
        (false, _, true) => (a - 7) & b,
        _ => 0,
    });
}

#[test]
fn a_division_and_a_load_keep_their_guards() {
    check("if (b != 0) r = a / b;", 1, |a, b, _| a.checked_div(b).unwrap_or(0));
    check("if (a > 100) r = in[a << 20];", 1, |_, _, _| 0);
}

#[test]
fn two_tests_with_one_target_become_one() {
    let (first, second) = ("a > b", "((a ^ b) + u & 6) > 2");
    let holds = |a: i32, b: i32, u: i32| [a > b, ((a ^ b) + u) & 6 > 2];
    for (operator, negation) in [("&&", ""), ("&&", "!"), ("||", ""), ("||", "!")] {
        check(&format!("r = b; if ({first} {operator} {negation}({second})) r = 90 / (a + 10);"), 1, |a, b, u| {
            let [first, second] = holds(a, b, u);
            let second = second == negation.is_empty();
            if if operator == "&&" { first && second } else { first || second } { 90 / (a + 10) } else { b }
        });
    }
}

#[test]
fn arms_under_one_condition_share_a_branch() {
    let unrolled =
        "r = b; _Pragma(\"unroll\") for (int j = 0; j < 8; j++) if (a > 0) r = 3 * r + in[i + j * (u == 99)];";
    check(unrolled, 1, |a, b, _| if a > 0 { (0..8).fold(b, |r, _| 3 * r + a) } else { b });
    // The value after the first arm is needed by the lanes that skip both.
    let shared =
        "int s = b; if (a > 0) s = in[i + (u == 99)] + 4; r = s; if (a > 0) r += in[i + (u == 98)]; r ^= s << 8;";
    check(shared, 1, |a, b, _| if a > 0 { (2 * a + 4) ^ ((a + 4) << 8) } else { b ^ (b << 8) });
}

#[test]
fn loads_that_would_spill_wait_for_their_use_and_not_past_a_store() {
    let each = |range: std::ops::Range<usize>, piece: fn(usize) -> String| range.map(piece).collect::<String>();
    let source = format!(
        "kernel void k(global const int *zero, global uint4 *p, global uint4 *out) {{
            p += 48 * get_global_id(0);
            {}
            (p + zero[0])[3] = 0{};
            out[2 * get_global_id(0)] = 0{};
            out[2 * get_global_id(0) + 1] = (p + zero[1])[3];
        }}",
        each(0..48, |at| format!("uint4 v{at} = (p + zero[1] * {at})[{at}];")),
        each(8..48, |at| format!(" + v{at} * {at}")),
        each(0..8, |at| format!(" + v{at}")),
    );
    let outcome = xegen_on("k.cl", &source, "compile k.cl -p bmg --emit asm");
    assert_eq!((outcome.status, &*outcome.messages), (0, ""));
    let input: Vec<u32> = random(5).take(4 * 48 * 3).map(|bits| bits as u32 % 1000).collect();
    let expected = input.chunks(4 * 48).flat_map(|old| {
        let first = (0..4).map(|lane| (0..8).map(|at| old[4 * at + lane]).sum::<u32>());
        first.chain((0..4).map(|lane| (8..48).map(|at| old[4 * at + lane] * at as u32).sum()))
    });
    Program::opencl(&source).launch("k", 3, 3).input([0, 0]).input(input.clone()).expect(expected).passes_on(TARGETS);
}

#[test]
fn a_loop_that_loads_is_unrolled_only_if_all_lanes_make_the_same_trips() {
    let source = |trips: &str| {
        format!(
            "kernel void k(global const int *in, global int *out) {{
                int i = get_global_id(0), sum = 0;
                for (int n = 0; n < {trips}; n++) sum = 3 * sum + in[1 + i + 8 * n];
                out[i] = sum;
            }}"
        )
    };
    let loads = |trips| xegen_on("k.cl", source(trips), "compile k.cl -p bmg").succeeded().matches("lsc_load").count();
    assert_eq!([loads("in[0]"), loads("in[i]")], [1 + 4 + 1, 1 + 1]);
    for trips in [0, 3, 4, 9] {
        let input: Vec<i32> = [trips].into_iter().chain(1..=80).collect();
        let expected = (0..8).map(|i| (0..trips).fold(0, |sum, n| 3 * sum + 1 + i + 8 * n));
        Program::opencl(source("in[0]")).launch("k", 8, 8).input(input).expect(expected).passes_on(&["bmg"]);
    }
}

#[test]
fn small_and_large_numbers_of_64_bits_divide_side_by_side() {
    let source = "kernel void k(global const long *in, global long4 *out) {
        long a = in[get_global_id(0) / 8], b = in[get_global_id(0) % 8];
        out[get_global_id(0)] = (long4)(a / b, a % b, (ulong)a / b, (ulong)a % b);
    }";
    let numbers: [i64; 8] = [1, 7, 0x7fff_ffff, 0x8000_0000, 0xffff_ffff, 1 << 32, -7, i64::MAX];
    let results = |a: i64, b: i64| [a / b, a % b, (a as u64 / b as u64) as i64, (a as u64 % b as u64) as i64];
    let expected = numbers.into_iter().flat_map(|a| numbers.into_iter().flat_map(move |b| results(a, b)));
    Program::opencl(source).launch("k", 64, 64).input(numbers).expect(expected).passes_on(TARGETS);
}
