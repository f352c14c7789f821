//! Messages that the source asks for by name, and accesses that only some lanes make.

use crate::case::{Case, random_words};

#[test]
fn lsc_messages_move_what_they_name() {
    let prelude = "G uint3 __genisa_LSCLoad(global const uint *, int, int, int, int);
        G uchar __genisa_LSCLoadWithSideEffects(global const uint *, int, int, int, int);
        G uint2 __genisa_LSCLoadCmask(global const uint *, int, int, int, int);
        G void __genisa_LSCStore(global uint *, int, uint4, int, int, int), __genisa_LSCStoreCmask(global uint *, int, uint2, int, int, int),
            __genisa_LSCPrefetch(global const uint *, int, int, int, int);";
    let body = "global const uint *x = in + 4 * i;
        __genisa_LSCPrefetch(x, 0, 3, 4, 4);
        uint4 first = (uint4)(__genisa_LSCLoad(x, 4, 3, 3, 4), __genisa_LSCLoadWithSideEffects(x + 1, -3, 5, 1, 1));
        __genisa_LSCStore(out + 6 * i, 0, first, 3, 4, 7);
        __genisa_LSCStoreCmask(out + 6 * i, 16, __genisa_LSCLoadCmask(x, 0, 3, 10, 0), 3, 3, 0);";
    let input = random_words(1, 4 * 40);
    let expected = input.chunks(4).flat_map(|x| [x[1], x[2], x[3], x[0] >> 8 & 0xff, x[1], x[3]]).collect();
    Case::new(prelude, body, 40, input, expected).check(&["dg2", "bmg"]);
}

#[test]
fn lsc_messages_reach_local_memory() {
    let prelude = "G uint2 __genisa_LSCLoad(local uint *, int, int, int, int), __genisa_LSCLoadCmask(local uint *, int, int, int, int);
        G void __genisa_LSCStore(local uint *, int, uint4, int, int, int), __genisa_LSCStoreCmask(local uint *, int, uint2, int, int, int);
        G uint2 __genisa_ptr_to_pair(local uint *);";
    let body = "local uint all[64];
        local uint *own = all + 4 * i;
        __genisa_LSCStore(own, 0, vload4(i, in), 3, 4, 0);
        __genisa_LSCStoreCmask(own, 4, __genisa_LSCLoad(own, 8, 3, 2, 0), 3, 3, 0);
        vstore4((uint4)(__genisa_LSCLoadCmask(own, 0, 3, 6, 0), __genisa_ptr_to_pair(own) - (uint2)((size_t)all, 0)), i, out);";
    let input = random_words(8, 4 * 16);
    let expected = input.chunks(4).zip(0..).flat_map(|(x, i)| [x[2], x[3], 16 * i, 0]).collect();
    Case::new(prelude, body, 16, input, expected).check(&["dg2", "bmg"]);
}

#[test]
fn a_block_message_gives_each_lane_its_own_elements() {
    let prelude = "G uint2 __genisa_LSCLoadBlock(global const uint *, int, int, int, int);
        G void __genisa_LSCStoreBlock(global uint *, int, uint2, int, int, int);";
    let body = "int first = 2 * (i - get_sub_group_local_id());
        uint2 pair = __genisa_LSCLoadBlock(in + first - 1, 4, 3, 2, 0);
        __genisa_LSCStoreBlock(out + first, 0, pair.yx + (uint)i, 3, 2, 0);";
    let input = random_words(1, 2 * 40);
    let expected = input.chunks(2).zip(0..).flat_map(|(x, i)| [x[1].wrapping_add(i), x[0].wrapping_add(i)]).collect();
    Case::new(prelude, body, 40, input, expected).check(&["dg2", "bmg", "cri"]);
}

