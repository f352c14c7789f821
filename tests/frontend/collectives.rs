//! Sub-groups, work-groups and named barriers.

use crate::support::{Program, random, xegen_on};

fn numbers(count: usize) -> Vec<i32> {
    random(3).take(count).map(|bits| (bits % 2001) as i32 - 1000).collect()
}

#[test]
fn sub_groups_reduce_scan_and_shuffle() {
    // The last sub-group is partial.
    let values = numbers(40);
    let expected = values.chunks(16).enumerate().flat_map(|(group, own)| {
        (0..own.len()).flat_map(move |lane| {
            let positive = own.iter().enumerate().map(|(bit, &x)| i32::from(x > 0) << bit).sum();
            let cluster = own[lane / 4 * 4..][..4].iter().sum();
            let most = own[..=lane].iter().map(|&x| x as u32).max().unwrap() as i32;
            [
                own.iter().sum(),
                own[..lane].iter().sum(),
                most,
                own[lane ^ 3],
                own[5],
                positive,
                cluster,
                (group * 100 + own.len()) as i32,
            ]
        })
    });
    Program::opencl(
        "__attribute__((intel_reqd_sub_group_size(16))) kernel void k(global int *in, global int8 *out) {
            int x = in[get_global_id(0)];
            out[get_global_id(0)] = (int8)(sub_group_reduce_add(x), sub_group_scan_exclusive_add(x), sub_group_scan_inclusive_max((uint)x),
                intel_sub_group_shuffle_xor(x, 3), sub_group_broadcast(x, 5), sub_group_ballot(x > 0).x,
                sub_group_clustered_reduce_add(x, 4), get_sub_group_id() * 100 + get_sub_group_size());
        }",
    )
    .launch("k", 40, 40)
    .input(values.clone())
    .expect(expected)
    .passes();
}

#[test]
fn relative_shuffles_reach_the_next_vector() {
    Program::opencl(
        "__attribute__((intel_reqd_sub_group_size(16))) kernel void k(global uint *in, global int2 *out) {
            uint2 x = intel_sub_group_block_read2(in);
            out[get_global_id(0)] = (int2)(intel_sub_group_shuffle_down(x.x, x.y, 5), intel_sub_group_shuffle_up(x.x, x.y, 3));
        }",
    )
    .launch("k", 16, 16)
    .input(0..32)
    .expect((0..16).flat_map(|lane| [lane + 5, lane + 13]))
    .passes();
}

#[test]
fn work_groups_reduce_scan_and_broadcast() {
    let values = numbers(140);
    let expected = values.chunks(70).flat_map(|own| {
        let extra = own[41] + 10000 * i32::from(own.iter().any(|&x| x > 990));
        (0..70).flat_map(move |item| {
            [own.iter().sum(), own[..item].iter().sum(), *own[..=item].iter().min().unwrap(), extra]
        })
    });
    Program::opencl(
        "kernel void k(global int *in, global int4 *out) {
            int x = in[get_global_id(0)];
            out[get_global_id(0)] = (int4)(work_group_reduce_add((float)x), work_group_scan_exclusive_add((long)x),
                work_group_scan_inclusive_min(x), work_group_broadcast(x, 41) + 10000 * (work_group_any(x > 990) != 0));
        }",
    )
    .launch("k", 140, 70)
    .input(values.clone())
    .expect(expected)
    .passes();
}

#[test]
fn work_groups_multiply_and_combine_bits_of_every_width() {
    type Combine = fn(i64, i64) -> i64;
    let operations: [(&str, i64, Combine); 6] = [
        ("add", 0, i64::wrapping_add),
        ("mul", 1, i64::wrapping_mul),
        ("and", -1, |a, b| a & b),
        ("or", 0, |a, b| a | b),
        ("xor", 0, |a, b| a ^ b),
        ("logical_xor", 0, |a, b| a ^ i64::from(b != 0)),
    ];
    let values: Vec<i64> = random(5).take(40).map(|bits| (bits | 0x0f0f_0f0f_0f0f_0f0f) as i64).collect();
    let (mut declarations, mut body, mut expected) = (String::new(), String::new(), Vec::new());
    for (ty, unused) in [("char", 56), ("short", 48), ("int", 32), ("long", 0)] {
        for (name, identity, combine) in operations.into_iter().filter(|(name, ..)| ty == "int" || name.len() < 4) {
            for (form, end) in [("reduce", None), ("scan_inclusive", Some(1)), ("scan_exclusive", Some(0))] {
                declarations +=
                    &format!("__attribute__((overloadable, convergent)) {ty} work_group_{form}_{name}({ty});\n");
                body += &format!("*out = work_group_{form}_{name}(({ty})x); out += 40;\n");
                let total =
                    |item: usize| values[..end.map_or(40, |end| item + end)].iter().copied().fold(identity, combine);
                expected.extend((0..40).map(|item| total(item) << unused >> unused));
            }
        }
    }
    Program::opencl(format!(
        "{declarations}kernel void k(global long *in, global long *out) {{
            long x = in[get_local_id(0)]; out += get_local_id(0); {body} }}"
    ))
    .launch("k", 40, 40)
    .input(values)
    .expect(expected)
    .passes_on(&["bmg", "tgllp"]);
}

/// Sub-groups 1 and 3 produce, and 0 and 2 consume, each pair with a barrier of its own.
fn producers_and_consumers(synchronize: &str) -> Program {
    let mut program = Program::opencl(format!(
        "__attribute__((intel_reqd_sub_group_size(16))) kernel void k(global int *out) {{
            local int box[2][16];
            local NamedBarrier_t *first = named_barrier_init(2), *second = named_barrier_init(2);
            int pair = get_sub_group_id() / 2, lane = get_sub_group_local_id(), produces = get_sub_group_id() % 2, sum = 0;
            for (int round = 1; round <= 3; round++) {{
                if (produces) box[pair][lane] = round * (100 * pair + lane);
                {synchronize}
                if (!produces) sum += box[pair][lane];
                {synchronize}
            }}
            if (!produces) out[16 * pair + lane] = sum;
        }}"
    ));
    program.launch("k", 64, 64).expect((0..32).map(|item| 6 * (item / 16 * 100 + item % 16)));
    program
}

#[test]
fn named_barriers_order_producers_and_consumers() {
    let synchronize = "if (pair) work_group_named_barrier(second, CLK_LOCAL_MEM_FENCE);
                       else work_group_named_barrier(first, CLK_LOCAL_MEM_FENCE, memory_scope_work_group);";
    producers_and_consumers(synchronize).passes_on(&["bmg", "pvc", "dg2", "tgllp"]);
    for platform in ["bmg", "dg2"] {
        assert!(producers_and_consumers("").run(platform).out.contains("1 failed"));
    }
}

#[test]
fn named_barriers_are_counted() {
    let compile = |count: usize, platform: &str| {
        let body = "work_group_named_barrier(named_barrier_init(1), CLK_LOCAL_MEM_FENCE);\n".repeat(count);
        xegen_on(
            "k.cl",
            format!("kernel void k() {{\n{body}}}"),
            &format!("compile k.cl -p {platform} -o out --report /dev/stdout"),
        )
    };
    for (count, rounded) in [(1, 2), (4, 8), (16, 24), (31, 32)] {
        assert!(compile(count, "pvc").succeeded().contains(&format!("\"barrier_count\": {rounded},")));
    }
    compile(32, "pvc").failed_with(1, &["too many named barriers", "at most 31", "k.cl:33"]);
    compile(8, "dg2").succeeded();
    compile(9, "dg2").failed_with(1, &["too many named barriers", "at most 8"]);
}
