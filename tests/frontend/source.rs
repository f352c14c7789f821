//! OpenCL C as generators and older compilers leave it.

use std::process::Command;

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
    let wide = format!("#define W(x) {}\nW(W(W(;)))\n", "x ".repeat(2000));
    let pasted = format!("#define P(x) x##x\n#define Q(x) P(x)\n{}a{}\n", "Q(".repeat(31), ")".repeat(31));
    let sparse = "constant int table[] = { [1 << 29] = 1 };".to_owned();
    for source in [doubling("", 30), nested, wordy, wide, pasted, sparse] {
        xegen_on("k.cl", source, "compile k.cl -p bmg").failed_with(1, &["k.cl", "macros", "MiB of memory"]);
    }
    Program::opencl(doubling("x++;", 10)).launch("k", 1, 1).expect([1024]).passes_on(&["bmg"]);
}

/// One of the declarators stands where clang, left to itself, would move to a thread with a small stack.
#[test]
fn clang_keeps_its_deep_stack_at_any_depth() {
    let statement = |depth| format!("*o += {}sizeof(char[1 + {}1]);\n", "!".repeat(depth), "!".repeat(9000));
    let body: String = (1000..4000).step_by(50).map(statement).collect();
    let outcome = xegen_on("k.cl", format!("kernel void k(global int *o) {{ {body} }}"), "compile k.cl -p bmg");
    assert_eq!((outcome.status, &*outcome.messages), (0, ""));
}

#[test]
fn what_nests_without_brackets_has_a_limit() {
    for (link, limit) in
        [("(int)", 64), ("- ", 64), ("*o = ", 64), ("*o ? 1 : ", 4), ("if (*o) ; else ", 4), ("for (;;) ", 4)]
    {
        let source = format!("kernel void k(global int *o) {{ {}1; }}", link.repeat(1_000_000));
        xegen_on("k.cl", source, "compile k.cl -w -p bmg")
            .failed_with(1, &["k.cl", "nests", &format!("than {limit} MiB of stack")]);
    }
}

/// The library's `sign` is made of `copysign`, and its `sin` has a table of the variable's name.
#[test]
fn the_library_leaves_a_programs_own_names_alone() {
    Program::opencl(
        "static constant int inverse_pi[] = {7, 8};
        static __attribute__((overloadable)) float copysign(float x, float y) { return 100 * x + y; }
        kernel void k(global float *in, global float *out) {
            out[0] = copysign(in[0], in[1]);
            out[1] = sign(in[1]);
            out[2] = round(1000 * sin(in[2])) + inverse_pi[(int)in[0] - 1];
        }",
    )
    .launch("k", 1, 1)
    .input([2.0f32, -3.0, 1e10])
    .expect([197.0f32, -1.0, -480.0])
    .passes_on(&["bmg"]);
}

#[test]
fn a_large_header_is_no_macro() {
    let folder = tempfile::tempdir().unwrap();
    let table: String =
        (0..4_000_000).map(|n| format!("{},{}", n % 10, if n % 1000 == 0 { "\n" } else { "" })).collect();
    std::fs::write(folder.path().join("table.h"), format!("constant char table[] = {{ {table} }};\n")).unwrap();
    std::fs::write(
        folder.path().join("k.cl"),
        "#include \"table.h\"\nkernel void k(global int *o) { *o = table[1234567]; }",
    )
    .unwrap();
    assert!(xegen_in(folder.path(), "compile k.cl -p bmg").succeeded().contains("0x7:"));
}

#[test]
fn a_header_may_end_with_a_very_long_line() {
    let folder = tempfile::tempdir().unwrap();
    let line = format!("constant int table[] = {{ {} 7 }};", "1, ".repeat(50_000));
    std::fs::write(folder.path().join("long.h"), line).unwrap();
    std::fs::write(
        folder.path().join("k.cl"),
        "#include \"long.h\"\nkernel void k(global int *o) { *o = table[50000]; }",
    )
    .unwrap();
    assert!(xegen_in(folder.path(), "compile k.cl -p bmg").succeeded().contains("0x7:"));
}

#[test]
fn builtins_are_declared_however_their_names_come_about_and_need_no_outside_program() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("own.h"), "#define GLUE(a, b) a##b\n").unwrap();
    for (body, compiles) in [
        ("GLUE(ass, ert)(*o);", true),
        ("*o = GLUE(intel_sub_group_, shuffle_down)(o[1], o[2], 1u);", true),
        ("*o = GLUE(intel_convert_, bfloat16_as_ushort)(as_float(o[1]));", true),
        ("*o = ctz(o[1]) + native_exp((double)o[2]);", true),
        ("*o = FROM_OPTIONS(o[1], 1u);", true),
        (
            "{ int intel_sub_group_shuffle = 2; o[1] = intel_sub_group_shuffle; } *o = intel_sub_group_shuffle(*o, 1u);",
            true,
        ),
        ("*o = intel_sub_group_i8_i8_split_matrix_mad_k32(1, (int8)1, (int2)1).x;", false),
        ("*o = undeclared(o[1]);", false),
    ] {
        let source = format!("#include \"own.h\"\nkernel void k(global int *o) {{ {body} }}");
        std::fs::write(folder.path().join("k.cl"), source).unwrap();
        for standard in ["-cl-std=CL1.2", "-cl-std=CL3.0", "-cl-std=CLC++2021"] {
            let mut xegen = Command::new(env!("CARGO_BIN_EXE_xegen"));
            xegen.args(["compile", "k.cl", "-p", "bmg", "-DFROM_OPTIONS=intel_sub_group_shuffle_xor", standard]);
            let output = xegen.env("PATH", "/nowhere").current_dir(folder.path()).output().unwrap();
            let said = String::from_utf8_lossy(&output.stderr);
            assert!(output.status.success() == compiles && said.contains("undeclared") != compiles, "{body}\n{said}");
        }
    }
}

