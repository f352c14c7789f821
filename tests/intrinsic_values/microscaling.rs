//! Numbers of four bits, scaled products, random bits, activations and atomics on bfloat16.

use half::{bf16, f16};

use crate::case::{Case, random_words};

const E2M1: [f32; 16] = [0., 0.5, 1., 1.5, 2., 3., 4., 6., -0., -0.5, -1., -1.5, -2., -3., -4., -6.];

/// The two preludes give the same macros, by GenISA's intrinsics and by IGC's builtins.
fn check(mut case: Case, [ours, intels]: [&str; 2]) {
    for lanes in case.sub_group.map_or(vec![16, 32], |lanes| vec![lanes]) {
        (case.sub_group, case.prelude) = (Some(lanes), ours.into());
        case.check(&["cri"]);
    }
    case.prelude = intels.into();
    case.check_with_igc("cri");
}

#[test]
fn shift_registers_step_side_by_side() {
    let step = |seed: u32, taps: u32, bits: u32| {
        let part = |word: u32, at: u32| word >> at & u32::MAX >> (32 - bits);
        let next = |at| (part(seed, at) >> 1 ^ if seed >> at & 1 == 1 { part(taps, at) } else { 0 }) << at;
        (0..32).step_by(bits as usize).map(next).sum::<u32>()
    };
    // The polynomials of Intel's library have the full period only if a register moves this way.
    for (taps, bits) in [(0x8e, 8), (0xb400, 16)] {
        let states = std::iter::successors(Some(step(1, taps, bits)), |&it| Some(step(it, taps, bits)));
        assert_eq!(states.take(1 << bits).position(|it| it == 1), Some((1 << bits) - 2));
    }
    let calls = ["b32, 0, x[0], x[1]", "b16v2, 1, x[0], x[1]", "b8v4, 2, x[0], 0x8e8e8e8eu", "b32, 0, in[0], in[1]"];
    let input = random_words(1, 2 * 40);
    let shared = step(input[0], input[1], 32);
    let reference = |[a, b]: [u32; 2]| vec![step(a, b, 32), step(a, b, 16), step(a, 0x8e8e_8e8e, 8), shared];
    let preludes = [
        "G uint __genisa_lfsr(uint, uint, int);\n#define STEP(name, code, a, b) __genisa_lfsr(a, b, code)",
        "uint __builtin_IB_lfsr_b32(uint, uint), __builtin_IB_lfsr_b16v2(uint, uint), __builtin_IB_lfsr_b8v4(uint, uint);
        #define STEP(name, code, a, b) __builtin_IB_lfsr_##name(a, b)",
    ];
    check(Case::each("", &calls.map(|it| format!("STEP({it})")), input, reference), preludes);
}

