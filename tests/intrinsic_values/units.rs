//! Messages to fixed-function units, field by field. The expected fields are those of the IGC function named above each
//! test, or of Intel's compiler. The simulator answers such a message with dwords that count up from zero.

use itertools::Itertools;
use xegen::internals::tables::{LscCache, LscDatum};

use crate::launch::{Launch, dwords, envelope, messages, sent, sent_envelope};

#[test]
fn a_ray_query_is_sent_as_intels_compiler_sends_it() {
    let kernel = Launch::of_file(
        "k.cl",
        "typedef private struct rtfence_opaque_t *rtfence_t; typedef global struct rtglobals_opaque_t *rtglobals_t;
        rtfence_t __builtin_IB_intel_dispatch_trace_ray_query(rtglobals_t, uint, uint); void __builtin_IB_intel_rt_sync(rtfence_t);
        __attribute__((intel_reqd_sub_group_size(16))) kernel void k(global uint *globals) {
            uint i = get_global_id(0);
            __builtin_IB_intel_rt_sync(__builtin_IB_intel_dispatch_trace_ray_query((rtglobals_t)globals, i, i / 3));
        }",
    );
    for platform in ["dg2", "pvc", "bmg"] {
        let [theirs, ours] = ["igc", "igc-ir"].map(|compiler| {
            let record = kernel.run(&format!("-p {platform} --compiler {compiler} --global 16 --arg 0=zeros:uint:16"));
            let [query] = messages(&record) else { panic!("{record}") };
            let upper = if platform == "pvc" { 16 } else { 8 };
            let lanes = [dwords(query, "second", 0..8), dwords(query, "second", upper..upper + 8)];
            (envelope(query), dwords(query, "first", 0..2), dwords(query, "first", 4..5), lanes, query["lanes"].clone())
        });
        assert_eq!(ours, theirs, "{platform}");
    }
}

/// `translateVISASamplerVAGenericInst`, with the modes that `SendVideoAnalytic` gives it.
#[test]
fn video_analytics() {
    // The function, the block's shape and the options; the answer's registers; the size word.
    let forms = [
        ("Convolve", [1, 0, 1], 4, 0),
        ("MinMax", [2, 2, 0], 1, 0),
        ("MinMaxFilter", [3, 0, 0], 8, 0),
        ("Erode", [4, 0, 3], 1, 0),
        ("Dilate", [5, 0, 3], 1, 0),
        ("BoolCentroid", [6, 2, 3], 2, 0x53),
        ("BoolSum", [6, 2, 3], 2, 0x53),
        ("Centroid", [7, 2, 3], 4, 3),
        ("ConvolveGRF_16x1", [1, 2, 1], 1, 0),
        ("ConvolveGRF_16x4", [1, 0, 1], 4, 0),
    ];
    let (mut declarations, mut calls, mut expected) = (String::new(), String::new(), vec![0; 16]);
    for (index, (name, _, registers, size)) in forms.into_iter().take(8).enumerate() {
        let (parameter, argument) = if size > 0 { ("int2,", "(int2)(3, 5),") } else { ("", "") };
        declarations += &format!("G void __genisa_va{name}(local uint *, float2, {parameter} int, int);\n");
        calls += &format!(
            "__genisa_va{name}(answers + 64 * {index}, at, {argument} 6, 0); out[{index}] = answers[{}];\n",
            64 * index + 8 * registers as usize - 1
        );
        expected[index] = 8 * registers - 1;
    }
    // Each row of 16 words is 8 counted dwords.
    expected.extend(
        [0, 0, 8, 16, 24].into_iter().flat_map(|row| (0..16).map(move |lane| (row + lane / 2) * (1 - lane % 2))),
    );
    let kernel = Launch::of(&format!(
        "{declarations}G ushort __genisa_vaConvolveGRF_16x1(float2, int, int); G ushort4 __genisa_vaConvolveGRF_16x4(float2, int, int);
        G uint __genisa_hw_thread_id(void);
        kernel void k(global uint *out, global uint *thread) {{
            *thread = __genisa_hw_thread_id();
            local uint answers[512]; float2 at = (float2)(0.25f, 0.5f); int i = get_global_id(0);
            {calls}out[16 + i] = __genisa_vaConvolveGRF_16x1(at, 6, 0); ushort4 rows = __genisa_vaConvolveGRF_16x4(at, 6, 0);
            out[32 + i] = rows.x, out[48 + i] = rows.y, out[64 + i] = rows.z, out[80 + i] = rows.w;
        }}"
    ));
    let record = kernel.run("-p skl --simd 16 --global 16 --arg out=zeros:uint:96 --save out=out.npy --arg thread=zeros:uint:1 --save thread=thread.npy");
    let (words, thread) = (kernel.words("out.npy"), kernel.words("thread.npy")[0]);
    assert_eq!((words, messages(&record).len()), (expected, forms.len()));
    for (message, (name, [function, shape, options], registers, size)) in messages(&record).iter().zip(forms) {
        let descriptor = 2 << 25 | registers << 20 | 1 << 19 | 3 << 17 | 11 << 12 | 6;
        let mode = function << 28 | shape << 25 | options << 23 | thread;
        assert_eq!((envelope(message), dwords(message, "first", 2..3)[0]), ([2, descriptor, 0], 0xd000), "{name}");
        assert_eq!(
            dwords(message, "first", 8..16),
            [size, 0, 0.25f32.to_bits(), 0.5f32.to_bits(), 0, 0, 0, mode],
            "{name}"
        );
    }
}