#[test]
fn a_program_in_memory_includes_the_users_file_of_any_name() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["assert.h", "barriers.h", "opencl-c-base.h", "source.cl", "k.cl"] {
        std::fs::write(folder.path().join(name), "#define VALUE 0x1234\n").unwrap();
        let source = format!("#include \"{name}\"\nkernel void k(global int *o) {{ *o = VALUE; }}");
        let options = xegen::Options::new(xegen::Platform::from_name("bmg").unwrap());
        let program = xegen::compile(&xegen::Input::memory(folder.path().join("k.cl"), source), &options).unwrap();
        assert!(program.visa("k").unwrap().contains("0x1234"), "{name}");
    }
}

#[test]
fn a_program_may_declare_intels_builtins_again() {
    let source = "int __attribute__((overloadable)) intel_sub_group_shuffle(int value, uint lane);
        kernel void k(global int *o) { int i = get_global_id(0); o[i] = intel_sub_group_shuffle(3 * i, 2u); }";
    Program::opencl(source).launch("k", 4, 4).expect([6; 4]).passes_on(&["bmg"]);
}

#[test]
fn a_program_may_have_an_assert_of_its_own() {
    for own in [
        "void assert(int holds) { }",
        "static int assert(bool holds) { return 0; }",
        "#define assert(x) (void)(x)",
        "#ifndef assert\n#define assert(x)\n#endif",
    ] {
        let source = format!("{own}\nkernel void k(global int *o) {{ assert(get_global_id(0) == 9); *o = 5; }}");
        Program::opencl(&source).launch("k", 1, 1).expect([5]).passes_on(&["bmg"]);
        assert_eq!(xegen_on("k.cl", source, "compile k.cl -p bmg").messages, "", "{own}");
    }
}

#[test]
fn a_failed_assertion_is_quoted_from_its_own_file() {
    let folder = tempfile::tempdir().unwrap();
    let header = "#define CHECK(x) assert(x)\nvoid positive(int n) {\n    assert(n > (0));\n}\n";
    std::fs::write(folder.path().join("own.h"), header).unwrap();
    for (body, words) in [("positive(*o);", ["own.h:3", "n > (0)"]), ("CHECK(*o == 4);", ["k.cl:2", "*o == 4"])] {
        let source = format!("#include \"own.h\"\nkernel void k(global int *o) {{ {body} }}");
        std::fs::write(folder.path().join("k.cl"), source).unwrap();
        let line = "run k.cl -p bmg --global 1 --arg o=zeros:i32:1";
        xegen_in(folder.path(), line).failed_with(1, &words);
        xegen_in(folder.path(), &format!("{line} -DNDEBUG")).succeeded();
    }
}

/// Our header hides clang's own forms of these, so it must have all that clang's header has.
#[test]
fn every_image_function_of_clangs_header_is_declared() {
    let folder = tempfile::tempdir().unwrap();
    let options = "-cc1 -triple spir64 -cl-std=CL3.0 -E -P -x cl -finclude-default-header /dev/null -internal-isystem";
    let resources = String::from_utf8(Command::new("clang-22").arg("-print-resource-dir").output().unwrap().stdout);
    let include = format!("{}/include", resources.unwrap().trim());
    let header = Command::new("clang-22").args(options.split(' ')).arg(include).output().unwrap().stdout;
    let (header, mut source) =
        (String::from_utf8(header).unwrap(), "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n".to_owned());
    let prototype = regex_lite::Regex::new(r" ((?:read|write)_image(?:f|i|ui|h))\(([^)]*)\);").unwrap();
    let prototypes = prototype.captures_iter(&header).map(|found| found.extract::<2>().1);
    for (index, [name, parameters]) in prototypes.filter(|[_, it]| !it.contains("msaa")).enumerate() {
        let types: Vec<_> = parameters.split(',').map(|it| it.split_whitespace().collect::<Vec<_>>()).collect();
        let types = types
            .iter()
            .map(|words| words[..1 + usize::from(words[0].contains("_only") || words[0] == "read_write")].join(" "));
        let (declared, passed): (Vec<_>, Vec<_>) =
            types.zip('a'..).map(|(ty, name)| (format!("{ty} {name}"), name.to_string())).unzip();
        source +=
            &format!("static void f{index}({}) {{ (void){name}({}); }}\n", declared.join(", "), passed.join(", "));
    }
    assert!(source.lines().count() > 250);
    std::fs::write(folder.path().join("k.cl"), source + "kernel void k() {}").unwrap();
    xegen_in(folder.path(), "compile k.cl -p bmg -cl-std=CL3.0").succeeded();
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