#[test]
fn a_float_compare_and_swap_compares_numbers() {
    let prelude = "#define RAW(space, T) G T __genisa_fcmpxchgatomicrawA64(space T *, space T *, T, T);
        RAW(global, float) RAW(local, float) RAW(global, half)
        #ifdef cl_khr_fp64
        RAW(global, double)
        #endif
        G float __genisa_LSCAtomicFP32(global float *, int, float, float, int, int);";
    let pairs = [(0.0, -0.0), (-0.0, 0.0), (f32::NAN, f32::NAN), (1.5, 1.5), (1.5, -1.5), (0.0, 2.0)];
    let input: Vec<u32> = pairs.iter().flat_map(|&(old, expected)| [old, expected].map(f32::to_bits)).collect();
    let raw = "__genisa_fcmpxchgatomicrawA64(p, p, expected, 5)";
    for (space, ty, call, platforms) in [
        ("global", "float", raw, &["tgllp", "dg2", "bmg"][..]),
        ("local", "float", raw, &["tgllp", "bmg"]),
        ("global", "half", raw, &["tgllp", "bmg"]),
        ("global", "double", raw, &["pvc"]),
        ("global", "float", "__genisa_LSCAtomicFP32(p, 0, expected, 5, 18, 0)", &["bmg"]),
        ("global", "float", "__genisa_LSCAtomicFP32(p, 0, expected, 5, 18, 1)", &["dg2"]),
    ] {
        let place = if space == "local" { "(shared + i)" } else { "(out + 2 * i)" };
        let body = format!(
            "local float shared[8];
            {space} {ty} *p = ({space} {ty} *){place};
            {ty} expected = as_float(in[2 * i + 1]);
            *p = as_float(in[2 * i]);
            float old = {call}, now = *p;
            barrier(CLK_GLOBAL_MEM_FENCE);
            out[2 * i] = isnan(old) ? 1 : as_uint(old), out[2 * i + 1] = isnan(now) ? 1 : as_uint(now);"
        );
        let bits = |value: f32| if value.is_nan() { 1 } else { value.to_bits() };
        let expected = pairs.iter().flat_map(|&(old, expected)| [old, if old == expected { 5.0 } else { old }]);
        Case::new(prelude, &body, pairs.len(), input.clone(), expected.map(bits).collect()).check(platforms);
    }
}

/// The lanes that do not take part have addresses that the simulator would refuse.
#[test]
fn predicated_accesses_leave_other_lanes_alone() {
    let prelude = "G uint __genisa_PredicatedLoad(global const uint *, long, bool, uint); G void __genisa_PredicatedStore(global uint *, uint, long, bool);";
    let body = "bool odd = in[i] & 1;
        out[i] = __genisa_PredicatedLoad(in + (odd ? 0 : 1 << 20), 4l, odd, 9u);
        bool third = i % 3 == 0;
        __genisa_PredicatedStore(out + (third ? i : 1 << 20), 3u, 4l, third);";
    let input = random_words(3, 40);
    let expected = input
        .iter()
        .enumerate()
        .map(|(i, x)| {
            if i % 3 == 0 {
                3
            } else if x & 1 == 1 {
                input[0]
            } else {
                9
            }
        })
        .collect();
    Case::new(prelude, body, 40, input, expected).check(&["tgllp", "bmg"]);
}

#[test]
fn message_phases_are_set_and_read() {
    let prelude = "G uint __genisa_createMessagePhases(int), __genisa_setMessagePhaseX(uint, int, int, ushort),
            __genisa_setMessagePhase(uint, int, uint), __genisa_getMessagePhaseX(uint, int, int), __genisa_getMessagePhase(uint, int);";
    let body = "uint empty = __genisa_createMessagePhases(3);
        uint filled = __genisa_setMessagePhaseX(__genisa_setMessagePhase(empty, 1, in[i]), 1, 5, (ushort)0xabcd);
        out[i] = __genisa_getMessagePhase(filled, 1);
        out[8 + i] = __genisa_getMessagePhaseX(filled, 1, 7) + __genisa_getMessagePhaseX(empty, 1, 7);";
    let input = random_words(4, 8);
    let mut expected = [input.clone(), vec![input[7]; 8]].concat();
    expected[2] = expected[2] & 0xffff | 0xabcd << 16;
    Case::new(prelude, body, 8, input, expected).in_sub_groups_of(8).check(&["tgllp"]);
}

