//! Emulated doubles, against the host's.

use std::cmp::Ordering;

use crate::finalizes;
use crate::support::{Program, random, xegen_on};

/// `mtl` emulates only division and square root, and `bmg` nothing.
const TARGETS: &[&str] =
    &["tgllp --simd 8 --options=-cl-fp64-gen-emu", "dg2 --simd 32 --options=-cl-fp64-gen-emu", "mtl", "bmg"];

/// The triples that each test tries. `XEGEN_DOUBLES` asks for more.
fn count() -> usize {
    std::env::var("XEGEN_DOUBLES").map_or(1024, |count| count.parse::<usize>().unwrap().next_multiple_of(64))
}

/// Edge values, and numbers whose exponents and digits are likely to cancel, tie, overflow and underflow.
fn triples() -> Vec<[f64; 3]> {
    let edges = [0.0, 0.5, 1.0, 1.5, 2.5, 5e-324, f64::MIN_POSITIVE, f64::MAX, f64::INFINITY, f64::NAN, 2f64.powi(63)];
    let exponents = [0, 30, 511, 880, 1000, 1010, 1015, 1020, 1050, 1070, 1140, 1530, 2030];
    let mut numbers = random(21).zip(random(22)).map(|(digits, choice)| {
        let pick = |shift: u32, count: usize| (choice >> shift & 0xff) as usize % count;
        let fraction = [digits, digits << pick(8, 52), !(digits << pick(8, 52)), 1 << pick(8, 52)][pick(16, 4)];
        let bits = (exponents[pick(24, exponents.len())] + pick(32, 16) as u64) << 52 | fraction & ((1 << 52) - 1);
        let size = if pick(0, 4) == 0 { edges[pick(40, edges.len())] } else { f64::from_bits(bits) };
        if choice >> 63 == 1 { -size } else { size }
    });
    let triple = |at: usize| {
        let [a, b, c] = [(); 3].map(|()| numbers.next().unwrap());
        let near = f64::from_bits((-a).to_bits() ^ b.to_bits() & ((1 << (at / 4 % 56)) - 1));
        [[a, b, c], [a, b, -(a * b)], [a, near, c], [a, b, a * b * 2f64.powi(at as i32 / 4 % 130 - 65)]][at % 4]
    };
    (0..count()).map(triple).collect()
}

