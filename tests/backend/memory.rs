//! Accesses that the passes move, merge, narrow or keep in registers.

use crate::TARGETS;
use crate::support::{Program, random, xegen_on};

#[test]
fn neighbouring_accesses_become_one_message() {
    let source = "kernel void k(global const float *in, global float *out) {
        int i = 4 * get_global_id(0);
        float a = in[i], b = in[i + 1], c = in[i + 3], d = in[i + 2];
        out[i + 1] = a + b; out[i] = c * d;
    }";
    let visa = xegen_on("k.cl", source, "compile k.cl -p bmg").succeeded();
    let messages: Vec<_> = visa.lines().filter(|line| line.contains("lsc_")).collect();
    assert!(matches!(messages[..], [load, store] if load.contains("d32x4") && store.contains("d32x2")), "{visa}");
}

#[test]
fn merging_respects_what_may_overlap() {
    Program::opencl(
        "kernel void k(global int *zero, global int4 *out) {
            int i = get_global_id(0);
            global int *p = (global int *)(out + i), *q = p + zero[i];
            p[0] = 1; p[1] = 2; p[2] = 3; p[3] = 4;
            int a = q[0];
            p[1] = 10 + i;
            int b = q[1];
            q[2] = a + b; p[2] = 100 + p[2]; q[3] = 7; p[0] = p[3];
        }",
    )
    .launch("k", 33, 33)
    .input([0; 33])
    .expect((0..33).flat_map(|i| [7, 10 + i, 111 + i, 7]))
    .passes_on(TARGETS);
}

#[test]
fn packed_fields_are_reached_at_any_alignment() {
    let bytes: Vec<u8> = random(2).take(15 * 20).map(|bits| bits as u8).collect();
    let swap = |record: &[u8]| [&record[..1], &record[7..], &record[5..7], &record[1..5]].concat();
    Program::opencl(
        "typedef struct __attribute__((packed)) { uchar tag; uint word; ushort part; ulong wide; } In;
        typedef struct __attribute__((packed)) { uchar tag; ulong wide; ushort part; uint word; } Out;
        kernel void k(global In *in, global Out *out) {
            int i = get_global_id(0);
            out[i].wide = in[i].wide; out[i].word = in[i].word; out[i].tag = in[i].tag; out[i].part = in[i].part;
        }",
    )
    .launch("k", 20, 20)
    .input(bytes.clone())
    .expect(bytes.chunks(15).flat_map(swap))
    .passes_on(TARGETS);
}

#[test]
fn a_pointer_may_move_backward_and_between_buffers() {
    Program::opencl(
        "kernel void k(global int *a, global int *b, global int *out) {
            int i = get_global_id(0), sum = 0;
            for (global int *p = a + 31; p >= a + i; p -= 3) sum += *p;
            out[i] = sum + (i & 1 ? a : b)[31 - i] + (a + 40)[-9 - i];
        }",
    )
    .launch("k", 32, 32)
    .input(0..32)
    .input(1000..1032)
    .expect((0..32).map(|i| (i..32).rev().step_by(3).sum::<i32>() + 2 * (31 - i) + if i & 1 == 0 { 1000 } else { 0 }))
    .passes_on(TARGETS);
}

#[test]
fn small_private_arrays_stay_in_registers() {
    let source = "kernel void k(global uint *in, global ulong *out) {
        uint i = get_global_id(0);
        uchar counts[6] = {0};
        ulong history[5];
        for (uint k = 0; k < in[0] % 2 + 5; k++) {
            counts[in[i + k] % 6]++;
            history[k % 5] = (ulong)in[i + k] << 20;
        }
        out[i] = history[i % 5] + counts[i % 6] + 8 * counts[in[1] % 6];
    }";
    assert!(!xegen_on("k.cl", source, "compile k.cl -p bmg").succeeded().contains("%sr0"), "it uses private memory");
    let input: Vec<u32> = random(8).take(50).map(|bits| bits as u32 & !1).collect();
    let expected = (0..40).map(|i| {
        let count = |bin| input[i..i + 5].iter().filter(|&&x| x % 6 == bin).count() as u64;
        (u64::from(input[i + i % 5]) << 20) + count(i as u32 % 6) + 8 * count(input[1] % 6)
    });
    Program::opencl(source).launch("k", 40, 40).input(input.clone()).expect(expected).passes_on(TARGETS);
}

#[test]
fn atomics_without_a_message_retry_until_they_land() {
    Program::llvm(
        "target triple = \"spir64\"
        @sum = internal addrspace(3) global float undef
        declare spir_func void @_Z7barrierj(i32) convergent
        declare spir_func i64 @_Z13get_global_idj(i32)
        define spir_kernel void @k(ptr addrspace(1) %out) {
          %i = call spir_func i64 @_Z13get_global_idj(i32 0)
          %first = icmp eq i64 %i, 0
          br i1 %first, label %clear, label %add
        clear:
          store float 0.5, ptr addrspace(3) @sum
          br label %add
        add:
          call spir_func void @_Z7barrierj(i32 1)
          %x = uitofp i64 %i to float
          atomicrmw fadd ptr addrspace(3) @sum, float %x monotonic
          call spir_func void @_Z7barrierj(i32 1)
          %total = load float, ptr addrspace(3) @sum
          %own = getelementptr float, ptr addrspace(1) %out, i64 %i
          store float %total, ptr addrspace(1) %own
          ret void
        }",
    )
    .launch("k", 40, 40)
    .expect([780.5f32; 40])
    .passes_on(TARGETS);
}