/// `emitVMESendIME2`, `emitVMESendSIC2`, `emitVMESendFBR2` and `VMEDescriptor`.
#[test]
fn motion_estimation_on_vectors() {
    let kernel = Launch::of(
        "G uint8 __genisa_vmeSendIME2(uint8, int, int, int, int);
        G uint4 __genisa_vmeSendSIC2(uint4, int, int, int); G uint4 __genisa_vmeSendFBR2(uint4, int, int, int);
        kernel void k(global uint *out) {
            uint i = get_global_id(0); uint8 m = (uint8)(0, 16, 32, 48, 64, 80, 96, 112) + i + 100;
            out[i] = __genisa_vmeSendIME2(m, 6, 4, 4, 0).s2; out[16 + i] = __genisa_vmeSendIME2(m, 6, 4, 4, 1).s3;
            out[32 + i] = __genisa_vmeSendIME2(m, 6, 4, 5, 3).s4;
            out[48 + i] = __genisa_vmeSendSIC2(m.lo, 6, 4, 5).y; out[64 + i] = __genisa_vmeSendFBR2(m.lo, 6, 4, 5).x;
        }",
    );
    let record = kernel.run("-p skl --simd 16 --global 16 --arg out=zeros:uint:80 --save out=out.npy");
    // The unit, the kind, streaming out and in, and the registers sent and received.
    let forms =
        [[8, 2, 0, 0, 6, 7], [8, 2, 1, 0, 6, 9], [8, 2, 1, 1, 10, 11], [13, 1, 0, 0, 8, 7], [13, 3, 0, 0, 8, 7]];
    assert_eq!(messages(&record).len(), forms.len());
    for (message, [unit, kind, out, into, sent, received]) in messages(&record).iter().zip(forms) {
        assert_eq!(
            envelope(message),
            [unit, sent << 25 | received << 20 | 1 << 19 | into << 16 | out << 15 | kind << 13 | 6, 0]
        );
        assert_eq!(dwords(message, "first", 0..8 * sent as usize), (100..100 + 8 * sent).collect::<Vec<_>>());
    }
    assert_eq!(
        kernel.words("out.npy"),
        [2, 3, 4, 1, 0].into_iter().flat_map(|row| 16 * row..16 * row + 16).collect::<Vec<_>>()
    );
}

