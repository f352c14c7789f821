//! OpenCL C as generators and older compilers leave it.

use crate::support::{Program, xegen_in, xegen_on};

#[test]
fn what_intels_compiler_takes_is_a_warning() {
    for (body, words) in [
        ("*o = 0 < o[1] < 2;", "chained comparison"),
        ("*o = 3 > o[1] >= 1;", "chained comparison"),
        ("global float *p = o; *p = 1;", "incompatible pointer types"),
    ] {
        let outcome = xegen_on("k.cl", format!("kernel void k(global int *o) {{ {body} }}"), "compile k.cl -p bmg");
        assert!(outcome.status == 0 && outcome.messages.contains(words), "{}", outcome.messages);
    }
    let source = "kernel void k(global int *o) { if (*o = o[1]) o[2] = 1; }";
    xegen_on("k.cl", source, "compile k.cl -p bmg -Werror").failed_with(1, &["assignment"]);
}

#[test]
fn assert_draws_no_warning() {
    let source = "kernel void k(global int *o) { assert(*o); assert(o[1] > 2 && \"why\"); }";
    for standard in ["CL1.2", "CL3.0"] {
        let outcome = xegen_on("k.cl", source, &format!("compile k.cl -p bmg -cl-std={standard}"));
        assert_eq!((outcome.status, &*outcome.messages), (0, ""));
    }
}

/// Clang reads a copy of such a file, which must not show.
#[test]
fn a_long_last_line_keeps_its_name_and_columns() {
    let cases: String = (0..1500).map(|n| format!("case {n}: r = in[{n} % 7] + {n}; break; ")).collect();
    let pick = format!("int pick(global int *in, int i) {{ int r = -1; switch (i) {{ {cases}}} return r; }} ");
    let kernel = "kernel void k(global int *in, global int *out) { *out = pick(in, in[2]); }";
    Program::opencl(format!("{pick}{kernel}"))
        .launch("k", 1, 1)
        .input([9, 8, 1401, 6])
        .expect([1409])
        .passes_on(&["bmg"]);

    let (folder, faulty) = (tempfile::tempdir().unwrap(), format!("{pick}x y;"));
    std::fs::write(folder.path().join("pick.h"), &faulty).unwrap();
    std::fs::write(folder.path().join("own.cl"), &faulty).unwrap();
    std::fs::write(folder.path().join("other.cl"), "#include \"pick.h\"\n").unwrap();
    for (input, culprit) in [("own.cl", "own.cl"), ("other.cl", "pick.h")] {
        let place = format!("{culprit}:1:{}", pick.len() + 1);
        xegen_in(folder.path(), &format!("compile {input} -p bmg")).failed_with(1, &[&place]);
    }
}

#[test]
fn macros_that_keep_doubling_are_refused() {
    let doubling = |first: &str, times: u32| {
        let steps: String = (0..times).map(|n| format!("#define A{} A{n} A{n}\n", n + 1)).collect();
        format!("#define A0 {first}\n{steps}kernel void k(global int *o) {{ int x = 0; A{times} *o = x; }}\n")
    };
    let nested = format!("#define D(x) x x\n{};{}\n", "D(".repeat(30), ")".repeat(30));
    let wordy = doubling(&format!("{{ int {0} = 1; x += {0}; }}", "n".repeat(200)), 30);
    for source in [doubling("", 30), nested, wordy] {
        xegen_on("k.cl", source, "compile k.cl -p bmg").failed_with(1, &["k.cl", "macros", "1024 MiB of memory"]);
    }
    Program::opencl(doubling("x++;", 10)).launch("k", 1, 1).expect([1024]).passes_on(&["bmg"]);
}

#[test]
fn generic_pointers_may_start_from_null() {
    Program::opencl(
        "kernel void k(global int *out) {
            int i = get_global_id(0), *none = 0, *walked = 0;
            for (int n = 0; n < i; n++) walked += n;
            int *p = i < 2 ? out + i : i == 2 ? none + i : walked;
            if (i < 2) *p = 7; else out[i] = (ulong)p;
        }",
    )
    .launch("k", 5, 5)
    .expect([7, 7, 8, 12, 24])
    .passes();
}
