//! The single-precision functions that the run-time library defines itself, against the host's double precision.
//! `tools/math-accuracy` measures all functions in all types.

use std::f64::consts::PI;

use crate::support::{Program, random};

const SPECIAL: [f32; 14] = [
    0.0,
    -0.0,
    1.0,
    -1.0,
    0.5,
    2.0,
    -3.0,
    -2.5,
    1e-42,
    f32::MIN_POSITIVE,
    f32::MAX,
    f32::INFINITY,
    f32::NEG_INFINITY,
    f32::NAN,
];

/// The last that `exp` and `exp10` keep finite, a denormal power, and the worst for an uncorrected tangent.
const HARD: [f32; 4] = [88.72283, 38.531837, -103.0, 1_521_843.3];

fn operands(seed: u64) -> impl Iterator<Item = f32> {
    random(seed).map(|bits| {
        let unit = (bits >> 40) as f32 / 8_388_608.0 - 1.0;
        [f32::from_bits((bits >> 32) as u32), unit * 4.0, 1.0 + unit / 64.0, unit * 104.0][bits as usize % 4]
    })
}

fn ieee_remainder(x: f64, y: f64) -> f64 {
    let (twice, size) = (x.abs() % (2.0 * y.abs()), y.abs());
    let rest = if twice >= 1.5 * size {
        twice - 2.0 * size
    } else if twice > 0.5 * size {
        twice - size
    } else {
        twice
    };
    rest * x.signum()
}

/// Of a size. Its zeros are exact, and positive.
fn sinpi(size: f64) -> f64 {
    if size % 1.0 == 0.0 { 0.0 } else { (size % 2.0 * PI).sin() }
}

#[test]
fn functions_stay_within_their_bounds() {
    type Reference = fn(f64, f64) -> f64;
    // The bound with the nearest results of the math unit, and OpenCL's, which holds at its worst.
    let functions: [(&str, [u32; 2], Reference); _] = [
        ("exp(x)", [2, 3], |x, _| x.exp()),
        ("exp10(x)", [2, 3], |x, _| 10f64.powf(x)),
        ("exp2(x)", [3, 3], |x, _| x.exp2()),
        ("rsqrt(x)", [2, 2], |x, _| 1.0 / x.sqrt()),
        ("x / y", [2, 2], |x, y| x / y),
        ("log(x)", [2, 3], |x, _| x.ln()),
        ("log2(x)", [2, 3], |x, _| x.log2()),
        ("log10(x)", [2, 3], |x, _| x.log10()),
        ("pow(x, y)", [8, 16], f64::powf),
        ("pown(x, convert_int_sat(y))", [8, 16], |x, y| x.powf((y as i32).into())),
        ("cbrt(x)", [1, 2], |x, _| x.cbrt()),
        ("hypot(x, y)", [2, 4], f64::hypot),
        ("sin(x)", [3, 4], |x, _| x.sin()),
        ("cos(x)", [3, 4], |x, _| x.cos()),
        ("atan(x)", [3, 5], |x, _| x.atan()),
        ("atan2(x, y)", [4, 6], f64::atan2),
        ("tanh(x)", [4, 5], |x, _| x.tanh()),
        ("expm1(x)", [2, 3], |x, _| x.exp_m1()),
        ("log1p(x)", [2, 2], |x, _| x.ln_1p()),
        ("sinh(x)", [3, 4], |x, _| x.sinh()),
        ("cosh(x)", [3, 4], |x, _| x.cosh()),
        ("asinh(x)", [3, 4], |x, _| x.asinh()),
        ("acosh(x)", [3, 4], |x, _| x.acosh()),
        ("atanh(x)", [4, 5], |x, _| x.atanh()),
        ("tan(x)", [4, 5], |x, _| x.tan()),
        ("asin(x)", [3, 4], |x, _| x.asin()),
        ("acos(x)", [3, 4], |x, _| x.acos()),
        ("asinpi(x)", [4, 5], |x, _| x.asin() / PI),
        ("acospi(x)", [4, 5], |x, _| x.acos() / PI),
        ("atanpi(x)", [4, 5], |x, _| x.atan() / PI),
        ("sinpi(x)", [3, 4], |x, _| sinpi(x.abs()) * x.signum()),
        ("cospi(x)", [3, 4], |x, _| sinpi(x.abs() % 2.0 + 0.5)),
        ("tanpi(x)", [5, 6], |x, _| sinpi(x.abs()) * x.signum() / sinpi(x.abs() % 2.0 + 0.5)),
        ("erf(x)", [4, 16], |x, _| libm::erf(x)),
        ("erfc(x)", [8, 16], |x, _| libm::erfc(x)),
        ("rootn(x, 3)", [8, 16], |x, _| x.cbrt()),
        ("rootn(x, -2)", [8, 16], |x, _| if x == 0.0 { f64::INFINITY } else { 1.0 / x.sqrt() }),
        ("round(x)", [0, 0], |x, _| x.round()),
        ("fmod(x, y)", [0, 0], |x, y| x % y),
        ("remainder(x, y)", [0, 0], ieee_remainder),
    ];
    let special = SPECIAL.iter().flat_map(|&x| SPECIAL.map(|y| (x, y)));
    let pairs: Vec<(f32, f32)> =
        special.chain(HARD.map(|x| (x, 1.0))).chain(operands(4).zip(operands(5))).take(1024).collect();
    let kernel = |(n, (call, ..)): (usize, &(&str, _, _))| {
        format!(
            "kernel void k{n}(global float2 *in, global float *out) {{ int i = get_global_id(0); float x = in[i].x, y = in[i].y; out[i] = {call}; }}\n"
        )
    };
    let worst = ["bmg --math-error above", "bmg --math-error below", "tgllp --math-error mixed"];
    for (bound, targets) in [&["bmg", "tgllp"][..], &worst].into_iter().enumerate() {
        let mut program = Program::opencl(functions.iter().enumerate().map(kernel).collect::<String>());
        for (n, (_, ulp, reference)) in functions.into_iter().enumerate() {
            program.launch(&format!("k{n}"), pairs.len(), 64).input(pairs.iter().flat_map(|&(x, y)| [x, y]));
            program.expect_within(ulp[bound], pairs.iter().map(|&(x, y)| reference(x.into(), y.into()) as f32));
        }
        program.passes_on(targets);
    }
}