/// `emitVMESendIME`, `emitVMESendFBR` and `emitVMESendSIC`.
#[test]
fn motion_estimation_on_phases() {
    let kernel = Launch::of(
        "G int __genisa_createMessagePhases(int); G void __genisa_setMessagePhase_legacy(int, int, int);
        G int __genisa_setMessagePhase(int, int, int); G int __genisa_getMessagePhaseX(int, int, int); G int __genisa_getMessagePhase(int, int);
        G void __genisa_vmeSendIME(int, int, int, int, int, int, int, int); G void __genisa_vmeSendSIC(int, int, int, int, int, int);
        G void __genisa_vmeSendFBR(int, int, int, int, int, int, int, int);
        kernel void k(global uint *out) {
            int i = get_global_id(0), common = __genisa_createMessagePhases(4), answer = __genisa_createMessagePhases(7);
            int input = __genisa_setMessagePhase(__genisa_createMessagePhases(4), 1, 50 + i);
            __genisa_setMessagePhase_legacy(common, 2, 10 + i);
            __genisa_vmeSendIME(answer, common, input, 3, 4, 0x20001, 0x40003, 77);
            out[i] = __genisa_getMessagePhase(answer, 2) + 100 * __genisa_getMessagePhaseX(answer, 6, 1);
            __genisa_vmeSendFBR(answer, common, input, 3, 4, 1, 2, 5);
            __genisa_vmeSendSIC(answer, common, input, 3, 4, 5);
        }",
    );
    let record = kernel.run("-p skl --simd 8 --global 8 --arg out=zeros:uint:8 --save out=out.npy");
    let [search, refinement, check] = messages(&record) else { panic!("{record}") };
    let common: Vec<u32> = [0; 16].into_iter().chain(10..18).chain([77; 8]).collect();
    for (message, input) in [(search, "search"), (refinement, "refinement"), (check, "check")] {
        assert_eq!((dwords(message, "surface", 0..1)[0], &dwords(message, "common", 0..32)), (3, &common));
        assert_eq!(dwords(message, input, 8..16), (50..58).collect::<Vec<_>>());
    }
    assert_eq!(["ref0", "ref1", "cost_centre"].map(|name| dwords(search, name, 0..1)[0]), [0x20001, 0x40003, 77]);
    assert_eq!(["mode", "shape", "prediction"].map(|name| dwords(refinement, name, 0..1)[0]), [1, 2, 5]);
    assert_eq!(kernel.words("out.npy"), (4916..4924).collect::<Vec<_>>());
}

/// `CShader::URBFence`, `translateLscFence` and `emitFastClearSend`.
#[test]
fn the_urb_fence_and_the_fast_clear() {
    let fence =
        Launch::of("G void __genisa_urbfence(void); kernel void k(global int *unused) { __genisa_urbfence(); }");
    for (platform, operation) in [("dg2", 9), ("bmg", 1 << 12 | 1 << 9 | 0x1f)] {
        let [before, message, after] = &fence.trace(platform)[..] else { panic!() };
        assert_eq!(
            ([before.opcode, after.opcode], sent_envelope(message)),
            (["fence_sw"; 2], [6, 1 << 25 | 1 << 20 | operation, 0])
        );
        assert_eq!((sent(message, "extended_descriptor", 0..1)[0], sent(message, "first", 0..8).len()), (6, 8));
    }
    let clear = Launch::of(
        "G void __genisa_HDCCCSFastClear(uint4); kernel void k(ulong at) { __genisa_HDCCCSFastClear(*(global uint4 *)at); }",
    );
    let record = clear.run("-p dg2 --global 1 --arg at=0x700001000");
    let [message] = messages(&record) else { panic!("{record}") };
    assert_eq!((envelope(message), dwords(message, "first", 0..2)), ([9, 0x20d_c0ff, 0], vec![0x1000, 7]));
}

/// `emitSurfaceInfo`.
#[test]
fn a_surfaces_kind_and_format_are_asked_of_the_constant_cache() {
    let kernel = Launch::of(
        "G int2 __genisa_readsurfacetypeandformat(surface);
        kernel void k(global int2 *out, int handle) { *out = __genisa_readsurfacetypeandformat((surface)handle); }",
    );
    let record = kernel.run("-p dg2 --global 1 --arg out=zeros:int2:1 --arg handle=0x5000 --save out=out.npy");
    let [query] = messages(&record) else { panic!("{record}") };
    assert_eq!((envelope(query)[0], envelope(query)[1] & !(1 << 19)), (9, 1 << 25 | 2 << 20 | 6 << 14 | 252));
    assert_eq!((dwords(query, "extended_descriptor", 0..1), dwords(query, "first", 0..8)), (vec![0x5009], vec![0; 8]));
    assert_eq!(kernel.words("out.npy"), [12, 13]);
}