#[test]
fn floats_narrow_to_four_bits_in_each_packing() {
    let nearest_float = |x: f32| {
        let distance = |code: &u32| ((E2M1[*code as usize] - x.abs().min(6.0)).abs().to_bits(), code % 2);
        (0..8).min_by_key(distance).unwrap() | u32::from(x.is_sign_negative()) << 3
    };
    let nearest_integer = |x: f32| x.round_ties_even().clamp(-8.0, 7.0) as i32 as u32 & 15;
    // Eighths meet every tie.
    let numbers: Vec<f32> = (-78..78).map(|it| it as f32 / 8.0).chain([-0.0, 1e3, f32::INFINITY, -1e-3]).collect();
    for (name, first) in [("bf16", 1), ("hf16", 4)] {
        let encode = |x: f32| if first == 1 { bf16::from_f32(x).to_bits() } else { f16::from_f32(x).to_bits() };
        let decode =
            |bits: u16| if first == 1 { bf16::from_bits(bits).to_f32() } else { f16::from_bits(bits).to_f32() };
        let input = numbers.chunks(2).map(|it| u32::from(encode(it[0])) | u32::from(encode(it[1])) << 16).collect();
        let forms = || (0..2).flat_map(|to| (0..4).map(move |mode| (to, mode)));
        let reference = |[a, b]: [u32; 2]| {
            let floats = [a, a >> 16, b, b >> 16].map(|bits| decode(bits as u16));
            let packed = |(to, mode): (u32, usize)| {
                let shifts = [[0, 4, 16, 20], [0, 16, 4, 20], [8, 12, 24, 28], [8, 24, 12, 28]][mode];
                let nibbles = floats.map(|x| if to == 0 { nearest_float(x) } else { nearest_integer(x) });
                nibbles.iter().zip(shifts).map(|(nibble, shift)| nibble << shift).sum()
            };
            forms().map(packed).collect()
        };
        let calls: Vec<_> = forms().map(|(to, mode)| format!("NARROW({to}, {mode})")).collect();
        let preludes = [
            format!(
                "G uint __genisa_dnscl(uint, uint, uint, int, int, int);
                #define NARROW(to, mode) __genisa_dnscl(x[0], x[1], 0u, {first} + to, mode, 1)"
            ),
            format!(
                "uint __builtin_IB_dnscl_{name}(uint, uint, uint, uint);
                #define NARROW(to, mode) __builtin_IB_dnscl_{name}(x[0], x[1], 1 + to, mode)"
            ),
        ];
        check(Case::each("", &calls, input, reference), preludes.each_ref().map(String::as_str));
    }
}

/// A small number that the format holds exactly.
fn encode(format: &str, x: f32) -> u32 {
    let half = u32::from(f16::from_f32(x).to_bits());
    match format {
        "hf" => half,
        "bf" => bf16::from_f32(x).to_bits().into(),
        "bf8" => half >> 8,
        "hf8" => half >> 15 << 7 | u32::from(f16::from_f32(x.abs() / 256.0).to_bits()) >> 7,
        _ => E2M1.iter().position(|it| it.to_bits() == x.to_bits()).unwrap() as u32,
    }
}

#[test]
fn numbers_of_four_bits_widen_by_each_table() {
    let widen = |table: usize, bits: u32| {
        let number =
            if table.is_multiple_of(2) { ((bits << 28) as i32 >> 28) as f32 } else { E2M1[bits as usize & 15] };
        encode(["bf8", "hf8", "bf", "hf"][table / 2], number)
    };
    let calls = (0..8).flat_map(|table| {
        let size = if table < 4 { 8 } else { 16 };
        [format!("ONE{size}({table})"), format!("BOTH{size}({table})"), format!("PAIR{size}({table})")]
    });
    let reference = |[x]: [u32; 1]| {
        let results = |table: usize| {
            let size = if table < 4 { 8 } else { 16 };
            [
                widen(table, x),
                widen(table, x) | widen(table, x >> 4) << size,
                widen(table, x) | widen(table, x >> 8) << size,
            ]
        };
        (0..8).flat_map(results).collect()
    };
    let prelude = |names: [&str; 7]| {
        let [table, one8, both8, pair8, one16, both16, pair16] = names;
        format!(
            "uint16 {table}(int); uchar {one8}(uint16, char); ushort2 {both8}(uint16, char2); uchar2 {pair8}(uint16, char2);
            ushort {one16}(uint16, char); uint {both16}(uint16, char); ushort2 {pair16}(uint16, char2);
            #define ONE8(t) {one8}({table}(t), x[0])\n#define BOTH8(t) {both8}({table}(t), as_char4(x[0]).lo).x
            #define ONE16(t) {one16}({table}(t), x[0])\n#define BOTH16(t) {both16}({table}(t), x[0])
            #define PAIR8(t) as_ushort({pair8}({table}(t), as_char4(x[0]).lo))
            #define PAIR16(t) as_uint({pair16}({table}(t), as_char4(x[0]).lo))"
        )
    };
    // C cannot overload by the result, so each has a name of its own for the same intrinsic.
    let mut ours = prelude(["table", "one8", "both8", "pair8", "one16", "both16", "pair16"]);
    for (name, intrinsic) in [
        ("table(int)", "Lut.v16i32"),
        ("one8(uint16, char)", ".i8"),
        ("both8(uint16, char2)", "VecPacked.v2i16"),
        ("pair8(uint16, char2)", "Vec.v2i8"),
        ("one16(uint16, char)", ".i16"),
        ("both16(uint16, char)", "Packed.i32"),
        ("pair16(uint16, char2)", "Vec.v2i16"),
    ] {
        ours = ours.replacen(name, &format!("{name} __asm__(\"llvm.genx.GenISA.ShflIdx4{intrinsic}\")"), 1);
    }
    let names = ["lut", "to_fp8", "to_fp8_2_packed", "to_fp8_2", "to_fp16", "to_fp16_packed", "to_fp16_2"];
    let intels = prelude(names.map(|it| format!("__builtin_IB_shfl_idx4_{it}")).each_ref().map(String::as_str));
    check(Case::each("", &calls.collect::<Vec<_>>(), random_words(2, 64), reference), [&ours, &intels]);
}