/// PyOpenCL's tests ask this.
#[test]
fn a_large_arc_tangent_is_next_to_the_exact_one() {
    let tangents = (0..4096).map(|step| 1.56 + step as f32 / 8192.0);
    Program::opencl(
        "kernel void k(global float *x, global float *out) { out[get_global_id(0)] = atan(x[get_global_id(0)]); }",
    )
    .launch("k", 4096, 64)
    .input(tangents.clone())
    .expect_within(1, tangents.map(|x| f64::from(x).atan() as f32))
    .passes_on(&["bmg"]);
}

const WORST: [&str; 3] = ["dg2 --math-error above", "dg2 --math-error below", "dg2 --math-error mixed"];

#[test]
fn the_math_unit_errs_on_request() {
    let third = 1f32 / 3.0;
    for (error, results) in
        [("least", [third, 3.0]), ("above", [third, 3f32.next_up()]), ("below", [third.next_down(), 3f32.next_down()])]
    {
        Program::opencl(
            "kernel void k(float x, global float *out) { out[0] = native_recip(x), out[1] = native_sqrt(x * x); }",
        )
        .launch("k", 1, 1)
        .value(3f32)
        .expect(results)
        .passes_on(&[&format!("bmg --math-error {error}")]);
    }
}

#[test]
fn exact_division_and_roots_do_not_need_an_exact_estimate() {
    // Significands at both ends, and any others.
    let edges = [1.0, 1f32.next_up(), 2f32.next_down(), 4f32.next_down(), 3.0, f32::MAX, f32::MIN_POSITIVE, 3e-45];
    let edges = edges.iter().flat_map(|&x| edges.map(|y| [x, y]));
    let pairs: Vec<_> = edges.chain(operands(6).zip(operands(7)).map(<[f32; 2]>::from)).take(512).collect();
    let halves: Vec<[u16; 2]> =
        random(8).take(512).map(|bits| [bits as u16 % 0x7c00, (bits >> 16) as u16 % 0x7bff + 1]).collect();
    let in_halves = |pair: &[u16; 2]| {
        let [x, y] = pair.map(|bits| half::f16::from_bits(bits).to_f32());
        [x / y, x.sqrt()].map(|result| half::f16::from_f32(result).to_bits())
    };
    Program::opencl(
        "#pragma OPENCL EXTENSION cl_khr_fp16 : enable
        #define KERNEL(name, T) kernel void name(global T *in, global T *out) { \\
            int i = get_global_id(0); out[i] = (T)(in[i].x / in[i].y, sqrt(in[i].x)); }
        KERNEL(floats, float2) KERNEL(halves, half2)",
    )
    .launch("floats", 512, 64)
    .input(pairs.concat())
    .expect(pairs.iter().flat_map(|[x, y]| [x / y, x.sqrt()]))
    .launch("halves", 512, 64)
    .input(halves.concat())
    .expect(halves.iter().flat_map(in_halves))
    .passes_on(
        &WORST.map(|target| format!("{target} -cl-fp32-correctly-rounded-divide-sqrt")).each_ref().map(|it| &**it),
    );
}