/// `EmitGenIntrinsicMessage` keeps the sample that `evaluateSampler` names.
#[test]
fn a_sample_that_is_evaluated_is_sent() {
    let source = |keeps: &str| {
        Launch::of(&format!(
            "G float4 __genisa_sampleLptr(float, float, float, float, float, surface, surface, surface, int, int, int);
            G void __genisa_evaluateSampler(float4);
            kernel void k(global int *p) {{ {keeps}(__genisa_sampleLptr(1.f, 2.f, 3.f, 0.f, 0.f, 0, (surface)64, (surface)0, 0, 0, 0)); }}"
        ))
    };
    let opcodes = |keeps| source(keeps).trace("bmg").into_iter().map(|it| it.opcode).collect::<Vec<_>>();
    assert_eq!((opcodes("__genisa_evaluateSampler"), opcodes("")), (vec!["sample_l"], vec![]));
}

/// `emitUAVSerialize`: the next message waits for the threads that this one depends on.
#[test]
fn a_serialized_store_is_sent_conditionally() {
    for call in ["uavSerializeAll()", "uavSerializeOnResID(1)"] {
        let kernel = Launch::of(&format!(
            "G void __genisa_uavSerializeAll(void), __genisa_uavSerializeOnResID(int);
            kernel void k(volatile global int *p) {{ p[0] = 1; __genisa_{call}; p[1] = 2; }}"
        ));
        for finalizer in ["intel", "xegen"] {
            kernel.xegen("compile", &format!("-p bmg --simd 16 --finalizer {finalizer} --emit asm -o out")).unwrap();
            let assembly = kernel.text("out/k.asm");
            let stores: Vec<_> =
                assembly.lines().filter(|line| line.contains(".ugm") && line.contains("2008584")).collect();
            assert!(
                matches!(stores[..], [first, second] if !first.contains("sendc") && second.contains("sendc")),
                "{assembly}"
            );
        }
        assert_eq!(kernel.trace("bmg").len(), 2);
        assert!(kernel.xegen("compile", "-p bmg").unwrap().contains("wait 0x0:"));
    }
}

/// `emitGetShaderRecordPtr` leaves each half of the address to the loader.
#[test]
fn a_shaders_record_is_a_relocation_to_its_name() {
    use object::{Object, ObjectSection, ObjectSymbol, RelocationTarget};
    let kernel = Launch::of_file(
        "k.ll",
        "declare spir_func void @miss()
        declare i64 @llvm.genx.GenISA.GetShaderRecordPtr(ptr)
        define spir_kernel void @k(ptr addrspace(1) %out) {
          %record = call i64 @llvm.genx.GenISA.GetShaderRecordPtr(ptr @miss)
          store i64 %record, ptr addrspace(1) %out
          ret void
        }",
    );
    for finalizer in ["intel", "xegen"] {
        kernel.xegen("compile", &format!("-p bmg --finalizer {finalizer} --emit zebin -o k.bin")).unwrap();
        let bytes = std::fs::read(kernel.path("k.bin")).unwrap();
        let binary = object::File::parse(&*bytes).unwrap();
        let (code, symbol) = (binary.section_by_name(".text.k").unwrap(), binary.symbol_by_name("miss").unwrap());
        let places = code.relocations().filter(|(_, it)| it.target() == RelocationTarget::Symbol(symbol.index()));
        let kinds: Vec<_> = places.map(|(_, it)| it.flags()).collect();
        // The low half and the high one.
        assert_eq!(kinds, [2, 3].map(|r_type| object::RelocationFlags::Elf { r_type }), "{finalizer}");
    }
    crate::evidence::note_calls("source", &kernel.path("k.ll"), &["bmg"]);
}

