//! Subroutines and recursion.

use crate::TARGETS;
use crate::support::Program;

#[test]
fn a_subroutine_returns_to_the_lanes_that_called_it() {
    let step = |x: i32| if x % 2 == 0 { x / 2 } else { 3 * x + 1 };
    Program::opencl(
        "__attribute__((noinline)) bool is_even(int x) { return x % 2 == 0; }
        __attribute__((noinline)) int2 next(int x) { return (int2)(is_even(x) ? x / 2 : 3 * x + 1, get_local_id(0)); }
        kernel void k(global int *out) {
            int i = get_global_id(0);
            int2 first = next(i);
            out[i] = (i % 3 == 0 ? next(first.x).x : first.x) + 1000 * first.y;
        }",
    )
    .launch("k", 40, 40)
    .expect((0..40).map(|i| if i % 3 == 0 { step(step(i)) } else { step(i) } + 1000 * i))
    .passes_on(TARGETS);
}

#[test]
fn recursion_keeps_each_frame_and_what_registers_cannot_carry() {
    fn walk(depth: usize, seed: [i64; 16], item: i64) -> [i64; 16] {
        if depth == 0 {
            return seed.map(|x| x + item);
        }
        let kept: Vec<i64> = (0..40).map(|k| k * seed[0] + depth as i64).collect();
        let below = walk(depth - 1, std::array::from_fn(|k| seed[15 - k] + 1), item);
        below.map(|x| x + kept[below[1] as usize % 40])
    }
    Program::opencl(
        "long16 walk(int depth, long16 seed) {
            if (depth == 0) return seed + (long)get_global_id(0);
            long kept[40];
            for (int k = 0; k < 40; k++) kept[k] = k * seed.s0 + depth;
            long16 below = walk(depth - 1, seed.sfedcba9876543210 + 1);
            return below + kept[below.s1 % 40];
        }
        kernel void k(global long16 *out) {
            int i = get_global_id(0);
            out[i] = walk(i % 4, (long16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15) << 30);
        }",
    )
    .launch("k", 20, 20)
    .expect((0..20).flat_map(|i| walk(i % 4, std::array::from_fn(|k| (k as i64) << 30), i as i64)))
    .passes_on(TARGETS);
}
