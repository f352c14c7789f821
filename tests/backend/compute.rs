//! Idioms and builtins of compute kernels that no other test runs.

use crate::TARGETS;
use crate::case::{Case, random_words};
use crate::support::{Program, random, xegen_on};

const PLATFORMS: &[&str] = &["tgllp", "dg2", "bmg"];

fn each<const N: usize>(
    prelude: &str,
    expressions: &[&str],
    input: Vec<u32>,
    reference: impl Fn([u32; N]) -> Vec<u32>,
) -> Case {
    Case::each(prelude, &expressions.iter().map(|&it| it.to_owned()).collect::<Vec<_>>(), input, reference)
}

#[test]
fn integer_idioms_compute() {
    let expressions = [
        "x[0] + x[1] + x[2]",
        "(x[0] & x[1] | ~x[0] & x[2]) > 0x7fffffff",
        "rhadd(x[0], x[1]) ^ hadd((int)x[0], (int)x[2])",
        "x[0] > x[1] ? x[2] + 9 : x[2]",
        "rotate(x[0], x[1]) ^ (uint)(rotate(upsample(x[0], x[1]), (ulong)x[2]) >> 16)",
        "clz(x[0] >> x[1]) + 64 * ctz(x[0] << x[2]) + 4096 * popcount(x[1])",
        "as_uint(as_uchar4(x[0]).wzyx)",
        "mul_hi(upsample(x[0], x[1]), upsample(x[2], x[0])) >> 8",
        "(ushort)((ushort)x[0] * (uint)(ushort)x[1] + x[2])",
        "(ulong)x[0] + x[1] >> 32",
        "as_uint(convert_char4_sat((int4)(x[0], (short)x[1] >> 7, (char)x[2], -200)))",
        "as_uint((uchar4)(as_uchar4(x[0]).zx + as_uchar4(x[1]).yw, as_uchar4(x[2]).ww))",
    ];
    each("", &expressions, random_words(1, 3 * 40), |[a, b, c]| {
        let pair = |high: u32, low: u32| u64::from(high) << 32 | u64::from(low);
        let [x, y, z] = [a, b, c].map(u32::to_le_bytes);
        let clamped = [a as i32, i32::from(b as i16) >> 7, (c as i8).into(), -200].map(|it| it.clamp(-128, 127) as u8);
        vec![
            a.wrapping_add(b).wrapping_add(c),
            (a & b | !a & c) >> 31,
            (u64::from(a) + u64::from(b)).div_ceil(2) as u32
                ^ ((i64::from(a as i32) + i64::from(c as i32)) >> 1) as u32,
            c.wrapping_add(if a > b { 9 } else { 0 }),
            a.rotate_left(b) ^ (pair(a, b).rotate_left(c) >> 16) as u32,
            a.wrapping_shr(b).leading_zeros() + 64 * a.wrapping_shl(c).trailing_zeros() + 4096 * b.count_ones(),
            a.swap_bytes(),
            ((u128::from(pair(a, b)) * u128::from(pair(c, a))) >> 72) as u32,
            a.wrapping_mul(b).wrapping_add(c) & 0xffff,
            a.overflowing_add(b).1.into(),
            u32::from_le_bytes(clamped),
            u32::from_le_bytes([x[2].wrapping_add(y[1]), x[0].wrapping_add(y[3]), z[3], z[3]]),
        ]
    })
    .check(PLATFORMS);
}

#[test]
fn floats_divide_exactly_on_request_and_interpolate() {
    let values: Vec<f32> = random(4).take(128).map(|bits| f32::from_bits(bits as u32 % 0x7f00_0000)).collect();
    let blended = (0..64).map(|i| i as f32 + (100.0 - i as f32) * 0.25);
    let option = "--options=-cl-fp32-correctly-rounded-divide-sqrt";
    Program::opencl(
        "kernel void k(global float2 *in, global float2 *exact, global float *blended) {
            int i = get_global_id(0);
            exact[i] = (float2)(in[i].x / in[i].y, sqrt(in[i].x));
            blended[i] = mix((float)i, 100.0f, 0.25f);
        }",
    )
    .launch("k", 64, 64)
    .input(values.clone())
    .expect(values.chunks(2).flat_map(|it| [it[0] / it[1], it[0].sqrt()]))
    .expect(blended)
    .passes_on(&[&format!("dg2 {option}"), &format!("bmg {option}")]);
}