/// `PixelInterpolator`, as IGC's `emitEvalAttribute` called it while that was public.
#[test]
fn the_pixel_interpolator() {
    let kernel = Launch::of(
        "G float2 __genisa_PullCentroidBarys(bool), __genisa_PullSampleIndexBarys(int, bool), __genisa_PullSnappedBarys(int, int, bool);
        kernel void k(global float2 *out) {
            int i = get_global_id(0);
            out[i] = __genisa_PullCentroidBarys(true), out[32 + i] = __genisa_PullCentroidBarys(false);
            out[64 + i] = __genisa_PullSnappedBarys(i, 40 + i, true), out[96 + i] = __genisa_PullSnappedBarys(i, 40 + i, false);
            out[128 + i] = __genisa_PullSampleIndexBarys(2 + i % 2, true), out[160 + i] = __genisa_PullSampleIndexBarys(5, false);
        }",
    );
    for (platform, lanes, register) in [("dg2", 8, 8), ("dg2", 16, 8), ("dg2", 32, 8), ("bmg", 32, 16)] {
        let group: u32 = lanes.min(16);
        let record = kernel.run(&format!(
            "-p {platform} --simd {lanes} --global {lanes} --arg out=zeros:float2:192 --save out=out.npy"
        ));
        // The kind of point, whether it is linear, the sample, and the lanes.
        let asked = [
            (2, 0, 0, !0),
            (2, 1, 0, !0),
            (3, 0, 0, !0),
            (3, 1, 0, !0),
            (1, 0, 2, 0x5555),
            (1, 0, 3, 0xaaaa),
            (1, 1, 5, !0),
        ];
        let expected =
            asked.into_iter().cartesian_product(0..lanes / group).map(|((kind, linear, sample, on), half)| {
                let (length, answer) = (if kind == 3 { 2 * group / register } else { 1 }, 2 * group / register);
                let descriptor = length << 25
                    | answer << 20
                    | (group / 16) << 16
                    | linear << 14
                    | kind << 12
                    | half << 11
                    | sample << 4;
                ([11, descriptor, 0], on & ((1u64 << group) - 1))
            });
        let actual = messages(&record).iter().map(|message| (envelope(message), message["lanes"].as_u64().unwrap()));
        assert_eq!(actual.sorted().collect_vec(), expected.sorted().collect_vec(), "{platform} {lanes}");
        for message in messages(&record) {
            let descriptor = envelope(message)[1];
            let own = (0..group).map(|lane| lane + 16 * (descriptor >> 11 & 1));
            let payload =
                if descriptor >> 12 & 3 == 3 { own.clone().chain(own.map(|it| 40 + it)).collect() } else { vec![0] };
            assert_eq!(dwords(message, "first", 0..payload.len()), payload, "{platform} {lanes}");
        }
        // A register of the first coordinate, then one of the second.
        let size = group.min(register);
        let answers = (0..lanes)
            .map(|lane| lane % group / size * 2 * size + lane % size)
            .flat_map(|at| [at, at + size])
            .collect_vec();
        kernel
            .words("out.npy")
            .chunks(64)
            .for_each(|it| assert_eq!(it[..answers.len()], answers, "{platform} {lanes}"));
    }
}