#[test]
fn products_take_a_scale_for_each_row_and_column() {
    let codes = [("bf8", 7), ("hf8", 8), ("bf", 11), ("hf", 12), ("e2m1", 13)];
    for (formats, bits) in [(["bf", "bf"], 16), (["hf", "hf"], 16), (["hf8", "bf8"], 8), (["e2m1", "e2m1"], 4usize)] {
        let length = 256 / bits;
        let numbers =
            |seed, count| random_words(seed, count).iter().map(|it| E2M1[*it as usize % 16]).collect::<Vec<_>>();
        let (a, b, sum) = (numbers(1, 8 * length), numbers(2, 16 * length), numbers(3, 128));
        // For each lane, two of its row and two of its column.
        let scales: Vec<u8> = random_words(4, 64).iter().map(|it| 126 + *it as u8 % 3).collect();
        let pack = |format: &str, numbers: &[f32]| -> Vec<u32> {
            let word = |numbers: &[f32]| numbers.iter().zip(0..).map(|(&x, at)| encode(format, x) << (at * bits)).sum();
            numbers.chunks(32 / bits).map(word).collect()
        };
        let words = scales.as_chunks().0.iter().map(|&bytes| u32::from_le_bytes(bytes));
        let input: Vec<_> = sum
            .iter()
            .map(|it| it.to_bits())
            .chain(pack(formats[1], &b))
            .chain(pack(formats[0], &a))
            .chain(words)
            .collect();
        let expected = |is_scaled: bool| {
            let power = |at: usize| if is_scaled { 2f32.powi(i32::from(scales[at]) - 127) } else { 1.0 };
            let dot = |at: usize| {
                let (row, column) = (at % 8, at / 8);
                let term = |k| {
                    a[row * length + k]
                        * b[column * length + k]
                        * power(4 * row + k / 32)
                        * power(4 * column + 2 + k / 32)
                };
                (sum[at] + (0..length).map(term).sum::<f32>() + 0.0).to_bits()
            };
            (0..128).map(dot).collect::<Vec<_>>()
        };
        let (scale, [rows, columns]) = if bits == 4 { ("uchar2", ["lo", "hi"]) } else { ("uchar", ["x", "z"]) };
        let start = "short8 a; for (int row = 0; row < 8; row++) a[row] = ((global const short *)(in + 256))[16 * row + i];
            float8 sum = as_float8(vload8(i, in)); int8 b = as_int8(vload8(i, in + 128)); uchar4 s = as_uchar4(in[320 + i]);";
        let body = format!("{start} vstore8(as_uint8(SCALED(sum, a, b, s.{rows}, s.{columns}) + 0.0f), i, out);");
        let [a_code, b_code] = formats.map(|format| codes.iter().find(|it| it.0 == format).unwrap().1);
        let builtin = format!("__builtin_IB_sub_group16_bdpas_f_f_{}_8_8", formats.join("_"));
        let preludes = [
            format!(
                "G float8 __genisa_sub_group_bdpas(float8, short8, int8, {scale}, {scale}, int, int);
                #define SCALED(sum, a, b, s, t) __genisa_sub_group_bdpas(sum, a, b, s, t, {a_code}, {b_code})"
            ),
            format!("float8 {builtin}(float8, short8, int8, {scale}, {scale});\n#define SCALED {builtin}"),
        ];
        check(
            Case::new("", &body, 16, input.clone(), expected(true)).in_sub_groups_of(16),
            preludes.each_ref().map(String::as_str),
        );

        let builtin = format!("__builtin_IB_sub_group16_fdpas_f_f_{}_8_8", formats.join("_"));
        let preludes = [
            format!(
                "G float8 __genisa_sub_group_dpas(float8, short8, int8, int, int, int, int, bool);
                #define SCALED(sum, a, b, s, t) __genisa_sub_group_dpas(sum, a, b, {a_code}, {b_code}, 8, 8, false)"
            ),
            format!("float8 {builtin}(float8, short8, int8);\n#define SCALED(sum, a, b, s, t) {builtin}(sum, a, b)"),
        ];
        check(
            Case::new("", &body, 16, input, expected(false)).in_sub_groups_of(16),
            preludes.each_ref().map(String::as_str),
        );
    }
}

