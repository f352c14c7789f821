//! Builtins that piglit does not reach.

use half::f16;

use crate::support::{Program, random, xegen_on};

const MODES: [&str; 3] = ["rtz", "rtp", "rtn"];

/// Of the floats next to `nearest`, the one that a mode picks. `order` compares a float with the exact value.
fn directed(mode: &str, nearest: f32, order: impl Fn(f32) -> std::cmp::Ordering) -> f32 {
    let below = if order(nearest).is_gt() { nearest.next_down() } else { nearest };
    let above = if order(nearest).is_lt() { nearest.next_up() } else { nearest };
    if mode == "rtn" || mode == "rtz" && nearest > 0.0 { below } else { above }
}

#[test]
fn integers_round_to_float_in_each_mode() {
    let edges =
        [0, 1, -1, i64::MAX, i64::MIN, i64::MIN + 1, (1 << 24) + 1, -(1 << 24) - 1, i32::MAX.into(), u32::MAX.into()];
    let values: Vec<i64> = edges.into_iter().chain(random(1).take(54).map(|bits| bits as i64 >> (bits % 40))).collect();
    type Cast = fn(i64) -> i128;
    let casts: [(&str, Cast); 4] = [
        ("long", |x| x.into()),
        ("ulong", |x| (x as u64).into()),
        ("int", |x| (x as i32).into()),
        ("uint", |x| (x as u32).into()),
    ];
    let cases = || casts.iter().flat_map(|cast| MODES.map(|mode| (cast, mode)));
    let body: String = cases().map(|((ty, _), mode)| format!("*out++ = convert_float_{mode}(({ty})x);\n")).collect();
    let expected = values.iter().flat_map(|&x| {
        cases().map(move |((_, cast), mode)| directed(mode, cast(x) as f32, |f| (f as i128).cmp(&cast(x))))
    });
    Program::opencl(format!("kernel void k(global long *in, global float *out) {{ int i = get_global_id(0); long x = in[i]; out += 12 * i; {body} }}"))
        .launch("k", 64, 32)
        .input(values.clone())
        .expect(expected)
        .passes();
}

#[test]
fn floats_round_and_saturate_to_integers() {
    let values = [
        0.5f32,
        1.5,
        -0.5,
        -2.5,
        127.6,
        -128.4,
        255.5,
        3e9,
        -3e9,
        1e30,
        f32::NAN,
        f32::INFINITY,
        -1.0,
        65535.7,
        2.5,
        7.0,
    ];
    let expected = values.iter().flat_map(|&x| {
        [
            (x.round_ties_even() as i8).into(),
            (x.ceil() as u8).into(),
            (x.floor() as u16).into(),
            (x as i32).into(),
            x.floor() as i64,
            (x as i32).clamp(0, 255).into(),
        ]
    });
    Program::opencl(
        "kernel void k(global float *in, global long *out) {
            int i = get_global_id(0); float x = in[i]; out += 6 * i;
            out[0] = convert_char_sat_rte(x); out[1] = convert_uchar_sat_rtp(x); out[2] = convert_ushort2_sat_rtn((float2)x).y;
            out[3] = convert_int_sat(x); out[4] = convert_long_sat_rtn(x); out[5] = convert_uchar_sat(convert_int_sat(x));
        }",
    )
    .launch("k", 16, 16)
    .input(values)
    .expect(expected)
    .passes();
}

