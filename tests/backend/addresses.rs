//! Addresses that differ by constants.

use crate::TARGETS;
use crate::support::{Program, xegen_on};

#[test]
fn a_stencil_reads_each_row_with_one_message() {
    let source = "kernel void k(global const int *in, global const int *widths, global int *out) {
        int x = get_global_id(0), w = widths[0], sum = 0;
        in++;
        for (int y = 0; y < 3; y++) sum = 7 * sum + 100 * in[y * w + (x - 1)] + 10 * in[y * w + x] + in[y * w + (x + 1)];
        out[x] = sum;
    }";
    let visa = xegen_on("k.cl", source, "compile k.cl -p bmg").succeeded();
    assert_eq!(visa.matches("d32x3").count(), 3, "{visa}");
    let sum = |x: i32| (0..3).fold(0, |sum, y| 7 * sum + 111 * (y * 40 + x) + 12);
    Program::opencl(source).launch("k", 37, 37).input(0..120).input([40]).expect((0..37).map(sum)).passes_on(TARGETS);
}

#[test]
fn a_constant_is_not_taken_from_an_index_whose_rest_would_wrap() {
    Program::opencl(
        "kernel void k(global const int *in, global const int *terms, global int *out) {
            int a = terms[0], b = terms[1] + get_global_id(0);
            global const int *p = in - 2147483646L;
            out[get_global_id(0)] = 100 * p[a + (b - 3)] + p[a + (b - 2)];
        }",
    )
    .launch("k", 1, 1)
    .input([5, 6])
    .input([i32::MAX, 2])
    .expect([506])
    .passes_on(TARGETS);
}

#[test]
fn local_accesses_share_a_base_that_is_in_bounds() {
    // The base, `back` words before the array, is negative.
    let source = "kernel void k(global const int *back, global int *out) {
        local int words[96];
        int i = get_local_id(0) - back[0];
        words[i + 40] = i; words[i + 72] = 2 * i; words[i + 104] = 3 * i;
        barrier(CLK_LOCAL_MEM_FENCE);
        i = 31 - get_local_id(0) - back[0];
        out[get_local_id(0)] = words[i + 104] + 10 * words[i + 40] + 100 * words[i + 72];
    }";
    let visa = xegen_on("k.cl", source, "compile k.cl -p bmg").succeeded();
    assert_eq!(visa.matches("+0x100]:a32 V").count(), 1, "{visa}");
    let expected = (0..32).map(|lane| 213 * (31 - lane - 40));
    Program::opencl(source).launch("k", 32, 32).input([40]).expect(expected).passes_on(TARGETS);
}

#[test]
fn rows_are_reached_by_one_stride() {
    let source = "kernel void k(global const int *in, global int *out, int width) {
        int at = get_global_id(0);
        in += 100;
        out[at] = in[at - width] + 3 * in[at] + 5 * in[at + width + 1] + 7 * in[at + 2 * width] + 9 * in[at + width];
    }";
    let visa = xegen_on("k.cl", source, "compile k.cl -p bmg").succeeded();
    assert!(visa.lines().filter(|line| line.contains("shl (M1, 32)")).count() <= 2, "{visa}");
    for width in [40, -30] {
        let expected = (0..21).map(|at| 25 * (100 + at) + 27 * width + 5);
        Program::opencl(source).launch("k", 21, 21).input(0..210).expect(expected).value(width).passes_on(TARGETS);
    }
}