#[test]
fn single_denormals_are_flushed_on_request() {
    for (options, halved) in [("", 0x40_0000u32), ("--options=-cl-denorms-are-zero", 0)] {
        Program::opencl("kernel void k(global float *in, global float *out) { *out = *in * 0.5f; }")
            .launch("k", 1, 1)
            .input([f32::MIN_POSITIVE])
            .expect([halved])
            .passes_on(&[&format!("tgllp {options}"), &format!("bmg {options}")]);
    }
}

#[test]
fn every_atomic_gives_each_lane_its_own_turn() {
    let values: Vec<u32> = random_words(7, 40);
    let fold = |start: u32, op: fn(u32, u32) -> u32| values.iter().copied().filter(|x| x % 8 != 0).fold(start, op);
    let live = fold(0, |count, _| count + 1);
    let totals = [
        fold(0, u32::wrapping_add),
        fold(0, u32::wrapping_sub),
        fold(0, u32::max),
        fold(0, |a, b| (a as i32).min(b as i32) as u32),
        fold(values[0] << 28, |a, b| a | b & b >> 3 & b >> 7),
        fold(0, |a, b| a ^ b),
        live,
        live.wrapping_neg(),
        fold(0, |a, b| a + b % 100),
        // Each lane's ticket is its own, so the shares that they claim tile a range.
        (0..fold(0, |a, b| a + b % 100)).sum(),
        (0..live).sum(),
    ];
    for (space, totals_at) in [("global", "out"), ("local", "shared")] {
        Program::opencl(format!(
            "kernel void k(global uint *in, global uint *out) {{
                local uint shared[11];
                uint i = get_global_id(0), x = in[i];
                {space} uint *t = {totals_at};
                if (i < 11) t[i] = 0;
                barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
                if (x % 8 != 0) {{
                    atomic_add(t, x); atomic_sub(t + 1, x); atomic_max(t + 2, x); atomic_min(({space} int *)t + 3, (int)x);
                    atomic_or(t + 4, x & x >> 3 & x >> 7); atomic_xor(t + 5, x); atomic_dec(t + 7);
                    atomic_or(t + 4, in[0] << 28);
                    uint share = x % 100, first = atomic_add(t + 8, share);
                    atomic_add(t + 9, first * share + share * (share - 1) / 2);
                    atomic_add(t + 10, atomic_inc(t + 6));
                }}
                barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
                if (i < 11) out[i] = t[i];
            }}"
        ))
        .launch("k", 40, 40)
        .input(values.clone())
        .expect(totals)
        .passes_on(&["tgllp --simd 16", "dg2 --simd 32", "bmg --simd 16", "bmg --simd 32"]);
    }
}

#[test]
fn an_atomic_on_one_address_is_one_message_of_one_lane() {
    let source = "kernel void k(global int *p) { p[get_global_id(0) + 1] = atomic_add(p, (int)get_local_id(0)); }";
    for platform in PLATFORMS {
        let visa = xegen_on("k.cl", source, &format!("compile k.cl --simd 32 -p {platform}")).succeeded();
        let messages: Vec<_> = visa.lines().filter(|line| line.contains("atomic")).collect();
        assert!(matches!(messages[..], [only] if only.contains("(M1_NM, 1)")), "{visa}");
    }
}

#[test]
fn blocks_of_each_size_pass_through_local_memory() {
    let bytes: Vec<u8> = random(9).take(1024).map(|bits| bits as u8).collect();
    for (ty, suffix, size, count) in
        [("uchar", "_uc", 1, 16), ("ushort", "_us", 2, 8), ("uint", "", 4, 4), ("ulong", "_ul", 8, 2)]
    {
        // Each lane swaps the halves of its vector, and so the sub-group those of its block.
        let block = 16 * size * count;
        Program::opencl(format!(
            "__attribute__((intel_reqd_sub_group_size(16))) kernel void k(global {ty} *in, global {ty} *out) {{
                local {ty} staged[4 * 16 * {count}] __attribute__((aligned(16)));
                int at = get_sub_group_id() * 16 * {count};
                prefetch(in + at, 16);
                {ty}{count} x = intel_sub_group_block_read{suffix}{count}(in + at);
                intel_sub_group_block_write{suffix}{count}(staged + at, ({ty}{count})(x.hi, x.lo));
                sub_group_barrier(CLK_LOCAL_MEM_FENCE);
                intel_sub_group_block_write{suffix}{count}(out + at, intel_sub_group_block_read{suffix}{count}(staged + at));
            }}"
        ))
        .launch("k", 64, 64)
        .input(bytes.clone())
        .expect(bytes.chunks(block).flat_map(|it| [&it[block / 2..], &it[..block / 2]].concat()))
        .passes_on(PLATFORMS);
    }
}

