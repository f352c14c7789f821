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
    let functions: [(&str, u32, Reference); _] = [
        ("exp(x)", 2, |x, _| x.exp()),
        ("exp10(x)", 2, |x, _| 10f64.powf(x)),
        ("log(x)", 2, |x, _| x.ln()),
        ("log2(x)", 2, |x, _| x.log2()),
        ("log10(x)", 2, |x, _| x.log10()),
        ("pow(x, y)", 8, f64::powf),
        ("pown(x, convert_int_sat(y))", 8, |x, y| x.powf((y as i32).into())),
        ("cbrt(x)", 1, |x, _| x.cbrt()),
        ("hypot(x, y)", 2, f64::hypot),
        ("sin(x)", 3, |x, _| x.sin()),
        ("cos(x)", 3, |x, _| x.cos()),
        ("atan(x)", 3, |x, _| x.atan()),
        ("atan2(x, y)", 4, f64::atan2),
        ("tanh(x)", 4, |x, _| x.tanh()),
        ("expm1(x)", 2, |x, _| x.exp_m1()),
        ("log1p(x)", 2, |x, _| x.ln_1p()),
        ("sinh(x)", 3, |x, _| x.sinh()),
        ("cosh(x)", 3, |x, _| x.cosh()),
        ("asinh(x)", 3, |x, _| x.asinh()),
        ("acosh(x)", 3, |x, _| x.acosh()),
        ("atanh(x)", 4, |x, _| x.atanh()),
        ("tan(x)", 4, |x, _| x.tan()),
        ("asin(x)", 3, |x, _| x.asin()),
        ("acos(x)", 3, |x, _| x.acos()),
        ("asinpi(x)", 4, |x, _| x.asin() / PI),
        ("acospi(x)", 4, |x, _| x.acos() / PI),
        ("atanpi(x)", 4, |x, _| x.atan() / PI),
        ("sinpi(x)", 3, |x, _| sinpi(x.abs()) * x.signum()),
        ("cospi(x)", 3, |x, _| sinpi(x.abs() % 2.0 + 0.5)),
        ("tanpi(x)", 5, |x, _| sinpi(x.abs()) * x.signum() / sinpi(x.abs() % 2.0 + 0.5)),
        ("erf(x)", 4, |x, _| libm::erf(x)),
        ("erfc(x)", 8, |x, _| libm::erfc(x)),
        ("rootn(x, 3)", 8, |x, _| x.cbrt()),
        ("rootn(x, -2)", 8, |x, _| if x == 0.0 { f64::INFINITY } else { 1.0 / x.sqrt() }),
        ("round(x)", 0, |x, _| x.round()),
        ("fmod(x, y)", 0, |x, y| x % y),
        ("remainder(x, y)", 0, ieee_remainder),
    ];
    let special = SPECIAL.iter().flat_map(|&x| SPECIAL.map(|y| (x, y)));
    let pairs: Vec<(f32, f32)> = special.chain(operands(4).zip(operands(5))).take(1024).collect();
    let kernel = |(n, (call, ..)): (usize, &(&str, _, _))| {
        format!(
            "kernel void k{n}(global float2 *in, global float *out) {{ int i = get_global_id(0); float x = in[i].x, y = in[i].y; out[i] = {call}; }}\n"
        )
    };
    let mut program = Program::opencl(functions.iter().enumerate().map(kernel).collect::<String>());
    for (n, (_, ulp, reference)) in functions.into_iter().enumerate() {
        program.launch(&format!("k{n}"), pairs.len(), 64).input(pairs.iter().flat_map(|&(x, y)| [x, y]));
        program.expect_within(ulp, pairs.iter().map(|&(x, y)| reference(x.into(), y.into()) as f32));
    }
    program.passes_on(&["bmg", "tgllp"]);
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
