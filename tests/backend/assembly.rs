//! Inline vISA assembly, and unmasked regions.

use crate::finalizes;
use crate::support::{Program, random, xegen_on};

/// Every constraint, a scope, a label, and a loop that copies the statement.
const CONSTRAINTS: &str = r#"__attribute__((intel_reqd_sub_group_size(16))) kernel void k(global int *in, global int4 *out) {
    int i = get_global_id(0), x = in[i], sum = 0, product = 0;
    int2 pair = (int2)(x, i);
    if (i % 5 != 0) {
        __asm__("add (M1, 16) %0(0,0)<1> %1(0,0)<1;1,0> %2\n"
                "add (M1, 16) %0(0,0)<1> %0(0,0)<1;1,0> %3(0,0)<0;1,0>"
                : "=rw"(sum) : "rw"(x), "i"(-7), "rw.u"((int)get_num_groups(0)));
        #pragma unroll
        for (int round = 0; round < 2; round++)
            __asm__ volatile("{\n"
                ".decl SECOND%= v_type=G type=d num_elts=16 alias=<%0, %2>\n"
                ".decl SMALL%= v_type=P num_elts=16\n"
                "mul (M1, 16) %1(0,0)<1> SECOND%=(0,0)<1;1,0> 0x3:w\n"
                "cmp.lt (M1, 16) SMALL%= SECOND%=(0,0)<1;1,0> 0x9:d\n"
                "(SMALL%=) goto (M1, 16) SKIP%=\n"
                "add (M1, 16) SECOND%=(0,0)<1> SECOND%=(0,0)<1;1,0> %0(0,0)<1;1,0>\n"
                "SKIP%=:\n"
                "}"
                : "+rw"(pair), "=rw"(product) : "P"(64));
    }
    out[i] = (int4)(sum, product, pair);
}"#;

#[test]
fn operands_follow_their_constraints() {
    let expected = (0..32).flat_map(|i| {
        let (x, added) = (100 + i, if i < 9 { 0 } else { 100 + i });
        if i % 5 == 0 { [0, 0, x, i] } else { [x - 7 + 2, 3 * (i + added), x, i + 2 * added] }
    });
    let mut program = Program::opencl(CONSTRAINTS);
    program.launch("k", 32, 16).input(100..132).expect(expected);
    program.passes_on(&["tgllp", "dg2", "bmg", "bmg --compiler igc", "bmg --compiler igc-spirv"]);
    finalizes("k.cl", CONSTRAINTS, "-p bmg");
}

/// The machine code of these passes a value through the accumulator, whose lanes must not move.
#[test]
fn products_and_carries_take_any_stride() {
    type Meaning = fn(u64, u64) -> [u64; 2];
    let opcodes: [(&str, Meaning); 4] = [
        ("mul", |a, b| [a * b, 0]),
        ("mulh", |a, b| [(a * b) >> 32, 0]),
        ("addc", |a, b| [a + b, (a + b) >> 32]),
        ("subb", |a, b| [a.wrapping_sub(b), u64::from(a < b)]),
    ];
    let (mut numbers, mut body, mut expected) = (random(3), String::new(), Vec::new());
    let inputs: Vec<u32> = numbers.by_ref().take(128).map(|it| it as u32).collect();
    for (opcode, meaning) in opcodes.into_iter().cycle().take(32) {
        let mut draw = |count: usize| (numbers.next().unwrap() >> 32) as usize % count;
        let lanes = 4 << draw(3);
        let [to, left, right] = [(); 3].map(|()| 1 << draw(3)).map(|stride| (draw(stride), stride));
        let result = |name: &str| format!("{name}%=(0,{})<{}>", to.0, to.1);
        let carry = if opcode.starts_with("mul") { String::new() } else { result("V1_") };
        let aliases = (0..4).map(|at| format!(".decl V{at}_%= v_type=G type=ud num_elts=64 alias=<%{at}, 0>\\n"));
        body += &format!(
            r#"r = c = 0;
            __asm__("{}{opcode} (M1_NM, {lanes}) {} {carry} V2_%=(0,{})<{};1,0> V3_%=(0,{})<{};1,0>"
                : "+rw"(r), "+rw"(c) : "rw"(a), "rw"(b));
            intel_sub_group_block_write4(out, r); intel_sub_group_block_write4(out + 64, c); out += 128;"#,
            aliases.collect::<String>(),
            result("V0_"),
            left.0,
            left.1,
            right.0,
            right.1,
        );
        let mut results = [[0; 64]; 2];
        for lane in 0..lanes {
            let at = |(first, stride): (usize, usize)| first + lane * stride;
            let values = meaning(inputs[at(left)].into(), inputs[64 + at(right)].into());
            [results[0][at(to)], results[1][at(to)]] = values.map(|it| it as u32);
        }
        expected.extend(results.concat());
    }
    let source = format!(
        "__attribute__((intel_reqd_sub_group_size(16))) kernel void k(global uint *in, global uint *out) {{
            uint4 a = intel_sub_group_block_read4(in), b = intel_sub_group_block_read4(in + 64), r, c;
            {body}
        }}"
    );
    Program::opencl(source)
        .launch("k", 16, 16)
        .input(inputs)
        .expect(expected)
        .passes_on(&["tgllp", "dg2", "pvc", "bmg"]);
}