#[test]
fn a_lane_learns_whether_its_address_is_mapped() {
    // The datum, the count, and the dwords that they take.
    let forms = [(3, 2, 2), (3, 1, 1), (3, 4, 4), (3, 5, 8), (4, 3, 6)];
    let calls =
        forms.map(|(datum, count, _)| format!("*out++ = __genisa_LSCLoadStatus(in + in[i], 8, {datum}, {count}, 0);"));
    let body = format!("out += {} * i; {}", forms.len(), calls.concat());
    for (lanes, platform) in [(8, "dg2"), (16, "bmg"), (32, "bmg")] {
        let input: Vec<u32> = (0..41).map(|i| (i * 7 + 3) % 25 * 2).collect();
        let expected = input[..40].iter().flat_map(|at| forms.map(|it| u32::from(at + 2 + it.2 <= 41))).collect();
        let prelude = "G bool __genisa_LSCLoadStatus(global const uint *, int, int, int, int);";
        Case::new(prelude, &body, 40, input, expected).in_sub_groups_of(lanes).check(&[platform]);
    }
}

#[test]
fn an_atomic_operation_is_done_once_for_the_thread() {
    let body = "local int count;
        count = 5;
        if (i > 2) out[i] = __genisa_intatomicrawsinglelane(&count, (int)(size_t)&count, 10 + i, 0);
        if (i == 0) out[0] = *(volatile local int *)&count;";
    let expected = [18, 0, 0].into_iter().chain([5; 13]).collect();
    let prelude = "G int __genisa_intatomicrawsinglelane(local int *, int, int, int);";
    Case::new(prelude, body, 16, vec![0], expected).in_sub_groups_of(16).check(&["tgllp", "bmg"]);
}

#[test]
fn a_lane_of_each_cluster_is_broadcast() {
    let (input, prelude) = (random_words(5, 32), "G uint __genisa_WaveClusteredBroadcast(uint, int, int, int);");
    let expected = (0..32).map(|i| input[i / 8 * 8 + 5]).collect();
    Case::new(prelude, "out[i] = __genisa_WaveClusteredBroadcast(in[i], 8, 5, 0);", 32, input, expected)
        .check(&["tgllp", "bmg"]);
}

#[test]
fn a_type_that_does_not_fit_the_message_is_refused() {
    let load = |(ty, form): (&str, &str)| {
        format!(
            "G {ty} __genisa_LSCLoad(global {ty} *, int, int, int, int); kernel void k(global {ty} *p) {{ p[1] = __genisa_LSCLoad(p, 0, {form}, 0); }}"
        )
    };
    let loads =
        [("uint", "4, 1"), ("ulong", "3, 1"), ("long", "3, 1"), ("uint2", "3, 1"), ("uint2", "3, 3"), ("uint", "3, 2")];
    let store = "G void __genisa_LSCStore(global uint *, int, uint, int, int, int);
        kernel void k(global uint *p) { __genisa_LSCStore(p, 0, 1, 4, 1, 0); }";
    for source in loads.map(load).into_iter().chain([store.into()]) {
        let said = crate::launch::Launch::of(&source).xegen("compile", "-p bmg").unwrap_err();
        assert!(said.contains("its type does not fit its datum and its count"), "{source}: {said}");
    }
}

#[test]
fn a_load_may_invalidate_both_caches() {
    let prelude = "G uint __genisa_LSCLoad(global const uint *, int, int, int, int);";
    Case::new(prelude, "out[i] = __genisa_LSCLoad(in + i, 0, 3, 1, 10);", 3, vec![4, 5, 6], vec![4, 5, 6])
        .check(&["bmg", "cri"]);
}
