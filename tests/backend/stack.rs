//! Arrays of variable length, overflow, assertions, and the stack of IGC's IR.

use crate::support::{Program, xegen_on};
use crate::{TARGETS, finalizes};

#[test]
fn arrays_of_any_length_survive_recursion() {
    fn nested(depth: i32, item: i32) -> i32 {
        let length = 1 + (depth + item) % 9;
        if depth == 0 { item } else { nested(depth - 1, item) + (0..length).map(|k| k * depth + item).sum::<i32>() }
    }
    Program::opencl(
        "int nested(int depth, int item) {
            if (depth == 0) return item;
            int length = 1 + (depth + item) % 9;
            volatile int *own = (int *)__builtin_alloca(4 * length);
            for (int k = 0; k < length; k++) own[k] = k * depth + item;
            int sum = nested(depth - 1, item);
            for (int k = 0; k < length; k++) sum += own[k];
            return sum;
        }
        kernel void k(global int *out) {
            int i = get_global_id(0);
            volatile char *bytes = (char *)__builtin_alloca(i + 1);
            bytes[i] = i;
            out[i] = nested(i % 5, i) + 1000 * bytes[i];
        }",
    )
    .launch("k", 40, 40)
    .expect((0..40).map(|i| nested(i % 5, i) + 1000 * i))
    .passes_on(&[TARGETS, &["bmg --compiler igc-spirv"]].concat());
}

/// A hundred arrays of a kilobyte fit only if each is given back.
#[test]
fn restoring_the_stack_frees_an_array() {
    let mut program = Program::llvm(
        "target triple = \"spir64\"
        declare spir_func i64 @_Z13get_global_idj(i32)
        define spir_kernel void @k(ptr addrspace(1) %out) {
        entry:
          %i = call spir_func i64 @_Z13get_global_idj(i32 0)
          %length = add i64 %i, 100
          br label %again
        again:
          %trip = phi i64 [0, %entry], [%next, %again]
          %sum = phi i64 [0, %entry], [%total, %again]
          %top = call ptr @llvm.stacksave.p0()
          %array = alloca i64, i64 %length, align 64
          %element = getelementptr i64, ptr %array, i64 %trip
          store volatile i64 %i, ptr %element
          %read = load volatile i64, ptr %element
          %address = ptrtoint ptr %array to i64
          %frozen = freeze i64 %address
          store volatile i64 %frozen, ptr %array
          %again.address = load volatile i64, ptr %array
          %askew = and i64 %again.address, 63
          call void @llvm.stackrestore.p0(ptr %top)
          %part = add i64 %read, %askew
          %total = add i64 %sum, %part
          %next = add i64 %trip, 1
          %more = icmp ult i64 %next, %length
          br i1 %more, label %again, label %done
        done:
          %own = getelementptr i64, ptr addrspace(1) %out, i64 %i
          store i64 %total, ptr addrspace(1) %own
          ret void
        }",
    );
    program.launch("k", 20, 20).expect((0..20i64).map(|i| i * (i + 100)));
    program.passes_on(&["tgllp", "bmg", "dg2"]);
}

#[test]
fn an_overflow_stops_the_kernel() {
    let recursion = "int deep(int n) { volatile int own[8]; own[n & 7] = n; return n ? deep(n - 1) + own[n & 7] : 0; }";
    let array = "int deep(int n) { volatile int *own = (int *)__builtin_alloca(32 * n + 4); own[8 * n] = n; return own[8 * n] * (n + 1) / 2; }";
    for function in [recursion, array] {
        let mut program = Program::opencl(format!(
            "{function}\nkernel void k(global int *out) {{ int i = get_global_id(0); out[i] = deep(i == 5 ? 200 : 3); }}"
        ));
        program.launch("k", 8, 8).expect((0..8).map(|i| if i == 5 { 20100 } else { 6 }));
        for platform in ["tgllp", "bmg"] {
            let out = program.run(platform).out;
            assert!(out.contains("stack overflowed") && out.contains("p.cl:1"), "{out}");
        }
        program.passes_on(&["dg2 --options=-cl-xegen-stack-size=8192"]);
    }
    xegen_on("k.cl", "", "compile k.cl -p bmg -cl-xegen-stack-size=0").failed_with(2, &["positive number of bytes"]);
}

/// A frame with nothing in memory counts too, because the finalizer saves registers for it.
#[test]
fn every_call_takes_room_on_the_stack() {
    for local in ["volatile int", "int"] {
        let mut program = Program::opencl(format!(
            "int deep(int n) {{ {local} own = n; return n ? deep(n - 1) * 3 ^ own : 0; }}
            kernel void k(global int *out, int n) {{ *out = deep(n); }}"
        ));
        let expected = |n| (1..=n).fold(0i32, |sum, n| sum.wrapping_mul(3) ^ n);
        program.launch("k", 1, 1).expect([expected(255)]).value(255).passes_on(&["tgllp", "bmg"]);
        program.launch("k", 1, 1).expect([expected(1000)]).value(1000);
        assert!(program.run("bmg").out.contains("stack overflowed"));
        program.passes_on(&["bmg --options=-cl-xegen-stack-size=16016"]);
    }
}

#[test]
fn igcs_own_stack_is_checked_too() {
    let mut program = Program::opencl(
        "int deep(int n) { volatile int own[200]; own[n] = n; return n ? deep(n - 1) + own[n] : 0; }
        kernel void k(global int *out, int n) { *out = deep(n); }",
    );
    program.launch("k", 1, 1).expect([5050]).value(100);
    let out = program.run("bmg --compiler igc-ir").out;
    assert!(out.contains("stack overflowed"), "{out}");
}