#[test]
fn halves_are_stored_in_each_mode() {
    let values = [1.0004f32, -1.0004, 65519.0, 1e6, -1e6, 1e-9, -1e-9, 0.1];
    let halves = || (0..=u16::MAX).map(f16::from_bits).filter(|half| !half.is_nan());
    let expected = values.iter().flat_map(|&x| {
        let same_sign = move || halves().filter(move |half| half.is_sign_negative() == (x < 0.0));
        let below = same_sign().filter(|half| half.to_f32() <= x).max_by(f16::total_cmp).unwrap();
        let above = same_sign().filter(|half| half.to_f32() >= x).min_by(f16::total_cmp).unwrap();
        [if x > 0.0 { below } else { above }, above, below].map(f16::to_bits)
    });
    let body: String =
        MODES.iter().enumerate().map(|(n, mode)| format!("vstore_half_{mode}(in[i], 3 * i + {n}, out);")).collect();
    Program::opencl(format!(
        "kernel void k(global float *in, global half *out) {{ int i = get_global_id(0); {body} }}"
    ))
    .launch("k", 8, 8)
    .input(values)
    .expect(expected)
    .passes();
}

#[test]
fn half_vectors_take_second_results_and_tests() {
    Program::opencl(
        "#pragma OPENCL EXTENSION cl_khr_fp16 : enable
        kernel void k(global float2 *in, global float2 *out) {
            half2 x = convert_half2(in[0]), cosine; local half2 whole; int2 exponent;
            out[0] = convert_float2(fract(x, &whole)); out[1] = convert_float2(whole);
            out[2] = convert_float2(frexp(x, &exponent)); out[3] = convert_float2(exponent);
            out[4] = convert_float2(sincos(x - x, &cosine) + cosine); out[5] = convert_float2(isless(x, (half2)0));
        }",
    )
    .launch("k", 1, 1)
    .input([5.25f32, -0.75])
    .expect([0.25f32, 0.25, 5.0, -1.0, 0.65625, -0.75, 3.0, 0.0, 1.0, 1.0, 0.0, -1.0])
    .passes();
}

#[test]
fn lengths_neither_overflow_nor_vanish() {
    let vectors = [[3.0f32, 4.0], [3e30, -4e30], [3e-30, 4e-30], [0.0, 0.0], [1e-44, 0.0]];
    let expected = vectors.iter().flat_map(|&[x, y]| {
        let length = f64::from(x).hypot(y.into());
        let unit = |part: f32| if length == 0.0 { 0.0 } else { (f64::from(part) / length) as f32 };
        [length as f32, unit(x), unit(y)]
    });
    Program::opencl("kernel void k(global float2 *in, global float *out) { int i = get_global_id(0); vstore3((float3)(length(in[i]), normalize(in[i])), i, out); }")
        .launch("k", 5, 5)
        .input(vectors.concat())
        .expect_within(3, expected)
        .passes();
}

#[test]
fn bit_fields_and_packed_dot_products() {
    let words: Vec<u32> = random(2).take(32).map(|bits| bits as u32).collect();
    let expected = words.iter().enumerate().flat_map(|(i, &x)| {
        let (offset, count) = (i as u32 / 2, i as u32 % 17);
        let mask = (1u32 << count) - 1;
        let field = x >> offset & mask;
        let dot: i32 = x.to_le_bytes().iter().map(|&byte| i32::from(byte) * i32::from(byte as i8)).sum();
        [
            field,
            field.wrapping_sub((field << 1) & (mask + 1)),
            x & !(mask << offset) | (0x5555 & mask) << offset,
            x.reverse_bits(),
            dot as u32,
        ]
    });
    Program::opencl(
        "kernel void k(global uint *in, global uint *out) {
            uint i = get_global_id(0), x = in[i], offset = i / 2, count = i % 17; out += 5 * i;
            out[0] = bitfield_extract_unsigned(x, offset, count); out[1] = bitfield_extract_signed(x, offset, count);
            out[2] = bitfield_insert(x, 0x5555u, offset, count); out[3] = bit_reverse(x); out[4] = dot_4x8packed_us_int(x, x);
        }",
    )
    .launch("k", 32, 32)
    .input(words.clone())
    .expect(expected)
    .passes_on(&["bmg", "tgllp"]);
}