#[test]
fn integer_division_does_not_need_an_exact_reciprocal() {
    // A dividend at or just below a multiple shows an estimate that is off in either direction.
    let pairs = |bits: u32| -> Vec<[u64; 2]> {
        let top = u64::MAX >> (64 - bits);
        let pair = |(n, random): (usize, u64)| {
            let divisor = ((random & top) >> (n as u32 / 2 % bits)).max(1);
            [top - top % divisor - n as u64 % 2, divisor]
        };
        random(9).take(512).enumerate().map(pair).collect()
    };
    let kernel = |name: &str| {
        format!(
            "kernel void by_{name}(global ulong2 *in, global ulong *out) {{ int i = get_global_id(0); out[i] = ({name})in[i].x / ({name})in[i].y; }}"
        )
    };
    let types = [("ushort", 16), ("uint", 32), ("ulong", 64)];
    let mut program = Program::opencl(types.map(|(name, _)| kernel(name)).concat());
    for (name, bits) in types {
        program
            .launch(&format!("by_{name}"), 512, 64)
            .input(pairs(bits).concat())
            .expect(pairs(bits).iter().map(|[x, y]| x / y));
    }
    program.passes_on(&WORST);
}

#[test]
fn a_long_vector_keeps_its_lesser_components_when_normalized() {
    Program::opencl("kernel void k(global float2 *in, global float2 *out) { *out = normalize(*in); }")
        .launch("k", 1, 1)
        .input([1.234_567e-12f32, 1e20])
        .expect_within(4, [1.234_567e-32f32, 1.0])
        .passes_on(&WORST);
}

#[test]
fn what_libclc_gets_wrong_is_right() {
    let factorial = |n: u32| (1..=n).map(f64::from).product::<f64>();
    // Gamma at 1/2 - n.
    let reflected = |n: u32| (1..=n).fold(std::f64::consts::PI.sqrt(), |gamma, k| gamma / (0.5 - f64::from(k)));
    let gammas = [
        (31.0, factorial(30)),
        (-30.5, reflected(31)),
        (-0.0, f64::NEG_INFINITY),
        (-4.0, f64::NAN),
        (300.0, f64::INFINITY),
    ];
    Program::opencl(
        "kernel void gamma(global float *in, global float *out) { out[get_global_id(0)] = tgamma(in[get_global_id(0)]); }
        kernel void power(global double *in, global double *out) { out[0] = pow(in[0], in[1]); out[1] = powr(in[0], -in[1]); }",
    )
    .launch("gamma", 5, 5)
    .input(gammas.map(|(x, _)| x as f32))
    .expect_within(4, gammas.map(|(_, gamma)| gamma as f32))
    .launch("power", 1, 1)
    .input([2.8e-89, 1e83])
    .expect([0.0, f64::INFINITY])
    .passes_on(&["bmg"]);
}

/// With unsafe math the error grows with the result's exponent. These operands leave it small.
#[test]
fn an_unsafe_power_keeps_its_signs_and_its_ones() {
    let pairs =
        [(2.5f32, 1.5f32), (-3.0, 3.0), (-3.0, 2.0), (-0.25, -3.0), (0.0, 2.0), (0.0, 0.0), (-7.0, 0.0), (1.0, 9.0)];
    Program::opencl(
        "kernel void k(global float *x, global float *y, global float *out) {
            out[get_global_id(0)] = pow(x[get_global_id(0)], y[get_global_id(0)]);
        }",
    )
    .launch("k", pairs.len(), 1)
    .input(pairs.map(|it| it.0))
    .input(pairs.map(|it| it.1))
    .expect_within(64, pairs.map(|(x, y)| f64::from(x).powf(y.into()) as f32))
    .passes_on(&["bmg -cl-fast-relaxed-math", "tgllp -cl-unsafe-math-optimizations"]);
}