#[test]
fn the_text_sets_the_width_and_takes_pointers() {
    Program::opencl(
        r#"kernel void k(global uint *in, global uint *out) {
            uint i = get_global_id(0), x = 5;
            int is_large;
            __asm__ volatile(".decl LIMIT v_type=G type=d num_elts=1\nmov (M1_NM, 1) LIMIT(0,0)<1> 0x20:d");
            __asm__ volatile(".decl ODD v_type=P num_elts=16\ncmp.ne (M1, 16) ODD %2(0,0)<1;1,0> 0x0:d\n"
                             "(ODD) lsc_load.ugm (M1, 16) %0:d32 flat[%3]:a64\n"
                             "cmp.gt (M1, 16) %1(0,0)<1> %0(0,0)<1;1,0> LIMIT(0,0)<0;1,0>"
                             : "+rw"(x), "=rw"(is_large) : "rw"(i & 1), "rw"(in + i));
            out[i] = is_large ? 2 * x : x;
        }"#,
    )
    .launch("k", 64, 64)
    .input(0..64u32)
    .expect((0..64u32).map(|i| if i % 2 == 0 { 5 } else { i * if i > 32 { 2 } else { 1 } }))
    .passes_on(&["dg2", "bmg"]);
}

#[test]
fn operands_may_be_flags_or_shared_and_braces_hide_names() {
    Program::llvm(
        r#"target triple = "spir64"
        declare spir_func i64 @_Z13get_global_idj(i32)
        define spir_kernel void @k(ptr addrspace(1) %out) {
          %i = call spir_func i64 @_Z13get_global_idj(i32 0)
          %x = trunc i64 %i to i32
          %odd = trunc i64 %i to i1
          %both = call {i1, i32} asm "
            .decl LEAST v_type=G type=d num_elts=1
            mov (M1_NM, 1) LEAST(0,0)<1> 0x5:d
            { .decl LEAST v_type=G type=d num_elts=1
              mov (M1_NM, 1) LEAST(0,0)<1> 0x0:d }
            cmp.gt (M1, 16) $0 $2(0,0)<1;1,0> LEAST(0,0)<0;1,0>
            and (M1, 16) $0 $0 $3
            mov (M1_NM, 1) $1(0,0)<1> $2(0,3)<0;1,0>", "=rw,=rw.u,rw,rw"(i32 %x, i1 %odd)
          %is_large = extractvalue {i1, i32} %both, 0
          %fourth = extractvalue {i1, i32} %both, 1
          %chosen = select i1 %is_large, i32 %fourth, i32 -1
          %own = getelementptr i32, ptr addrspace(1) %out, i64 %i
          store i32 %chosen, ptr addrspace(1) %own
          ret void
        }"#,
    )
    .launch("k", 32, 32)
    .expect((0..32).map(|i| if i > 5 && i % 2 == 1 { i / 16 * 16 + 3 } else { -1 }))
    .passes_on(&["tgllp", "bmg"]);
}

