//! A thread's registers, its stack, and what it keeps for its functions.

use itertools::Itertools;

use crate::case::{Case, random_words};
use crate::launch::Launch;

const PLATFORMS: &[&str] = &["tgllp", "bmg"];

/// One work-item runs `body`, which fills `out`.
fn alone(prelude: &str, body: &str, expected: &[u32]) -> Case {
    Case::new(prelude, body, 1, vec![6], expected.to_vec())
}

/// The bits are those of IGC's `emitPreemptionDisable`, `EmitGenIntrinsicMessage` and `emitSetSR0`.
#[test]
fn control_and_state_registers_keep_what_is_set() {
    let prelude = "G int __genisa_movcr(int), __genisa_getSR0(int); G void __genisa_setSR0(int, int), __genisa_PreemptionEnable(bool);
        G void __genisa_PreemptionDisable(void), __genisa_enable_ieee_exception_trap(void), __genisa_disable_ieee_exception_trap(void);";
    let body = "int first = __genisa_movcr(0);
        __genisa_PreemptionEnable(in[0] == 5); out[0] = __genisa_movcr(0) ^ first;
        __genisa_PreemptionEnable(in[0] == 6); out[1] = __genisa_movcr(0) ^ first;
        __genisa_enable_ieee_exception_trap(); out[2] = __genisa_movcr(0) ^ first;
        __genisa_PreemptionDisable(); out[3] = __genisa_movcr(0) ^ first;
        __genisa_disable_ieee_exception_trap(); out[4] = __genisa_movcr(0) ^ first;
        __genisa_setSR0(1, in[0]); out[5] = __genisa_getSR0(1);";
    alone(prelude, body, &[0, 0x4000, 0x4200, 0x200, 0, 6]).check(PLATFORMS);
}

#[test]
fn a_pair_of_sub_slices_is_numbered_by_bits_of_the_state_register() {
    let prelude = "G int __genisa_dual_subslice_id(void), __genisa_getSR0_0(void);";
    for (platform, mask) in [("tgllp", 7), ("dg2", 3)] {
        let body = format!("out[i] = __genisa_dual_subslice_id() ^ (__genisa_getSR0_0() >> 9 & {mask});");
        Case::new(prelude, &body, 256, vec![0], vec![0; 256]).check(&[platform]);
    }
}

/// The simulator's time stamp counts the instructions of a work-group, as of each thread's turn.
#[test]
fn time_passes_between_two_readings() {
    let body = "ulong before = __genisa_cycleCounter();
        barrier(CLK_GLOBAL_MEM_FENCE);
        ulong passed = __genisa_cycleCounter() - before;
        if (i == 0) out[0] = passed > 0 && passed < 1000;";
    Case::new("G ulong __genisa_cycleCounter(void);", body, 64, vec![0], vec![1]).check(PLATFORMS);
}

#[test]
fn marks_leave_values_as_they_are() {
    let prelude = "G void __genisa_dummyInstID(int), __genisa_assume_uniform(private int *);
        G int4 __genisa_vectorUniform(void); G int __genisa_GetBufferPtr(int, int);";
    let body = "int x = in[i], same[2] = {in[0], in[1]};
        __genisa_assume_uniform(same);
        __genisa_dummyInstID(x);
        int4 vector = __genisa_vectorUniform();
        vector.y = same[in[2] & 1];
        out[i] = __genisa_GetBufferPtr(x, 1) + vector.x + vector.y;";
    let input = random_words(1, 20);
    let expected = input.iter().map(|x| x.wrapping_add(input[input[2] as usize & 1])).collect();
    Case::new(prelude, body, 20, input, expected).check(PLATFORMS);
}

