//! Rounding modes and narrow floats.

use rustc_apfloat::ieee::{BFloat, Double, Float8E4M3FN, Float8E5M2, Half, Single};
use rustc_apfloat::{Float, FloatConvert, Round};

use crate::case::{Case, random_words};

/// In the order of IGC's numbers for them.
const MODES: [(&str, Round); 4] = [
    ("rte", Round::NearestTiesToEven),
    ("rtp", Round::TowardPositive),
    ("rtn", Round::TowardNegative),
    ("rtz", Round::TowardZero),
];

fn single(bits: u32) -> Single {
    Single::from_bits(bits.into())
}

fn convert<From: FloatConvert<To>, To: Float>(x: From, mode: Round) -> u32 {
    x.convert_r(mode, &mut false).value.to_bits() as u32
}

/// Floats between 2^-15 and 2^17, every fourth with its low bits on a tie of the narrow formats.
fn floats(seed: u64, count: usize) -> Vec<u32> {
    let float =
        |(index, word): (usize, u32)| ((word & 0x8fff_ffff) + 0x3800_0000) & if index % 4 == 0 { !0x7fff } else { !0 };
    random_words(seed, count).into_iter().enumerate().map(float).collect()
}

fn for_modes(modes: &[(&str, Round)], templates: &[&str]) -> Vec<String> {
    modes.iter().flat_map(|(mode, _)| templates.iter().map(move |template| template.replace("MODE", mode))).collect()
}

#[test]
fn arithmetic_rounds_as_told() {
    let prelude = for_modes(
        &MODES,
        &[
            "G float __genisa_add_MODE(float, float), __genisa_mul_MODE(float, float), __genisa_fma_MODE(float, float, float);",
        ],
    );
    let calls = ["add_MODE(F(0), F(1))", "mul_MODE(F(0), F(1))", "fma_MODE(F(0), F(1), F(2))"];
    let mut expressions: Vec<_> =
        for_modes(&MODES, &calls).iter().map(|call| format!("as_uint(__genisa_{call})")).collect();
    // The mode must not leak into what follows.
    expressions.push("as_uint(F(0) + F(2))".into());
    let reference = |words: [u32; 3]| {
        let [a, b, c] = words.map(single);
        let results = MODES.iter().flat_map(|&(_, mode)| [a.add_r(b, mode), a.mul_r(b, mode), a.mul_add_r(b, c, mode)]);
        results.chain([a + c]).map(|result| result.value.to_bits() as u32).collect()
    };
    let prelude = prelude.concat() + "\n#define F(n) as_float(x[n])";
    Case::each(&prelude, &expressions, floats(1, 3 * 40), reference).check(&["tgllp", "bmg"]);
}

#[test]
fn integers_become_floats_as_told() {
    let prelude = for_modes(
        &MODES[1..],
        &[
            "G float __genisa_itof_MODE(int), __genisa_itof_MODE(long), __genisa_uitof_MODE(int), __genisa_uitof_MODE(long);",
        ],
    );
    let calls = ["itof_MODE((int)x[0])", "uitof_MODE((int)x[0])", "itof_MODE(WIDE)", "uitof_MODE(WIDE)"];
    let expressions: Vec<_> =
        for_modes(&MODES[1..], &calls).iter().map(|call| format!("as_uint(__genisa_{call})")).collect();
    let reference = |[low, high, shift]: [u32; 3]| {
        let wide = (u64::from(high) << 32 | u64::from(low)) as i64 >> (shift & 63);
        let numbers: [i128; 4] = [(low as i32).into(), low.into(), wide.into(), (wide as u64).into()];
        MODES[1..]
            .iter()
            .flat_map(|&(_, mode)| numbers.map(|it| Single::from_i128_r(it, mode).value.to_bits() as u32))
            .collect()
    };
    let mut input = random_words(2, 3 * 61);
    input.extend([0, 0, 0, 0, 1 << 31, 0, !0, !0 >> 1, 0]);
    let prelude = prelude.concat() + "\n#define WIDE (upsample((int)x[1], x[0]) >> x[2])";
    Case::each(&prelude, &expressions, input, reference).check(&["dg2", "bmg"]);
}

#[test]
fn long_integers_become_doubles_as_told() {
    let prelude = for_modes(&MODES[1..], &["G double __genisa_itof_MODE(long), __genisa_uitof_MODE(long);"]).concat();
    let calls = [
        "as_uint2(__genisa_itof_MODE(upsample((int)x[1], x[0]))).x",
        "as_uint2(__genisa_uitof_MODE(upsample((int)x[1], x[0]))).x",
    ];
    let reference = |[low, high]: [u32; 2]| {
        let wide = u64::from(high) << 32 | u64::from(low);
        let numbers: [i128; 2] = [(wide as i64).into(), wide.into()];
        MODES[1..]
            .iter()
            .flat_map(|&(_, mode)| numbers.map(|it| Double::from_i128_r(it, mode).value.to_bits() as u32))
            .collect()
    };
    Case::each(&prelude, &for_modes(&MODES[1..], &calls), random_words(9, 2 * 24), reference).check(&["mtl"]);
}