#[test]
fn the_lane_that_holds_a_lock_gets_to_release_it() {
    Program::opencl(
        "kernel void k(volatile global int *state, global int *out) {
            for (bool done = false; !done;)
                if (atomic_cmpxchg(state, 0, 1) == 0) {
                    state[1] += get_global_id(0) % 2 ? 3 : 1;
                    mem_fence(CLK_GLOBAL_MEM_FENCE);
                    atomic_xchg(state, 0);
                    done = true;
                }
            barrier(CLK_GLOBAL_MEM_FENCE);
            out[get_global_id(0)] = state[1];
        }",
    )
    .launch("k", 40, 40)
    .input([0, 0])
    .expect([80; 40])
    .passes_on(TARGETS);
}

#[test]
fn wide_atomics_work_in_local_memory() {
    Program::opencl(
        "kernel void k(global long *out) {
            local long totals[2];
            long i = get_global_id(0);
            if (i < 2) totals[i] = i;
            barrier(CLK_LOCAL_MEM_FENCE);
            atom_add(&totals[0], i << 30);
            atom_max(&totals[1], (i % 7) << 33);
            barrier(CLK_LOCAL_MEM_FENCE);
            out[i] = atomic_load_explicit((local atomic_long *)totals, memory_order_relaxed, memory_scope_work_group) + totals[1];
        }",
    )
    .launch("k", 40, 40)
    .expect([(780i64 << 30) + (6 << 33); 40])
    .passes_on(TARGETS);
}

#[test]
fn a_crowded_kernel_updates_loaded_vectors_in_place() {
    // Some updates read an element after its place would have been written.
    for (update, expected) in [
        ("v + k", (|v, k| v.map(|it| it + k)) as fn([i32; 4], i32) -> [i32; 4]),
        ("(int4)(v.x * k, v.y - v.x, v.z, 7)", |v, k| [v[0] * k, v[1] - v[0], v[2], 7]),
        ("(int4)(v.y + k, v.x + k, v.w, v.z)", |v, k| [v[1] + k, v[0] + k, v[3], v[2]]),
        ("(int4)(k ^ 3, v.x ^ k, v.y * v.z, v.w * k)", |v, k| [k ^ 3, v[0] ^ k, v[1] * v[2], v[3] * k]),
    ] {
        let source = format!(
            "kernel void k(global volatile int *in, global int4 *out) {{
                int i = get_global_id(0), held[22], sum = 0;
                for (int n = 0; n < 22; n++) held[n] = in[i + n];
                out[i] = (int4)(i, 2 * i, 5 - i, 9);
                barrier(CLK_GLOBAL_MEM_FENCE);
                int k = held[0];
                int4 v = out[i];
                out[i] = {update};
                for (int n = 0; n < 22; n++) sum += held[n] * in[n];
                in[64 + i] = sum;
            }}"
        );
        let expected = (0..32).flat_map(|i| expected([i, 2 * i, 5 - i, 9], i));
        Program::opencl(source).launch("k", 32, 32).input(0..96).expect(expected).passes_on(&["dg2 --simd 32"]);
    }
}

/// Too large for registers. The structs have wide and narrow fields, and one array is reached through a moving pointer.
#[test]
fn interleaved_private_arrays_keep_each_lanes_values() {
    let source = "typedef struct { long wide; int narrow, pair[2]; } record;
        kernel void k(global long *out, int count) {
            int i = get_global_id(0), words[100] = {0};
            float4 vectors[40];
            record records[40];
            for (int *at = words + 50, left = count; left > 0; left--) *at++ = i * left;
            for (int at = 0; at < count; at++) {
                vectors[at] = (float4)(at, i, at * i, 1);
                records[at] = (record){(long)i << 33 | at, at - i, {at, i}};
            }
            record copy = records[i % count];
            float4 chosen = vectors[i * 7 % count];
            out[i] = words[i * 2] + copy.wide + copy.narrow * records[count - 1].pair[i & 1] + (int)(chosen.x + chosen.z * chosen.w);
        }";
    let expected = (0..45i64).map(|i| {
        let (word, record, vector) =
            (if (50..90).contains(&(2 * i)) { i * (90 - 2 * i) } else { 0 }, i % 40, i * 7 % 40);
        word + (i << 33 | record) + (record - i) * [39, i][i as usize % 2] + vector + vector * i
    });
    let targets: Vec<_> = TARGETS.iter().map(|it| format!("{it} --no-checks")).collect();
    let mut program = Program::opencl(source);
    program
        .launch("k", 45, 45)
        .expect(expected)
        .value(40)
        .passes_on(&targets.iter().map(String::as_str).collect::<Vec<_>>());
}
