//! Operations across lanes, with some lanes off.

use crate::TARGETS;
use crate::support::{Element, Program, each, random};

const ITEMS: usize = 64;

fn is_live(item: usize) -> bool {
    !item.is_multiple_of(7) && item % 16 != 9
}

/// A name, the identity, and the operation.
type Operator<T> = (&'static str, T, fn(T, T) -> T);

fn check_reductions<T: Element + Copy + Default>(make: fn(u64) -> T, operators: &[Operator<T>]) {
    let values: Vec<T> = random(11).take(ITEMS).map(make).collect();
    let calls = operators.iter().map(|(name, ..)| {
        format!(
            "*out++ = sub_group_non_uniform_reduce_{name}(x); *out++ = sub_group_clustered_reduce_{name}(x, 4);
            *out++ = sub_group_non_uniform_scan_inclusive_{name}(x); *out++ = sub_group_non_uniform_scan_exclusive_{name}(x);"
        )
    });
    let source = format!(
        "kernel void k(global {ty} *in, global {ty} *out) {{
            int i = get_global_id(0);
            {ty} x = in[i];
            out += i * {count};
            if (i % 7 != 0 && i % 16 != 9) {{ {calls} }} else for (int k = 0; k < {count}; k++) out[k] = 0;
        }}",
        ty = T::NAME,
        count = 4 * operators.len(),
        calls = calls.collect::<String>(),
    );
    for target in TARGETS {
        let simd: usize = target.rsplit(' ').next().unwrap().parse().unwrap();
        let (values, mut expected) = (&values, Vec::new());
        for (item, &(_, identity, combine)) in (0..ITEMS).flat_map(|item| operators.iter().map(move |it| (item, it))) {
            let (first, cluster) = (item / simd * simd, item / 4 * 4);
            expected.extend([first..first + simd, cluster..cluster + 4, first..item + 1, first..item].map(|range| {
                let total = range.filter(|&other| is_live(other)).map(|other| values[other]).fold(identity, combine);
                if is_live(item) { total } else { T::default() }
            }));
        }
        Program::opencl(&source).launch("k", ITEMS, ITEMS).input(values.clone()).expect(expected).passes_on(&[target]);
    }
}

macro_rules! integer_reductions {
    ($($test:ident: $ty:ty),*) => {$(
        #[test]
        fn $test() {
            check_reductions::<$ty>(|bits| (bits | 1) as $ty, &[
                ("add", 0, <$ty>::wrapping_add),
                ("mul", 1, <$ty>::wrapping_mul),
                ("min", <$ty>::MAX, <$ty>::min),
                ("max", <$ty>::MIN, <$ty>::max),
                ("xor", 0, |a, b| a ^ b),
            ]);
        }
    )*};
}
integer_reductions!(chars_reduce: i8, ushorts_reduce: u16, ints_reduce: i32, longs_reduce: i64, ulongs_reduce: u64);

#[test]
fn floats_reduce() {
    // Whole numbers add exactly in any order.
    check_reductions::<f32>(
        |bits| (bits % 201) as f32 - 100.0,
        &[("add", 0.0, |a, b| a + b), ("min", f32::INFINITY, f32::min)],
    );
}

#[test]
fn shuffles_read_any_lane_of_the_thread() {
    let values: Vec<u64> = random(5).take(ITEMS).collect();
    for target in TARGETS {
        let simd: usize = target.rsplit(' ').next().unwrap().parse().unwrap();
        let from = |item: usize, lane: usize| values[item / simd * simd + lane % simd];
        Program::opencl(
            "kernel void k(global ulong *in, global ulong4 *out) {
                uint i = get_global_id(0), width = get_max_sub_group_size();
                ulong x = in[i];
                out[i] = (ulong4)(sub_group_shuffle(x, (i * 5 + 3) % width), sub_group_shuffle((uchar)x, (i + 17) % width),
                    sub_group_broadcast((ushort)x, (get_num_groups(0) + 21) % width), sub_group_broadcast(x, 7));
            }",
        )
        .launch("k", ITEMS, ITEMS)
        .input(values.clone())
        .expect((0..ITEMS).flat_map(|i| [from(i, i * 5 + 3), from(i, i + 17) & 0xff, from(i, 22) & 0xffff, from(i, 7)]))
        .passes_on(&[target]);
    }
}