/// `emitThreadPause` and `emitSetDebugReg`. Inline assembly reads the registers back.
#[test]
fn a_pause_and_a_debuggers_word_reach_their_registers() {
    let prelude = r#"G void __genisa_eu_thread_pause(int); G uint __genisa_SetDebugReg(uint);
        #define READ(to, name) __asm__ volatile("mov (M1_NM, 1) %0(0,0)<1> %%" name "<0;1,0>" : "=rw.u"(to))"#;
    let steps = [3, 4, 5, 30, 31, 32].map(|units| {
        format!(r#"__genisa_eu_thread_pause({units} + in[0] - 6); READ(word, "tsc(0,4)"); *out++ = word;"#)
    });
    let body =
        format!(r#"uint word; {} __genisa_SetDebugReg(in[0]); READ(word, "dbg0(0,0)"); *out = word;"#, steps.concat());
    alone(prelude, &body, &[128, 128, 160, 960, 992, 992, 6]).check(PLATFORMS);
}

#[test]
fn a_ballot_has_the_lanes_that_are_on_and_agree() {
    let body =
        "if (i % 5 != 0) out[2 * i] = __genisa_WaveBallot(true, 0), out[2 * i + 1] = __genisa_WaveBallot(in[i] & 1, 0);
        else out[2 * i] = out[2 * i + 1] = 0;";
    let input = random_words(2, 32);
    for (lanes, platform) in [(8, "tgllp"), (16, "bmg"), (32, "tgllp"), (32, "bmg")] {
        let ballot = |i: usize, agrees: &dyn Fn(usize) -> bool| {
            let own = (i / lanes * lanes..)
                .take(lanes)
                .zip(0..)
                .filter(|&(item, _)| !i.is_multiple_of(5) && item % 5 != 0 && agrees(item));
            own.fold(0, |bits, (_, lane)| bits | 1 << lane)
        };
        let expected = (0..32).flat_map(|i| [ballot(i, &|_| true), ballot(i, &|item| input[item] & 1 == 1)]).collect();
        Case::new("G uint __genisa_WaveBallot(bool, int);", body, 32, input.clone(), expected)
            .in_sub_groups_of(lanes as u32)
            .check(&[platform]);
    }
}

#[test]
fn the_stack_grows_from_where_the_kernel_puts_it() {
    let prelude = "G void __genisa_SetStackCallsBaseAddress(long), __genisa_SetImplicitBufferPtr(long); G long __genisa_getStackPointer(void);
        G long __genisa_StackAlloca(int), __genisa_VLAStackAlloca(int, int); G int __genisa_getStackSizePerThread(void), __genisa_hw_thread_id(void);";
    let body = "__genisa_SetImplicitBufferPtr(8), __genisa_SetStackCallsBaseAddress(1l << 40);
        long start = (1l << 40) + (long)__genisa_hw_thread_id() * __genisa_getStackSizePerThread(), top = __genisa_getStackPointer();
        out[4 * i] = __genisa_StackAlloca(8 * i) == start + 8 * i && top == start;
        __genisa_VLAStackAlloca(0, 32);
        out[4 * i + 1] = __genisa_VLAStackAlloca(12 * i, 12) - top;
        out[4 * i + 2] = __genisa_VLAStackAlloca(0, 64) - top;
        out[4 * i + 3] = __genisa_getStackPointer() - top;";
    let expected = (0..16).flat_map(|i| [1, 32 + 12 * i, 224, 288]).collect();
    Case::new(prelude, body, 16, vec![0], expected).in_sub_groups_of(16).check(PLATFORMS);
}

#[test]
fn a_function_sees_what_its_thread_keeps() {
    let prelude = "G void __genisa_SetGlobalBufferArg(long2), __genisa_SetImplicitBufferPtr(long), __genisa_SetLocalIdBufferPtr(long);
        G long2 __genisa_GetGlobalBufferArg(void); G long __genisa_GetImplicitBufferPtr(void), __genisa_GetLocalIdBufferPtr(void);
        G long __genisa_SaveInReservedArgSpace(int, long), __genisa_ReadFromReservedArgSpace(int);
        __attribute__((noinline)) void tell(global long *out) {
            vstore2(__genisa_GetGlobalBufferArg(), 0, out);
            out[2] = __genisa_GetImplicitBufferPtr(), out[3] = __genisa_GetLocalIdBufferPtr(), out[4] = __genisa_ReadFromReservedArgSpace(0);
        }";
    let body = "long x = (long)in[0] << 32;
        __genisa_SetGlobalBufferArg((long2)(x + 1, x + 2));
        __genisa_SetImplicitBufferPtr(x + 3), __genisa_SetLocalIdBufferPtr(x + 4), __genisa_SaveInReservedArgSpace(0, x + 5);
        tell((global long *)out);";
    alone(prelude, body, &(1..=5).flat_map(|low| [low, 6]).collect_vec()).check(PLATFORMS);
}

#[test]
fn an_unmasked_region_runs_in_the_lanes_that_are_off() {
    let prelude = "G void __genisa_UnmaskedRegionBegin(void), __genisa_UnmaskedRegionEnd(void); G ushort __genisa_simdLaneId(void);";
    let body = "if (i == 3) {
            __genisa_UnmaskedRegionBegin();
            int lane = __genisa_simdLaneId();
            out[lane] = lane * lane + 1;
            __genisa_UnmaskedRegionEnd();
            out[16 + i] = 7;
        }";
    let expected = (0..32).map(|at| if at < 16 { at * at + 1 } else { 7 * u32::from(at == 19) }).collect();
    Case::new(prelude, body, 16, vec![0], expected).in_sub_groups_of(16).check(&["dg2", "bmg"]);
}

#[test]
fn implicit_arguments_have_the_launchs_values() {
    let kernel = Launch::of(
        "G uint3 __genisa_getPayloadHeader(void), __genisa_getStageInGridOrigin(void), __genisa_getGlobalOffset(void);
        G long __genisa_getAssertBufferPtr(void), __genisa_getSyncBuffer(void), __genisa_getPrivateBase(void), __genisa_getRtGlobalBufferPtr(void);
        G int __genisa_hw_thread_id(void);
        kernel void k(global uint *out) {
            volatile int own[100];
            own[*out] = 1;
            vstore3(__genisa_getStageInGridOrigin() + __genisa_getPayloadHeader(), 0, out);
            out[3] = *(global uint *)__genisa_getAssertBufferPtr();
            out[4] = atomic_inc((global uint *)__genisa_getSyncBuffer()) + *(global uint *)__genisa_getSyncBuffer();
            out[5] = ((long)own - __genisa_getPrivateBase()) / (__genisa_hw_thread_id() + 1) < 1 << 16 && (long)own >= __genisa_getPrivateBase();
            vstore2(as_uint2(__genisa_getRtGlobalBufferPtr()), 3, out);
        }",
    )
    .with_array("origin.npy", "u4", "3", 20..23);
    let record =
        kernel.run("-p bmg --global 1 --arg out=zeros:uint:8 --arg stage_in_grid_origin=origin.npy --save out=out.npy");
    let globals = record["ray_globals"].as_u64().unwrap();
    // The assert buffer starts with its size.
    assert_eq!(kernel.words("out.npy"), [20, 21, 22, 64 << 10, 1, 1, globals as u32, (globals >> 32) as u32]);
}

#[test]
fn the_launchs_sizes_are_implicit_arguments() {
    let kernel = Launch::of(
        "G uint3 __genisa_getGlobalSize(void), __genisa_getLocalSize(void), __genisa_getNumWorkGroups(void);
        G uint __genisa_getWorkDim(void); G long __genisa_getPrintfBuffer(void);
        kernel void k(global uint *out) {
            vstore3(__genisa_getGlobalSize(), 0, out), vstore3(__genisa_getLocalSize(), 1, out), vstore3(__genisa_getNumWorkGroups(), 2, out);
            out[9] = __genisa_getWorkDim(), out[10] = *(global uint *)__genisa_getPrintfBuffer();
        }",
    );
    kernel.run_each_way(
        PLATFORMS,
        "--global 8,15,14 --local 4,3,2 --arg out=zeros:uint:11 --save out=out.npy",
        |way| {
            // The buffer of `printf` starts with the place of its first record.
            assert_eq!(kernel.words("out.npy"), [8, 15, 14, 4, 3, 2, 2, 5, 7, 3, 4], "{way}");
        },
    );
}

/// The simulator's loader knows a program's own symbols.
#[test]
fn a_patched_constant_is_its_symbols_value() {
    let kernel = Launch::of_file(
        "k.ll",
        "@limit = addrspace(1) global i32 77
        declare i64 @llvm.genx.GenISA.staticConstantPatchValue([6 x i8])
        define spir_kernel void @k(ptr addrspace(1) %out) {
          %address = call i64 @llvm.genx.GenISA.staticConstantPatchValue([6 x i8] c\"limit\\00\")
          %place = inttoptr i64 %address to ptr addrspace(1)
          %value = load i32, ptr addrspace(1) %place
          store i32 %value, ptr addrspace(1) %out
          ret void
        }",
    );
    kernel.run("-p bmg --global 1 --arg 0=zeros:uint:1 --save 0=out.npy");
    assert_eq!(kernel.words("out.npy"), [77]);
}

#[test]
fn an_exception_stops_the_launch() {
    let kernel = Launch::of(
        "G void __genisa_software_exception(void); kernel void k(int raises) { if (raises) __genisa_software_exception(); }",
    );
    kernel.run("-p bmg --global 1 --arg raises=0");
    assert!(kernel.xegen("run", "-p bmg --global 1 --arg raises=1").unwrap_err().contains("exception"));
}

#[test]
fn a_thread_that_exits_does_no_more() {
    let kernel = Launch::of(
        "G void __genisa_thread_exit(void);
        kernel void k(volatile global uint *out) { out[0] = 1; if (out[0]) __genisa_thread_exit(); out[1] = 1; }",
    );
    kernel.run_each_way(&["tgllp", "bmg", "cri"], "--global 1 --arg out=zeros:uint:2 --save out=out.npy", |way| {
        assert_eq!(kernel.words("out.npy"), [1, 0], "{way}");
    });
}