#[test]
fn wide_and_unaligned_vectors_move_in_every_memory() {
    let bytes: Vec<u8> = random(12).take(20 * 141).map(|bits| bits as u8).collect();
    Program::opencl(
        "typedef struct __attribute__((packed)) { uchar first[13]; ulong16 wide; } Record;
        kernel void k(global Record *in, global Record *out) {
            local Record staged[20];
            int i = get_global_id(0);
            staged[i].wide = in[i].wide;
            vstore8(vload8(0, in[i].first), 0, staged[i].first);
            vstore4(vload4(0, in[i].first + 8), 0, staged[i].first + 8);
            staged[i].first[12] = in[i].first[12];
            mem_fence(CLK_LOCAL_MEM_FENCE); read_mem_fence(CLK_GLOBAL_MEM_FENCE); write_mem_fence(CLK_GLOBAL_MEM_FENCE);
            barrier(CLK_LOCAL_MEM_FENCE);
            out[i] = staged[19 - i];
        }",
    )
    .launch("k", 20, 20)
    .input(bytes.clone())
    .expect(bytes.chunks(141).rev().flatten().copied())
    .passes_on(TARGETS);
}

#[test]
fn a_split_barrier_orders_a_work_group() {
    Program::opencl(
        "kernel void k(global int *out) {
            local int box[64];
            int i = get_local_id(0);
            box[i] = 3 * i;
            intel_work_group_barrier_arrive(CLK_LOCAL_MEM_FENCE);
            int own = i * i;
            intel_work_group_barrier_wait(CLK_LOCAL_MEM_FENCE);
            out[i] = own + box[63 - i];
        }",
    )
    .launch("k", 64, 64)
    .expect((0..64).map(|i| i * i + 3 * (63 - i)))
    .passes_on(&["tgllp --simd 16", "dg2 --simd 8", "bmg --simd 32"]);
}

#[test]
fn ballots_and_votes_see_the_live_lanes() {
    let input = random_words(3, 32);
    let body = "uint x = in[i], lane = get_sub_group_local_id();
        global uint8 *own = (global uint8 *)out + i;
        *own = 0;
        if (x & 3) {
            uint4 odd = sub_group_ballot(x & 4);
            *own = (uint8)(odd.x, sub_group_ballot_exclusive_scan(odd), sub_group_ballot_find_lsb(sub_group_ballot(1)),
                sub_group_inverse_ballot(odd) != 0, sub_group_elect() != 0, sub_group_broadcast_first(x),
                (sub_group_non_uniform_any(x >> 28 == 3) != 0) + 2 * (sub_group_non_uniform_all(x & 3) != 0),
                sub_group_non_uniform_reduce_max((half)(x & 255)));
        }";
    let expected = input.chunks(16).flat_map(|lanes| {
        let live = || lanes.iter().zip(0u32..).filter(|(x, _)| *x & 3 != 0);
        let (odd, (&first, leader)) =
            (live().map(|(x, lane)| (x >> 2 & 1) << lane).sum::<u32>(), live().next().unwrap());
        let (votes, most) =
            (2 + u32::from(live().any(|(x, _)| x >> 28 == 3)), live().map(|(x, _)| x & 255).max().unwrap());
        lanes.iter().zip(0..).flat_map(move |(x, lane)| {
            let before = (odd & ((1 << lane) - 1)).count_ones();
            if x & 3 == 0 {
                [0; 8]
            } else {
                [odd, before, leader, odd >> lane & 1, (lane == leader).into(), first, votes, most]
            }
        })
    });
    Case::new("", body, 32, input.clone(), expected.collect()).in_sub_groups_of(16).check(PLATFORMS);
}