#[test]
fn a_guarded_loop_zeroes_its_sums_once() {
    let source = "kernel void k(global const int *trips, global float2 *out) {
        float2 sums = (float2)(0, 0.5f);
        for (int n = trips[get_global_id(0)], step = n * n; n > 0; n--) sums = sums * 2 + step / n;
        out[get_global_id(0)] = sums;
    }";
    let visa = crate::support::xegen_on("k.cl", source, "compile k.cl -p bmg").succeeded();
    assert_eq!(visa.matches("0x3f000000:f").count(), 1, "{visa}");
    let sum = |n: i32, start: f32| (1..=n).rev().fold(start, |sum, k| sum * 2.0 + (n * n / k) as f32);
    let trips = (0..37).map(|lane| lane % 5);
    let expected = trips.clone().flat_map(|n| [sum(n, 0.0), sum(n, 0.5)]);
    Program::opencl(source).launch("k", 37, 37).input(trips).expect(expected).passes_on(TARGETS);
}

#[test]
fn a_sub_group_sees_its_own_stores_without_a_fence_message() {
    let source = |scope: &str| {
        format!(
            "kernel void k(global int *shared, global int *out) {{
                local int near[64];
                int i = get_global_id(0), seen = 0;
                for (int round = 1; round < 3; round++) {{
                    near[i] = shared[i] = round * i;
                    sub_group_barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE, memory_scope_{scope});
                    seen += near[i ^ 1] + 1000 * shared[i ^ 2];
                    sub_group_barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE, memory_scope_{scope});
                }}
                out[i] = seen;
            }}"
        )
    };
    for (scope, has_fences) in [("sub_group", false), ("work_group", true)] {
        let visa = crate::support::xegen_on("k.cl", source(scope), "compile k.cl -p bmg -cl-std=CL3.0").succeeded();
        assert_eq!(visa.contains("lsc_fence.ugm"), has_fences, "{visa}");
    }
    let expected = (0..64).map(|i| 3 * ((i ^ 1) + 1000 * (i ^ 2)));
    Program::opencl(source("sub_group")).launch("k", 64, 64).input([0; 64]).expect(expected).passes_on(TARGETS);
}

/// Thirteen sums make groups of 8, 4 and 1. The last sub-group is short, and some lanes are off.
#[test]
fn reductions_side_by_side_give_what_each_would_alone() {
    const ITEMS: i32 = 45;
    let reduce = |name: &str, ty: &str, count: i32| -> String {
        let made = each(count as usize, |at| {
            format!("{ty} v{at} = sub_group_non_uniform_reduce_{name}(({ty})((i * {}) % 19 - 9));", at + 2)
        });
        format!("{{ {made} {} }}", each(count as usize, |at| format!("all = all * 3 + (int)v{at};")))
    };
    type Fold = fn(i32, i32) -> i32;
    let kinds: [(&str, &str, i32, Fold); 4] = [
        ("add", "float", 13, |a, b| a + b),
        ("max", "int", 2, i32::max),
        ("min", "uint", 4, |a, b| (a as u32).min(b as u32) as i32),
        ("xor", "int", 8, |a, b| a ^ b),
    ];
    let body: String = kinds.iter().map(|it| reduce(it.0, it.1, it.2)).collect();
    for (platform, width) in [("tgllp", 8), ("dg2", 16), ("dg2", 32), ("bmg", 16), ("bmg", 32)] {
        let expected = |item: i32| {
            let lanes = || (0..ITEMS).filter(|i| i / width == item / width && i % 5 != 2);
            let total = |at: i32, fold: Fold| lanes().map(|i| i * (at + 2) % 19 - 9).reduce(fold).unwrap();
            let totals = kinds.iter().flat_map(|it| (0..it.2).map(|at| total(at, it.3)));
            if item % 5 == 2 { 0 } else { totals.fold(0i32, |all, it| all.wrapping_mul(3).wrapping_add(it)) }
        };
        Program::opencl(format!(
            "kernel void k(global uint *out) {{
                int i = get_global_id(0);
                uint all = 0;
                if (i % 5 != 2) {{ {body} }}
                out[i] = all;
            }}"
        ))
        .launch("k", ITEMS as usize, ITEMS as usize)
        .expect((0..ITEMS).map(|item| expected(item) as u32))
        .passes_on(&[&format!("{platform} --simd {width}")]);
    }
}