#[test]
fn activations_are_near_their_values() {
    let input = (-20..20).map(|it| (it as f32 * 0.37).to_bits()).collect();
    let calls = ["tanh", "sigm"].map(|name| format!("convert_int_rte(ACTIVE({name}, as_float(x[0])) * 4096)"));
    let reference = |[x]: [u32; 1]| {
        let x = f64::from(f32::from_bits(x));
        [x.tanh(), 1.0 / (1.0 + (-x).exp())].map(|it| (it * 4096.0).round() as i32 as u32).to_vec()
    };
    let preludes = [
        "G float __genisa_tanh(float), __genisa_sigm(float);\n#define ACTIVE(name, x) __genisa_##name(x)",
        "float __builtin_IB_tanhf(float), __builtin_IB_sigmf(float);\n#define ACTIVE(name, x) __builtin_IB_##name##f(x)",
    ];
    check(Case::each("", &calls, input, reference), preludes);
}

#[test]
fn bfloat16_is_updated_atomically() {
    let input: Vec<u32> = random_words(5, 64).iter().map(|it| encode("bf", (it % 200) as f32 / 4.0 - 20.0)).collect();
    let mut expected = Vec::new();
    for &[old, a] in input.as_chunks().0 {
        let [x, y] = [old, a].map(|bits| bf16::from_bits(bits as u16).to_f32());
        expected.extend([x + y, x - y, x.min(y), x.max(y)].map(|new| old << 16 | encode("bf", new)));
    }
    let mut body = "global ushort *p = (global ushort *)(out + 4 * i); ushort a = in[2 * i + 1];".to_owned();
    for (at, (name, code)) in [("add", 44), ("sub", 45), ("min", 41), ("max", 42)].into_iter().enumerate() {
        body += &format!("p[2 * {at}] = in[2 * i]; p[2 * {at} + 1] = UPDATE({name}, {code}, p + 2 * {at});");
    }
    let preludes = [
        "G ushort __genisa_LSCAtomicBF16(global ushort *, int, ushort, ushort, int, int);
        #define UPDATE(name, code, p) __genisa_LSCAtomicBF16(p, 0, a, a, code, 0)",
        "#define D(name) ushort __builtin_IB_atomic_##name##_global_bf16(global ushort *, ushort);\nD(add) D(sub) D(min) D(max)
        #define UPDATE(name, code, p) __builtin_IB_atomic_##name##_global_bf16(p, a)",
    ];
    check(Case::new("", &body, 32, input, expected), preludes);
}