#[test]
fn interleaved_and_quad_operations_combine_their_lanes() {
    let prelude = "G uint __genisa_WaveInterleave(uint, char, int, int), __genisa_QuadPrefix(uint, char, bool),
        __genisa_WaveClusteredInterleave(uint, char, int, int, int), __genisa_WaveClusteredPrefix(uint, char, int, int);";
    let body = "uint x = in[i];
        ((global uint4 *)out)[i] = 0;
        if (x % 4) ((global uint4 *)out)[i] = (uint4)(__genisa_WaveInterleave(x, (char)0, 4, 0), __genisa_QuadPrefix(x, (char)0, true),
            __genisa_WaveClusteredInterleave(x, (char)0, 8, 2, 0), __genisa_WaveClusteredPrefix(x, (char)0, 8, 0));";
    let input: Vec<u32> = random_words(5, 32).iter().map(|x| x >> 8).collect();
    let expected = (0..32).flat_map(|own: usize| {
        let groups: [&dyn Fn(usize) -> bool; 4] = [
            &|lane| lane % 4 == own % 4,
            &|lane| lane / 4 == own / 4 && lane <= own,
            &|lane| lane / 8 == own / 8 && lane % 2 == own % 2,
            &|lane| lane / 8 == own / 8 && lane < own,
        ];
        let is_live = |lane: usize| !input[lane].is_multiple_of(4);
        groups
            .map(|has| (0..32).filter(|&lane| is_live(own) && is_live(lane) && has(lane)).map(|lane| input[lane]).sum())
    });
    Case::new(prelude, body, 32, input.clone(), expected.collect()).in_sub_groups_of(32).check(PLATFORMS);
}

/// A thread's place in its execution unit is the lowest bits of the state register, and its slice lies above bit 10.
#[test]
fn a_thread_reads_its_own_state() {
    let prelude = "G uint __genisa_eu_thread_id(void), __genisa_slice_id(void), __genisa_getSR0(int),
            __genisa_movcr(int), __genisa_SetDebugReg(uint);
        G ulong __genisa_cycleCounter(void); G void __genisa_eu_thread_pause(int), __genisa_dummyInst(void);";
    let body = "ulong start = __genisa_cycleCounter();
        __genisa_eu_thread_pause(8); __genisa_dummyInst(); __genisa_SetDebugReg(5u);
        ((global uint4 *)out)[i] = (uint4)(__genisa_eu_thread_id() == (__genisa_getSR0(0) & 7), __genisa_slice_id() == __genisa_getSR0(0) >> SLICE,
            __genisa_getSR0(2), (__genisa_cycleCounter() >= start) + (__genisa_movcr(0) & 0x30));";
    let expected = (0..24).flat_map(|i| [1, 1, if i < 16 { 0xffff } else { 0xff }, 1]);
    for (platform, slice) in [("tgllp", "12"), ("dg2", "11"), ("bmg", "11")] {
        let body = body.replace("SLICE", slice);
        Case::new(prelude, &body, 24, vec![0], expected.clone().collect()).in_sub_groups_of(16).check(&[platform]);
    }
}

#[test]
fn narrow_blocks_are_transposed() {
    let input = random_words(6, 32 * 16);
    let matrix: Vec<u8> = input.iter().flat_map(|word| word.to_le_bytes()).collect();
    for (bytes, columns) in [(1, 4), (1, 8), (1, 16), (2, 4), (2, 8), (2, 16)] {
        let (rows, words) = (32 / bytes, columns / 2);
        let prelude = format!(
            "G uint{words} __genisa_LSC2DBlockRead(long, int, int, int, int, int, int, int, int, int, bool, bool, int);"
        );
        let body = format!(
            "uint{words} block = __genisa_LSC2DBlockRead((long)in, 63, 31, 63, 8, 0, {}, {columns}, {rows}, 1, true, false, 0);
            for (int e = 0; e < {words}; e++) out[16 * e + i] = block[e];",
            8 * bytes
        );
        let element = |at: usize| &matrix[64 * (at % rows) + bytes * (8 + at / rows)..][..bytes];
        let transposed: Vec<u8> = (0..rows * columns).flat_map(element).copied().collect();
        let expected = transposed.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
        Case::new(&prelude, &body, 16, input.clone(), expected).in_sub_groups_of(16).check(&["bmg"]);
    }
}