#[test]
fn floats_narrow_as_told() {
    let prelude = for_modes(&MODES, &["G half __genisa_ftof_MODE(float), __genisa_ftof_MODE(double);"]).concat()
        + &for_modes(&MODES[..3], &["G int __genisa_ftoi_MODE(float);"]).concat();
    let mut expressions = for_modes(
        &MODES,
        &["as_ushort(__genisa_ftof_MODE(as_float(x[0])))", "as_ushort(__genisa_ftof_MODE(as_float(x[0]) * 1.0000001))"],
    );
    expressions.extend(for_modes(&MODES[..3], &["__genisa_ftoi_MODE(as_float(x[0]))"]));
    let reference = |[word]: [u32; 1]| {
        let double = Double::from_bits((f64::from(f32::from_bits(word)) * 1.0000001).to_bits().into());
        let halves = MODES
            .iter()
            .flat_map(|&(_, mode)| [convert::<_, Half>(single(word), mode), convert::<_, Half>(double, mode)]);
        halves
            .chain(MODES[..3].iter().map(|&(_, mode)| single(word).to_i128_r(32, mode, &mut false).value as u32))
            .collect()
    };
    Case::each(&prelude, &expressions, floats(3, 64), reference).check(&["mtl", "bmg"]);
}

#[test]
fn bfloat16_rounds_as_told() {
    let prelude = "G ushort __genisa_ftobf(float, int); G uint __genisa_2fto2bf(float, float, int); G float __genisa_bftof(ushort);";
    let mut expressions: Vec<_> = (0..4).map(|mode| format!("__genisa_ftobf(as_float(x[0]), {mode})")).collect();
    expressions.extend([
        "__genisa_2fto2bf(as_float(x[0]), as_float(x[1]), 0)".into(),
        "as_uint(__genisa_bftof((ushort)x[1]))".into(),
    ]);
    let reference = |[a, b]: [u32; 2]| {
        let narrow = |word, mode| convert::<_, BFloat>(single(word), mode);
        let pair = narrow(a, MODES[0].1) | narrow(b, MODES[0].1) << 16;
        MODES.iter().map(|&(_, mode)| narrow(a, mode)).chain([pair, b << 16]).collect()
    };
    let mut input = floats(4, 2 * 45);
    input.extend([0x7f7f_ffff, 0, 0xff80_0000, 0, 0x8000_0000, 0, 0x7f80_0001, 0]);
    let edges = [0, 1, 0x7fff, 0x8000, 0x8001, 0xffff]
        .map(|low| [0x3f80_0000, 0x3f81_0000, 0xbf80_0000, 0xbf81_0000].map(|it| [it + low, 0]));
    input.extend(edges.as_flattened().as_flattened());
    Case::each(prelude, &expressions, input, reference).check(&["tgllp", "dg2", "bmg"]);
}

#[test]
fn the_conversion_builtins_take_vectors() {
    let body = "float4 v = as_float4(vload4(i, in));
        vstore4(as_uint4(intel_convert_as_bfloat164_float4(intel_convert_bfloat164_as_ushort4(v))), 2 * i, out);
        vstore4(as_uint4(intel_convert_tfloat324_as_float4(v)), 2 * i + 1, out);";
    let input = floats(5, 4 * 16);
    let keep =
        |word: u32, dropped: u32| (word + (1 << (dropped - 1)) - 1 + (word >> dropped & 1)) >> dropped << dropped;
    let expected = input
        .chunks(4)
        .flat_map(|four| [16, 13].into_iter().flat_map(move |bits| four.iter().map(move |&it| keep(it, bits))));
    Case::new("", body, 16, input.clone(), expected.collect()).check(&["pvc", "bmg"]).check_with_igc("bmg");
}

#[test]
fn eight_bit_floats_round_to_nearest_or_by_chance() {
    let prelude = "G uchar __genisa_hftobf8(half, int, bool), __genisa_srnd_hftobf8(half, uchar, bool); G half __genisa_bf8tohf(uchar);
        #define H as_half((ushort)(x[0] & 0xbfff))";
    let expressions = [
        "__genisa_hftobf8(H, 0, false)",
        "__genisa_srnd_hftobf8(H, (uchar)x[1], false)",
        "as_ushort(__genisa_bf8tohf((uchar)(x[1] & 0xbf)))",
    ];
    let reference = |[word, noise]: [u32; 2]| {
        let half = word & 0xbfff;
        vec![
            convert::<_, Float8E5M2>(Half::from_bits(half.into()), MODES[0].1),
            (half + (noise & 0xff)) >> 8,
            (noise & 0xbf) << 8,
        ]
    };
    Case::each(prelude, &expressions.map(String::from), random_words(6, 2 * 40), reference).check(&["pvc", "bmg"]);
}