#[test]
fn a_failed_assertion_is_printed() {
    let source = "kernel void k(global int *p) {\n int i = get_global_id(0);\n assert(i != LAST + 1);\n p[i] = i;\n}";
    let run = |options: &str| {
        xegen_on(
            "k.cl",
            source,
            &format!("run k.cl --kernel k --global 40 --local 8 --arg p=zeros:int:40 -p {options}"),
        )
    };
    let message = "k.cl:3: k: global id: [27,0,0], local id: [3,0,0] Assertion `i != LAST + 1` failed.";
    for platform in ["tgllp", "bmg"] {
        run(&format!("{platform} --options=-DLAST=26")).failed_with(1, &["an assertion failed", message]);
    }
    run("bmg --options=-DLAST=39").succeeded();
    finalizes("k.cl", source, "-p dg2 -DLAST=1");
    assert!(!xegen_on("k.cl", source, "compile k.cl -p bmg -DNDEBUG").succeeded().contains("atomic"));
}

#[test]
fn sycls_assertion_prints_what_intels_does() {
    let source = "void __devicelib_assert_fail(generic char *, generic char *, int, generic char *, long, long, long, long, long, long);
        #define TEXT(text) (generic char *)(ulong)text
        kernel void k(int n) { if (get_global_id(0) == n) __devicelib_assert_fail(TEXT(\"x < y\"), TEXT(\"a.cpp\"), 7, TEXT(\"f\"), n, 0, 0, 1, 2, 3); }";
    xegen_on("k.cl", source, "run k.cl --kernel k --global 16 --arg n=9 --options=-cl-std=CL2.0 -p bmg")
        .failed_with(1, &["a.cpp:7: f: global id: [9,0,0], local id: [1,2,3] Assertion `x < y` failed."]);
}

/// IGC's IR of this has frames on the thread's stack, and reads its ids from the implicit arguments.
#[test]
fn igcs_stack_calls_keep_their_frames() {
    fn walk(depth: i32, item: i32) -> i32 {
        if depth == 0 { item % 24 } else { walk(depth - 1, item) * (depth + 1) + item }
    }
    Program::opencl(
        "int walk(int depth) {
            if (depth == 0) return get_local_id(0);
            int own[300];
            for (int k = 0; k < 300; k++) own[k] = k * depth + get_global_id(0);
            int below = walk(depth - 1);
            return below + own[below];
        }
        kernel void k(global int *out) { out[get_global_id(0)] = walk(get_global_id(0) % 3); }",
    )
    .launch("k", 48, 24)
    .expect((0..48).map(|i| walk(i % 3, i)))
    .passes_on(&["tgllp --compiler igc-ir", "dg2 --compiler igc-ir", "bmg --compiler igc-ir"]);
}

#[test]
fn a_function_sees_what_its_thread_keeps() {
    Program::opencl(
        "#define G __attribute__((overloadable))
        G void __genisa_SetGlobalBufferArg(long2); G long2 __genisa_GetGlobalBufferArg(void);
        G long __genisa_SaveInReservedArgSpace(int, long), __genisa_ReadFromReservedArgSpace(int), __genisa_getStackPointer(void);
        G private int *__genisa_VLAStackAlloca(int, int); G int __genisa_getStackSizePerThread(void);
        long deep(int n) {
            long2 pair = __genisa_GetGlobalBufferArg();
            return n ? deep(n - 1) * 3 ^ pair.x : pair.y + __genisa_ReadFromReservedArgSpace(0);
        }
        kernel void k(global long4 *out) {
            int i = get_global_id(0), lanes = get_max_sub_group_size();
            __genisa_SetGlobalBufferArg((long2)(5, 1l << 40));
            __genisa_SaveInReservedArgSpace(0, 77l);
            long before = __genisa_getStackPointer();
            volatile private int *own = __genisa_VLAStackAlloca(32 * get_sub_group_local_id(), 32);
            own[7] = i;
            out[i] = (long4)(deep(i % 3), own[7], (__genisa_getStackPointer() - before) / lanes, __genisa_getStackSizePerThread() / lanes);
        }",
    )
    .launch("k", 40, 40)
    .expect((0..40i64).flat_map(|i| [(0..i % 3).fold((1 << 40) + 77, |x, _| (x * 3) ^ 5), i, 32, 4096]))
    .passes_on(TARGETS);
}

#[test]
fn opencl_calls_through_a_table_of_functions() {
    Program::opencl(
        "#pragma OPENCL EXTENSION __cl_clang_function_pointers : enable
        typedef struct { int low; long high; } Pair;
        typedef Pair (*Step)(Pair);
        Pair twice(Pair p) { return (Pair){2 * p.low, p.high}; }
        Pair swap(Pair p) { return (Pair){p.high, p.low}; }
        Pair halve(Pair p);
        constant Step steps[] = {twice, swap, halve};
        Pair halve(Pair p) { return p.low < 4 ? p : steps[p.low & 2]((Pair){p.low / 4, p.high + 1}); }
        kernel void k(global int2 *out) {
            int i = get_global_id(0);
            Pair p = steps[i % 3]((Pair){i, 100});
            out[i] = (int2)(p.low, p.high);
        }",
    )
    .launch("k", 40, 40)
    .expect((0..40).flat_map(|i| {
        fn step(which: i32, [low, high]: [i32; 2]) -> [i32; 2] {
            match which {
                0 => [2 * low, high],
                1 => [high, low],
                _ if low < 4 => [low, high],
                _ => step(low & 2, [low / 4, high + 1]),
            }
        }
        step(i % 3, [i, 100])
    }))
    .passes_on(&["tgllp", "bmg"]);
}