#[test]
fn generic_pointers_know_their_memory() {
    Program::opencl(
        "kernel void k(global int *out) {
            local int shared[4]; int own, i = get_local_id(0);
            int *p = i == 0 ? (int *)out : i == 1 ? (int *)shared : i == 2 ? (int *)&own : 0;
            if (p) *p = 10 + i;
            int seen = p ? *p : 0;
            out[i] = seen * 1000 + (to_global(p) != 0) * 100 + (to_local(p) != 0) * 10 + (to_private(p) != 0);
        }",
    )
    .launch("k", 4, 4)
    .expect([10100, 11010, 12001, 0])
    .passes();
}

#[test]
fn ordered_atomics_count_every_work_item() {
    Program::opencl(
        "kernel void k(global atomic_int *count, global atomic_float *sums) {
            local atomic_float partial;
            if (get_local_id(0) == 0) atomic_init(&partial, 0);
            barrier(CLK_LOCAL_MEM_FENCE);
            atomic_fetch_add(count, 2);
            int seen = atomic_load_explicit(count + 1, memory_order_acquire);
            while (!atomic_compare_exchange_weak(count + 1, &seen, seen + 3)) {}
            atomic_fetch_add_explicit(&partial, 0.5f, memory_order_relaxed, memory_scope_work_group);
            barrier(CLK_LOCAL_MEM_FENCE);
            if (get_local_id(0) == 0) atomic_fetch_add(sums, atomic_load(&partial));
            atomic_fetch_max(sums + 1, (float)get_global_id(0));
        }",
    )
    .launch("k", 96, 48)
    .expect([192, 288])
    .expect([48.0f32, 95.0])
    .passes();
}

#[test]
fn asynchronous_copies_gather_and_scatter() {
    Program::opencl(
        "kernel void k(global int8 *in, global short *out) {
            local int8 wide[3]; local short narrow[5];
            event_t event = async_work_group_strided_copy(wide, in, 3, 2, 0);
            wait_group_events(1, &event);
            if (get_local_id(0) < 5) narrow[get_local_id(0)] = wide[get_local_id(0) % 3].s7;
            barrier(CLK_LOCAL_MEM_FENCE);
            event = async_work_group_strided_copy(out, narrow, 5, 2, 0);
            wait_group_events(1, &event);
        }",
    )
    .launch("k", 5, 5)
    .input(0..40)
    .expect([7i16, 0, 23, 0, 39, 0, 7, 0, 23])
    .passes();
}

#[test]
fn program_scope_data_holds_pointers() {
    Program::opencl(
        "constant int primes[] = {2, 3, 5, 7};
        global int counters[2] = {10, 20};
        struct row { char tag; constant int *prime; global int *counter; };
        global struct row rows[] = {{1, primes + 3, counters + 1}, {2, primes, counters}};
        kernel void k(global int *out) { struct row r = rows[get_global_id(0)]; out[get_global_id(0)] = r.tag * 1000 + *r.prime * 100 + ++*r.counter; }",
    )
    .launch("k", 2, 2)
    .expect([1721, 2211])
    .passes();
}

#[test]
fn printf_prints_what_intels_does() {
    let source = r#"kernel void k(int n) {
        printf("%5d|%-4x|%c|%%|%ld|%.2f|%s|", -n, n * 37, 'a' + n, 1L << 40, n / 4.0f, n > 2 ? "more" : "less");
        printf("%v2hhd %.1v3hlf %v2lu\n", (char2)(-1, n), (float3)(0.5f, n, -2), (ulong2)(n, ULONG_MAX));
    }"#;
    let expected = "   -7|103 |h|%|1099511627776|1.75|more|-1,7 0.5,7.0,-2.0 7,18446744073709551615\n";
    for target in ["bmg", "tgllp", "bmg --compiler igc", "bmg --compiler igc-spirv"] {
        assert_eq!(
            xegen_on("k.cl", source, &format!("run k.cl --kernel k --global 1 --arg 0=7 -p {target}")).succeeded(),
            expected,
            "{target}"
        );
    }
}