#[test]
fn gradients_take_differences_within_squares() {
    let prelude = "G float __genisa_GradientX(float), __genisa_GradientY(float), __genisa_GradientXfine(float), __genisa_GradientYfine(float);";
    let body = "float v = in[i];
        vstore4(convert_uint4(1000 + (float4)(__genisa_GradientX(v), __genisa_GradientY(v), __genisa_GradientXfine(v), __genisa_GradientYfine(v))), i, out);";
    let input: Vec<_> = random_words(7, 32).iter().map(|word| word % 1000).collect();
    let differences = |lane: usize| {
        let (square, row, column) = (lane & !3, lane & 2, lane & 1);
        [(1, 0), (2, 0), (row + 1, row), (column + 2, column)]
            .map(|(to, from)| 1000 + input[square + to] - input[square + from])
    };
    let expected = (0..32).flat_map(differences).collect();
    Case::new(prelude, body, 32, input.clone(), expected).check(&["tgllp", "bmg"]);
}

/// With saturation, what is too large is the largest number.
fn eight_bits<From: FloatConvert<To>, To: Float>(x: From, mode: Round, saturates: bool) -> u32 {
    let nearest: To = x.convert_r(mode, &mut false).value;
    let sign = u32::from(x.is_negative()) << 7;
    sign | match nearest.is_finite() {
        _ if x.is_nan() => 0x7f,
        false if saturates => To::largest().to_bits() as u32,
        _ => nearest.to_bits() as u32,
    }
}

#[test]
fn both_eight_bit_floats_have_denormals_and_saturate() {
    let prelude =
        "G uchar __genisa_hftobf8(half, int, bool), __genisa_hftohf8(half, int, bool); G half __genisa_hf8tohf(uchar);
        #define H as_half((ushort)x[0])";
    let expressions = [
        "__genisa_hftobf8(H, 0, true)",
        "__genisa_hftohf8(H, 0, false)",
        "__genisa_hftohf8(H, 0, true)",
        "as_ushort(__genisa_hf8tohf((uchar)(x[1] & 0xfe | x[1] >> 8 & x[1] >> 9 & 1 & ~(x[1] >> 6))))",
    ];
    let reference = |[word, byte]: [u32; 2]| {
        let (half, mode) = (Half::from_bits((word & 0xffff).into()), MODES[0].1);
        let byte = byte & 0xfe | byte >> 8 & byte >> 9 & 1 & !(byte >> 6);
        vec![
            eight_bits::<_, Float8E5M2>(half, mode, true),
            eight_bits::<_, Float8E4M3FN>(half, mode, false),
            eight_bits::<_, Float8E4M3FN>(half, mode, true),
            convert::<_, Half>(Float8E4M3FN::from_bits(byte.into()), mode),
        ]
    };
    let edges =
        [0x7c00, 0xfbff, 0x7e00, 0x5f40, 0x5f41, 0x1400, 0x1401, 0x23c0].into_iter().flat_map(|half| [half, half]);
    Case::each(prelude, &expressions.map(String::from), edges.chain(random_words(7, 2 * 248)).collect(), reference)
        .check(&["ptl"]);
}

/// No noise cuts a number, and the most rounds it away from zero.
#[test]
fn halves_and_bfloats_round_to_eight_bits_by_chance() {
    let prelude = "G uchar __genisa_srnd_hftohf8(half, uchar, bool), __genisa_srnd_bftobf8(ushort, uchar, bool), __genisa_srnd_bftohf8(ushort, uchar, bool);";
    let expressions = [
        "__genisa_srnd_hftohf8(as_half((ushort)(x[0] & 0x8fff | 0x3000)), (uchar)-(x[1] & 1), false)",
        "__genisa_srnd_bftobf8((ushort)(x[0] & 0x81ff | 0x3e00), (uchar)-(x[1] & 1), false)",
        "__genisa_srnd_bftohf8((ushort)(x[0] & 0x81ff | 0x3e00), (uchar)-(x[1] & 1), true)",
    ];
    let reference = |[word, noise]: [u32; 2]| {
        let mode = MODES[if noise & 1 == 0 { 3 } else { 1 + (word >> 15 & 1) as usize }].1;
        let (half, bfloat) =
            (Half::from_bits((word & 0x8fff | 0x3000).into()), BFloat::from_bits((word & 0x81ff | 0x3e00).into()));
        vec![
            convert::<_, Float8E4M3FN>(half, mode),
            convert::<_, Float8E5M2>(bfloat, mode),
            convert::<_, Float8E4M3FN>(bfloat, mode),
        ]
    };
    Case::each(prelude, &expressions.map(String::from), random_words(8, 2 * 64), reference).check(&["cri"]);
}