/// Compares the bits of `expressions` over `a`, `b` and `c`. All NaNs count as one.
fn check<const N: usize>(expressions: [&str; N], reference: impl Fn([f64; 3]) -> [u64; N]) {
    let stores: String = expressions.iter().map(|expression| format!("*out++ = {expression};\n")).collect();
    let input = triples();
    Program::opencl(format!(
        "ulong bits(double x) {{ return x != x ? 1234 : as_ulong(x); }}
        double inv(double) __asm__(\"llvm.genx.GenISA.inv.f64\"), rsq(double) __asm__(\"llvm.genx.GenISA.rsq.f64\");
        kernel void k(global double *in, global ulong *out) {{
            int i = get_global_id(0);
            double a = in[3 * i], b = in[3 * i + 1], c = in[3 * i + 2];
            out += {N} * i;
            {stores}
        }}"
    ))
    .launch("k", input.len(), 64)
    .input(input.as_flattened().iter().map(|x| x.to_bits()))
    .expect(input.iter().flat_map(|&triple| reference(triple)))
    .passes_on(TARGETS);
}

fn bits(x: f64) -> u64 {
    if x.is_nan() { 1234 } else { x.to_bits() }
}

#[test]
fn arithmetic_is_correctly_rounded() {
    check(
        ["bits(a + b)", "bits(a - c)", "bits(a * b)", "bits(fma(a, b, c))", "bits(a / b)", "bits(sqrt(a))"],
        |[a, b, c]| [a + b, a - c, a * b, a.mul_add(b, c), a / b, a.sqrt()].map(bits),
    );
}

#[test]
fn the_intrinsics_for_reciprocals_take_doubles() {
    check(["bits(inv(a))", "bits(rsq(a))"], |[a, ..]| [1.0 / a, 1.0 / a.sqrt()].map(bits));
}

#[test]
fn doubles_compare_and_round_to_whole_numbers() {
    let tests = "(a < b) + 2 * (a <= c) + 4 * (a == -b) + 8 * !(a >= b) + 16 * (a != c) + 32 * isunordered(a, b) + 64 * (a > c)";
    let wholes = ["bits(floor(a))", "bits(ceil(a))", "bits(trunc(a))", "bits(rint(a))", "bits(round(a))"];
    let [floor, ceil, trunc, rint, round] = wholes;
    check(
        [tests, floor, ceil, trunc, rint, round, "bits(fmin(a, b) + 0.0)", "bits(copysign(fabs(a), b))"],
        |[a, b, c]| {
            let order = a.partial_cmp(&b);
            let truths = [a < b, a <= c, a == -b, order.is_none_or(Ordering::is_lt), a != c, order.is_none(), a > c];
            let values =
                [a.floor(), a.ceil(), a.trunc(), a.round_ties_even(), a.round(), a.min(b) + 0.0, a.copysign(b)];
            let mut all = [truths.iter().rev().fold(0, |high, &low| 2 * high + u64::from(low)); 8];
            all[1..].copy_from_slice(&values.map(bits));
            all
        },
    );
}

#[test]
fn doubles_convert_in_each_mode() {
    let expressions = [
        "bits((float)a)",
        "bits(convert_float_rtp(a))",
        "bits(as_float((uint)as_ulong(b)))",
        "convert_long_sat(a)",
        "convert_uint_sat_rte(a)",
        "convert_char_sat_rtn(a)",
        "bits(as_long(b))",
        "bits(convert_double_rtz(as_ulong(b)))",
        "bits((short)as_long(b))",
    ];
    check(expressions, |[a, b, _]| {
        let (single, whole) = (a as f32, b.to_bits());
        let above = if f64::from(single) < a { single.next_up() } else { single };
        let below = if whole as f64 as u128 > whole.into() { (whole as f64).next_down() } else { whole as f64 };
        [
            bits(single.into()),
            bits(above.into()),
            bits(f32::from_bits(whole as u32).into()),
            a as i64 as u64,
            (a.round_ties_even() as u32).into(),
            a.floor() as i8 as u64,
            bits(whole as i64 as f64),
            bits(below),
            bits((whole as i16).into()),
        ]
    });
}

#[test]
fn the_math_library_and_collectives_work_on_emulated_doubles() {
    let values: Vec<f64> = (0..32).map(|at| f64::from(at * 7 % 32) - 11.25).collect();
    let collected = (0..32).flat_map(|at| {
        let (own, lane) = (&values[at / 16 * 16..][..16], at % 16);
        let most = own[..=lane].iter().copied().fold(f64::MIN, f64::max);
        [
            own[..lane].iter().fold(0.0, |a, b| a + b),
            most,
            own[lane / 4 * 4..][..4].iter().product(),
            values.iter().sum(),
        ]
    });
    Program::opencl(
        "__attribute__((intel_reqd_sub_group_size(16))) kernel void k(global double *in, global double2 *math, global double4 *sums) {
            int i = get_global_id(0);
            double x = in[i];
            math[i] = (double2)(exp(x), sin(x));
            sums[i] = (double4)(sub_group_scan_exclusive_add(x), sub_group_scan_inclusive_max(x),
                sub_group_clustered_reduce_mul(x, 4), work_group_reduce_add(x));
        }",
    )
    .launch("k", 32, 32)
    .input(values.clone())
    .expect_within(4, values.iter().flat_map(|x| [x.exp(), x.sin()]))
    .expect(collected)
    .passes_on(&["dg2 --options=-cl-fp64-gen-emu", "mtl", "bmg"]);
}

#[test]
fn the_error_for_a_double_names_the_option_and_the_finalizer_takes_the_emulation() {
    let source = "kernel void k(global double *p) { p[get_global_id(0)] /= p[0] + 0.1; }";
    xegen_on("k.cl", source, "compile k.cl -p tgllp").failed_with(1, &["tgllp lacks", "-cl-fp64-gen-emu"]);
    finalizes("k.cl", source, "-p tgllp -cl-fp64-gen-emu");
}