#[test]
fn lifetimes_layout_structs_and_canonicalizing_change_no_value() {
    Program::llvm(
        "target triple = \"spir64\"
        %layout = type <{ i16, i16, float }>
        declare spir_func i64 @_Z13get_global_idj(i32)
        declare %layout @llvm.genx.GenISA.bitcasttostruct(<2 x i32>)
        declare i64 @llvm.genx.GenISA.bitcastfromstruct(%layout)
        define spir_kernel void @k(ptr addrspace(1) %out) {
          %own = alloca i32
          call void @llvm.lifetime.start.p0(ptr %own)
          %i = call spir_func i64 @_Z13get_global_idj(i32 0)
          %low = trunc i64 %i to i32
          store volatile i32 %low, ptr %own
          %read = load volatile i32, ptr %own
          call void @llvm.lifetime.end.p0(ptr %own)
          %words = insertelement <2 x i32> <i32 0, i32 1065353216>, i32 %read, i32 0
          %fields = call %layout @llvm.genx.GenISA.bitcasttostruct(<2 x i32> %words)
          %first = extractvalue %layout %fields, 0
          %number = extractvalue %layout %fields, 2
          %canonical = call float @llvm.canonicalize.f32(float %number)
          %partly = insertvalue %layout %fields, float %canonical, 2
          %changed = insertvalue %layout %partly, i16 %first, 1
          %whole = call i64 @llvm.genx.GenISA.bitcastfromstruct(%layout %changed)
          %place = getelementptr i64, ptr addrspace(1) %out, i64 %i
          store i64 %whole, ptr addrspace(1) %place
          ret void
        }",
    )
    .launch("k", 20, 20)
    .expect((0..20u64).map(|i| u64::from(1f32.to_bits()) << 32 | i << 16 | i))
    .passes_on(&["tgllp", "bmg"]);
}

#[test]
fn a_product_has_any_number_of_rows() {
    let input = random_words(8, 16 * 16);
    let (a, b) = input.split_at(8 * 16);
    for rows in [3, 5, 6, 7] {
        let prelude = format!(
            "typedef int Sum __attribute__((ext_vector_type({rows}))); typedef short Rows __attribute__((ext_vector_type({rows})));
            G Sum __genisa_sub_group_dpas(Sum, Rows, int8, int, int, int, int, bool);"
        );
        let body = format!(
            "Rows a; int8 b;
            for (int e = 0; e < {rows}; e++) a[e] = ((global const short *)in)[16 * e + i];
            for (int e = 0; e < 8; e++) b[e] = in[128 + 16 * e + i];
            Sum sum = __genisa_sub_group_dpas((Sum)1, a, b, 1, 1, 8, {rows}, false);
            for (int e = 0; e < {rows}; e++) out[16 * e + i] = sum[e];"
        );
        let dot = |x: u32, y: u32| (0..32).step_by(8).map(|bit| (x >> bit & 255) * (y >> bit & 255)).sum::<u32>();
        let expected =
            (0..16 * rows).map(|at| 1 + (0..8).map(|k| dot(a[at / 16 * 8 + k], b[16 * k + at % 16])).sum::<u32>());
        Case::new(&prelude, &body, 16, input.clone(), expected.collect()).in_sub_groups_of(16).check(&["bmg"]);
    }
}

#[test]
fn source_lines_are_kept_on_request() {
    let source = "kernel void k(global int *p) {\n\n  p[0] = 7;\n}";
    let lines = |options| {
        let visa = xegen_on("k.cl", source, &format!("compile k.cl -p bmg {options}")).succeeded().to_lowercase();
        visa.split("lsc_store").next().unwrap().rsplit_once("loc ").and_then(|(_, rest)| rest.chars().next())
    };
    assert_eq!([lines("-g"), lines("")], [Some('3'), None]);
}

#[test]
fn clangs_spirv_keeps_a_large_alignment() {
    Program::opencl(
        "kernel void k(global ulong *out) {
            volatile int own __attribute__((aligned(128))) = 7;
            volatile int wider __attribute__((aligned(256))) = 0;
            volatile ulong address = (ulong)&own, other = (ulong)&wider;
            out[get_global_id(0)] = address % 128 + other % 256 + own + wider;
        }",
    )
    .launch("k", 20, 20)
    .expect([7u64; 20])
    .passes_on(&["bmg", "bmg --compiler clang-spirv"]);
}