#[test]
fn faulty_assembly_is_named_with_its_place() {
    for (statement, why) in [
        (r#""frob (M1, 16) %0" : "=rw"(x)"#, "frob"),
        (r#""mov (M1, 16) %0(0,0)<1> NOPE(0,0)<1;1,0>" : "=rw"(x)"#, "`NOPE` is not declared"),
        (r#""mov (M1, 16) %0(9,0)<1> 0x1:d" : "=rw"(x)"#, "not valid"),
        (r#""mov (M1, 32) %0(0,0)<1> 0x1:d" : "=rw"(x)"#, "more lanes"),
        (r#""goto (M1, 16) AWAY""#, "label `AWAY`"),
        (r#"".kernel_attr Target=\"cm\"""#, "cannot stand"),
        (r#""{""#, "brace"),
        (r#""mov %0" :: "P"(x)"#, "no constant"),
        (r#""mov %0" :: "q"(x)"#, "constraint `q`"),
    ] {
        let source = format!(
            "__attribute__((intel_reqd_sub_group_size(16))) kernel void k(global int *p) {{ int x = *p;\n__asm__ volatile({statement});\n*p = x; }}"
        );
        let outcome = xegen_on("k.cl", source, "compile k.cl -p bmg");
        assert!(outcome.messages.contains("k.cl:2") || outcome.messages.contains("line 2"), "{}", outcome.messages);
        outcome.failed_with(1, &[why, "bmg"]);
    }
}

const REGION: &str = "#define G __attribute__((overloadable))
    G void __genisa_UnmaskedRegionBegin(void), __genisa_UnmaskedRegionEnd(void); G ushort __genisa_simdLaneId(void);";

#[test]
fn an_unmasked_region_runs_in_the_lanes_that_are_off() {
    Program::opencl(format!(
        "{REGION} __attribute__((intel_reqd_sub_group_size(16))) kernel void k(global int *out) {{
            if (get_global_id(0) == 3) {{
                __genisa_UnmaskedRegionBegin();
                int lane = __genisa_simdLaneId();
                out[lane] = lane * lane + 1;
                __genisa_UnmaskedRegionEnd();
                out[16 + get_global_id(0)] = 7;
            }}
        }}"
    ))
    .launch("k", 16, 16)
    .expect((0..32).map(|at| if at < 16 { at * at + 1 } else { 7 * i32::from(at == 19) }))
    .passes_on(&["tgllp --options=-cl-intel-disable-a64WA", "dg2", "bmg"]);
    let open = format!("{REGION} kernel void k(global int *p) {{ __genisa_UnmaskedRegionBegin(); *p = 1; }}");
    xegen_on("k.cl", open, "compile k.cl -p bmg").failed_with(1, &["begin and end in one block"]);
}

#[test]
fn a_patched_constant_is_a_relocation_of_each_half() {
    use object::{Object, ObjectSection, ObjectSymbol, RelocationTarget};
    let source = "target triple = \"spir64\"
        declare i64 @llvm.genx.GenISA.staticConstantPatchValue([6 x i8])
        define spir_kernel void @k(ptr addrspace(1) %out) {
          %value = call i64 @llvm.genx.GenISA.staticConstantPatchValue([6 x i8] c\"limit\\00\")
          store i64 %value, ptr addrspace(1) %out
          ret void
        }";
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("k.ll"), source).unwrap();
    for platform in ["tgllp", "bmg"] {
        crate::support::xegen_in(
            folder.path(),
            &format!("compile k.ll -p {platform} --finalizer intel --emit zebin -o k.bin"),
        )
        .succeeded();
        let bytes = std::fs::read(folder.path().join("k.bin")).unwrap();
        let binary = object::File::parse(&*bytes).unwrap();
        let (code, symbol) = (binary.section_by_name(".text.k").unwrap(), binary.symbol_by_name("limit").unwrap());
        let places = code.relocations().filter(|(_, it)| it.target() == RelocationTarget::Symbol(symbol.index()));
        // Each lies on the finalizer's placeholder.
        let words: Vec<_> = places.map(|(offset, _)| &code.data().unwrap()[offset as usize..][..4]).collect();
        assert!(symbol.is_undefined() && words == [0x6e10_ca2e_u32.to_le_bytes(); 2], "{words:x?}");
    }
}