/// `translateVISASampler3DInst` and `createSampleHeader`, for `VISA_3D_SAMPLE_KILLPIX`.
#[test]
fn the_keyed_sample() {
    let source = |count: u32, wide: u32| {
        format!(
            "define spir_kernel void @k(ptr addrspace(1) %out) {{
              %lane = call i16 @llvm.genx.GenISA.simdLaneId()
              %u = uitofp i16 %lane to float
              %all = call <{count} x i32> @llvm.genx.GenISA.sampleKillPix(float %u, float 2.0, float 3.0, i32 3, i32 19, i32 -1, i32 -3, i32 -7)
              %place = getelementptr [{wide} x i32], ptr addrspace(1) %out, i16 %lane
              store <{count} x i32> %all, ptr addrspace(1) %place, align 4
              ret void
            }}
            declare i16 @llvm.genx.GenISA.simdLaneId()
            declare <{count} x i32> @llvm.genx.GenISA.sampleKillPix(float, float, float, i32, i32, i32, i32, i32)"
        )
    };
    for (lanes, count) in [(8u32, 4), (16, 5), (32, 5)] {
        let kernel = Launch::of_file("k.ll", &source(count, count));
        let record = kernel.run(&format!(
            "-p tgllp --simd {lanes} --global {lanes} --arg 0=zeros:uint:{} --save 0=out.npy",
            lanes * count
        ));
        assert_eq!(messages(&record).len() as u32, lanes / 8);
        for (message, first) in messages(&record).iter().zip((0..).step_by(8)) {
            assert_eq!(envelope(message), [2, 4 << 25 | 5 << 20 | 1 << 19 | 1 << 17 | 12 << 12 | 3 << 8 | 3, 0]);
            assert_eq!([&message["first_lane"], &message["lanes"]], [first, 0xff]);
            assert_eq!(dwords(message, "first", 0..8)[2..4], [0xfd9, 256]);
            let point = (first..first + 8).chain([2; 8]).chain([3; 8]).map(|it| (it as f32).to_bits());
            assert_eq!(dwords(message, "first", 8..32), point.collect_vec());
        }
        // The mask is the answer's dword 32, which has only the bit of lane 5.
        let texel = |slot: u32| [slot, 8 + slot, 16 + slot, 24 + slot, if slot == 5 { !0 } else { 0 }];
        assert_eq!(
            kernel.words("out.npy"),
            (0..lanes).flat_map(|lane| texel(lane % 8).into_iter().take(count as usize)).collect_vec()
        );
    }
}

/// `emitLscSimdBlockPrefetch` asks for the bytes that `simdBlockRead` would read.
#[test]
fn a_blocks_prefetch_names_a_dword_of_each_lanes_share() {
    let kernel = Launch::of(
        "G void __genisa_LSCSimdBlockPrefetch(global char *, int, int, int);
        kernel void k(global char *p) {
            int i = get_global_id(0);
            if (i > 1) __genisa_LSCSimdBlockPrefetch(p + 129 + i, 3, 5, 4);
            p[i] = 1;
        }",
    );
    let [prefetch, store] = &kernel.trace("bmg")[..] else { panic!() };
    let address = |message, lane: usize| sent(message, "address", 2 * lane..2 * lane + 1)[0];
    let offsets = (2..16).map(|lane| address(prefetch, lane).wrapping_sub(address(store, 0))).collect_vec();
    assert_eq!((prefetch.opcode, offsets), ("lsc_load", (2..16).map(|lane| 128 + 32 * lane).collect()));
    let fields = ["offset", "datum", "count", "l1", "l3"].map(|name| prefetch.fields[name]);
    assert_eq!(fields, [0, LscDatum::D32 as i64, 1, LscCache::Ca as i64, LscCache::Ca as i64]);
}

/// `emitLSC2DBlockReadWriteWithAddrPayload`. An offset that the message cannot hold moves a copy of the descriptor.
#[test]
fn a_block_is_prefetched_through_its_descriptor() {
    let kernel = Launch::of(
        "G long __genisa_LSC2DBlockCreateAddrPayload(long, int, int, int, int, int, int, int, int);
        G void __genisa_LSC2DBlockPrefetchAddrPayload(long, int, int, int, int, int, int, bool, bool, int);
        kernel void k(global int *unused) {
            long block = __genisa_LSC2DBlockCreateAddrPayload(0x300000400, 127, 11, 255, 8, 3, 16, 4, 1);
            __genisa_LSC2DBlockPrefetchAddrPayload(block, 1000, 2000, 32, 16, 4, 1, false, false, 4);
            __genisa_LSC2DBlockPrefetchAddrPayload(block, 4, 6, 32, 16, 4, 1, false, false, 4);
        }",
    );
    let all = kernel.trace("bmg");
    assert_eq!(all.len(), 2);
    for (message, held) in all.iter().zip([[0, 0], [4, 6]]) {
        assert_eq!(sent(message, "descriptor", 0..1), [0x400]);
        assert_eq!(
            ["x_offset", "y_offset", "width", "height"].map(|name| message.fields[name]),
            [held[0], held[1], 16, 4]
        );
    }
}
