//! What SPIR-V can say and OpenCL C cannot: extensions and specialization constants.

use xegen::{ErrorKind, Input, Options, Platform, SpecConstant};

use crate::assembler::{ITEMS, Kernel};
use crate::support::{Program, random, xegen_in, xegen_on};

const SIXTEEN_LANES: &str = "ExecutionMode %k 35 16";

/// Gives a work-item's result from the input.
type Row<'a> = &'a dyn Fn(&[i32], usize) -> i32;

fn inputs(count: usize) -> Vec<i32> {
    random(11).take(count).map(|bits| bits as i32).collect()
}

fn launch(kernel: &Kernel, input: &[i32], rows: &[Row]) -> Program {
    let mut program = Program::spirv(kernel.assemble());
    let expected = rows.iter().flat_map(|row| (0..ITEMS).map(|item| row(input, item)));
    program.launch("k", ITEMS, ITEMS).input(input.iter().copied()).expect(expected);
    program
}

#[test]
fn uniform_group_instructions_combine() {
    let kernel = Kernel {
        needs: "Capability 18; Capability 6400; Extension SPV_KHR_uniform_group_instructions",
        annotations: SIXTEEN_LANES,
        body: "BitwiseOr %int %odd %x %1; GroupIMulKHR %int %a %2 1 %odd; GroupBitwiseXorKHR %int %b %3 0 %x
            SLessThan %bool %negative %x %0; GroupLogicalAndKHR %bool %all %2 2 %negative; Select %int %c %all %1 %0
            UConvert %char %byte %x; GroupUMax %char %most %2 0 %byte; UConvert %int %d %most
            UMod %int %small %x %2; IAdd %int %factor %small %1; ConvertUToF %float %real %factor
            GroupFMulKHR %float %product %2 0 %real; ConvertFToU %int %e %product",
        results: &["%a", "%b", "%c", "%d", "%e"],
        ..Kernel::default()
    };
    let rows: [Row; _] = [
        &|x, i| x[..=i].iter().fold(1, |product, x| (x | 1).wrapping_mul(product)),
        &|x, i| x[i / 16 * 16..][..16].iter().fold(0, |all, x| all ^ x),
        &|x, i| x[..i].iter().all(|&x| x < 0).into(),
        &|x, _| x.iter().map(|x| x & 255).max().unwrap(),
        &|x, _| x.iter().map(|x| (x & 1) + 1).product(),
    ];
    launch(&kernel, &inputs(ITEMS), &rows).passes();
}

#[test]
fn integers_have_dot_products() {
    let kernel = Kernel {
        needs: "Capability 6017; Capability 6018; Capability 6019; Extension SPV_KHR_integer_dot_product",
        globals: "TypeVector %char4 %char 4; Constant %int %y -8355585; Constant %int %most 2147483000",
        body: "SDot %int %a %x %y 0; Bitcast %char4 %xs %x; Bitcast %char4 %ys %y; UDot %int %b %xs %ys
            SUDotAccSat %int %c %x %y %most 0",
        results: &["%a", "%b", "%c"],
        ..Kernel::default()
    };
    let dot = |x: i32, signs: [bool; 2]| -> i32 {
        let [a, b] = [(x, signs[0]), (-8355585, signs[1])].map(|(word, signed)| {
            word.to_le_bytes().map(|byte| if signed { (byte as i8).into() } else { i32::from(byte) })
        });
        a.iter().zip(b).map(|(a, b)| a * b).sum()
    };
    let rows: [Row; _] = [&|x, i| dot(x[i], [true; 2]), &|x, i| dot(x[i], [false; 2]), &|x, i| {
        dot(x[i], [true, false]).saturating_add(2147483000)
    }];
    launch(&kernel, &inputs(ITEMS), &rows).passes();
}

#[test]
fn composites_continue_and_clocks_advance() {
    let kernel = Kernel {
        needs: "Capability 6089; Capability 5055; Extension SPV_INTEL_long_composites; Extension SPV_KHR_shader_clock",
        globals: "TypeStruct %triple %int; TypeStructContinuedINTEL %int %int
            ConstantComposite %triple %fixed %1; ConstantCompositeContinuedINTEL %2 %8",
        body: "CompositeExtract %int %a %fixed 2; ReadClockKHR %long %before %3; ControlBarrier %2 %2 %0
            ReadClockKHR %int2 %halves %3; Bitcast %long %after %halves; ULessThanEqual %bool %ordered %before %after
            Select %int %b %ordered %1 %0",
        results: &["%a", "%b"],
        ..Kernel::default()
    };
    launch(&kernel, &inputs(ITEMS), &[&|_, _| 8, &|_, _| 1]).passes();
}

#[test]
fn the_additions_of_versions_1_1_to_1_4_compute() {
    let kernel = Kernel {
        annotations: "DecorateId %aligned 46 %256",
        globals: "Constant %int %256 256; Constant %int %255 255; TypePointer %own_char 7 %char
            TypeStruct %pair %char %int; TypeArray %pairs %pair %2; TypePointer %to_pair 5 %pair
            TypeStruct %twin %char %int; TypeArray %twins %twin %2; TypePointer %bytes 5 %char
            TypePointer %own_int 7 %int; ConstantNull %pairs %zeros",
        body: "Variable %own_char %before 7; Variable %own_char %aligned 7; Variable %own_int %copy 7
            ConvertPtrToU %int %other %before; ConvertPtrToU %int %address %aligned; BitwiseAnd %int %a %address %255
            IEqual %bool %same %other %address; Select %int %b %same %1 %0
            Bitcast %to_pair %as_pair %in; SizeOf %int %c %as_pair
            CompositeInsert %pairs %filled %x %zeros 1 1; ULessThan %bool %is_low %i %8
            Select %pairs %chosen %is_low %filled %zeros; CopyLogical %twins %copied %chosen
            CompositeExtract %int %d %copied 1 1
            Bitcast %bytes %start %in; PtrAccessChain %bytes %odd %start %i; Bitcast %ints %unaligned %odd
            CopyMemory %copy %unaligned 0 2 1; Load %int %e %copy",
        results: &["%a", "%b", "%c", "%d", "%e"],
        ..Kernel::default()
    };
    let unaligned = |input: &[i32], item: usize| {
        let bytes: Vec<u8> = input.iter().flat_map(|it| it.to_le_bytes()).collect();
        i32::from_le_bytes(*bytes[item..].first_chunk().unwrap())
    };
    let chosen = |input: &[i32], item: usize| if item < 8 { input[item] } else { 0 };
    // Intel's compiler crashes on it.
    launch(&kernel, &inputs(ITEMS), &[&|_, _| 0, &|_, _| 0, &|_, _| 8, &chosen, &unaligned])
        .passes_on(&["bmg", "tgllp"]);
}

#[test]
fn long_vectors_and_narrow_floats_convert() {
    let kernel = Kernel {
        needs: "Capability 6425; Extension SPV_INTEL_tensor_float32_conversion; Extension SPV_EXT_long_vector",
        globals: "Constant %int %5 5; TypeVectorIdEXT %int5 %int %5",
        body: "CompositeConstruct %int5 %five %1 %2 %3 %4; CompositeConstructContinuedINTEL %x
            IAdd %int5 %twice %five %five; CompositeExtract %int %a %twice 4
            ConvertSToF %float %real %x; RoundFToTF32INTEL %float %rounded %real; Bitcast %int %b %rounded",
        results: &["%a", "%b"],
        ..Kernel::default()
    };
    let rounded = |bits: u32| ((bits + 0xfff + (bits >> 13 & 1)) & !0x1fff) as i32;
    let rows: [Row; _] = [&|x, i| x[i].wrapping_mul(2), &|x, i| rounded((x[i] as f32).to_bits())];
    launch(&kernel, &inputs(ITEMS), &rows).passes_on(&["bmg"]);
}

/// `%in` is a matrix of 32 by 32 words. Each sub-group multiplies a row of bytes by a block of them.
#[test]
fn blocks_are_loaded_multiplied_and_stored() {
    let kernel = Kernel {
        needs: "Capability 6228; Capability 6229; Capability 6230; Capability 6236; Extension SPV_INTEL_2d_block_io
            Extension SPV_INTEL_subgroup_matrix_multiply_accumulate",
        annotations: SIXTEEN_LANES,
        globals: "Constant %int %128 128; ConstantComposite %int2 %corner %4 %2; ConstantComposite %int2 %last %0 %3
            TypePointer %eight 7 %int8; TypePointer %one 7 %short; TypePointer %word 7 %int",
        body: "Variable %eight %packed 7; Variable %eight %turned 7; Variable %one %row 7; Variable %word %kept 7
            Subgroup2DBlockPrefetchINTEL %4 %16 %8 %1 %in %128 %32 %128 %corner
            Subgroup2DBlockLoadINTEL %1 %32 %1 %1 %in %128 %32 %128 %corner %row
            Subgroup2DBlockLoadTransformINTEL %1 %16 %32 %1 %in %128 %32 %128 %corner %packed
            Subgroup2DBlockLoadTransposeINTEL %4 %8 %16 %1 %in %128 %32 %128 %corner %turned
            Load %short %left %row; Load %int8 %right %packed; Load %int8 %columns %turned
            SubgroupMatrixMultiplyAccumulateINTEL %int %a %32 %left %right %i 49
            CompositeExtract %int %b %columns 5; UConvert %int %c %left; UMod %int %lane %i %16; Store %kept %lane
            BitwiseAnd %int %start %i %16; CompositeInsert %int2 %place %start %last 0
            Subgroup2DBlockStoreINTEL %4 %16 %1 %1 %kept %out %128 %4 %128 %place",
        results: &["%a", "%b", "%c"],
    };
    let byte =
        |x: &[i32], row: usize, column: usize| x.get(row * 32 + column / 4).map_or(0, |x| x.to_le_bytes()[column % 4]);
    let rows: [Row; _] = [
        &|x, i| {
            (0..32).fold(i as i32, |sum, k| {
                sum + i32::from(byte(x, 2, 4 + k) as i8) * i32::from(byte(x, 2 + k, 4 + i % 16))
            })
        },
        &|x, i| x[(2 + i % 16) * 32 + 4 + 5],
        &|x, i| u16::from_le_bytes([0, 1].map(|n| byte(x, 2, 4 + i % 16 * 2 + n))).into(),
        &|_, i| i as i32 % 16,
    ];
    launch(&kernel, &inputs(1024), &rows).passes_on(&["bmg", "pvc", "bmg --compiler igc"]);
}

#[test]
fn floats_update_atomically_and_odd_integers_wrap() {
    let kernel = Kernel {
        needs: "Capability 6033; Capability 6095; Capability 5612; Capability 5844; Capability 6026
            Extension SPV_EXT_shader_atomic_float_add; Extension SPV_EXT_shader_atomic_float16_add
            Extension SPV_EXT_shader_atomic_float_min_max; Extension SPV_INTEL_arbitrary_precision_integers
            Extension SPV_KHR_subgroup_rotate",
        annotations: SIXTEEN_LANES,
        globals: "TypePointer %halves 5 %half; TypePointer %floats 5 %float; TypeInt %int11 11 0",
        body: "ConvertUToF %half %small %i; Bitcast %halves %low %own; Store %low %small
            AtomicFAddEXT %half %old %low %1 %0 %small; Load %half %sum %low; ConvertFToU %int %a %sum
            ConvertUToF %float %real %i; ConvertUToF %float %eight %8; Bitcast %floats %cell %own; Store %cell %real
            AtomicFAddEXT %float %before %cell %1 %0 %eight; AtomicFMinEXT %float %raised %cell %1 %0 %eight
            Load %float %least %cell; FMul %float %product %raised %least; ConvertFToU %int %b %product
            UConvert %int11 %narrow %x; IMul %int11 %square %narrow %narrow; SConvert %int %c %square
            GroupNonUniformRotateKHR %int %d %3 %i %3",
        results: &["%a", "%b", "%c", "%d"],
    };
    let rows: [Row; _] =
        [&|_, i| 2 * i as i32, &|_, i| 8 * (i as i32 + 8), &|x, i| x[i].wrapping_mul(x[i]) << 21 >> 21, &|_, i| {
            (i / 16 * 16 + (i + 3) % 16) as i32
        }];
    launch(&kernel, &inputs(ITEMS), &rows).passes_on(&["bmg", "dg2", "tgllp"]);
}

#[test]
fn a_format_may_be_in_global_memory() {
    let kernel = Kernel {
        needs: "Extension SPV_EXT_relaxed_printf_string_address_space",
        annotations: "Decorate %format 22",
        globals: "Constant %char %percent 37; Constant %char %d 100; Constant %char %dot 46; ConstantNull %char %end
            TypeArray %text %char %4; ConstantComposite %text %letters %percent %d %dot %end
            TypePointer %texts 5 %text; TypePointer %chars 5 %char; Variable %texts %format 5 %letters",
        body: "Bitcast %chars %start %format; ExtInst %int %status %opencl 184 %start %16",
        ..Kernel::default()
    };
    let line = "run k.spv -p bmg --global 1 --arg 0=zeros:int:1 --arg 1=zeros:int:1";
    assert_eq!(xegen_on("k.spv", kernel.assemble(), line).succeeded(), "16.");
    let writable = Kernel { annotations: "", ..kernel };
    xegen_on("k.spv", writable.assemble(), line).failed_with(1, &["a string that is not a constant"]);
}

#[test]
fn other_extensions_are_refused_by_name() {
    for (needs, name) in [
        ("Extension SPV_INTEL_fp_max_error", "SPV_INTEL_fp_max_error"),
        ("Extension SPV_KHR_cooperative_matrix", "SPV_KHR_cooperative_matrix"),
        ("Capability 5617", "SPV_INTEL_vector_compute"),
    ] {
        let module = Kernel { needs, ..Kernel::default() }.assemble();
        xegen_on("k.spv", module, "compile k.spv -p bmg").failed_with(1, &["k.spv", name, "not supported"]);
    }
}

/// Constants 0 to 3 are a length, a factor, a choice and a `long`. Others are computed from them.
fn specializable() -> Kernel<'static> {
    Kernel {
        annotations: "ExecutionModeId %k 38 %items %1 %1
            Decorate %length 1 0; Decorate %factor 1 1; Decorate %flag 1 2; Decorate %wide 1 3",
        globals: "SpecConstant %int %length 3; SpecConstant %float %factor 1065353216; SpecConstantFalse %bool %flag
            SpecConstant %long %wide 5 0; SpecConstantOp %int %doubled 132 %length %2; SpecConstantOp %int %items 196 %1 %4
            TypeArray %array %int %doubled; TypePointer %arrays 5 %array; SpecConstantOp %float %square 133 %factor %factor
            SpecConstantOp %int %whole 110 %square; SpecConstantComposite %int2 %pair %length %whole
            SpecConstantOp %int %either 169 %flag %8 %length; SpecConstantOp %long %high 195 %wide %32
            SpecConstantOp %int %upper 113 %high",
        body: "Bitcast %arrays %table %in; PtrAccessChain %ints %second %table %1 %0; Load %int %a %second
            CompositeExtract %int %b %pair 1",
        results: &["%a", "%b", "%either", "%upper"],
        ..Kernel::default()
    }
}

#[test]
fn constants_take_their_defaults_or_the_values_given() {
    for (arguments, results) in [
        ("", [6, 1, 3, 0]),
        ("--spec-constant 0=5 --spec-constant 1=-2.5 --spec-constant 3=-8589934592", [10, 6, 5, -2]),
        ("--spec-constant 1=0x40400000 --spec-constant 2=true", [6, 9, 8, 0]),
        ("--spec-constant 1=4", [6, 16, 3, 0]),
    ] {
        let expected = results.into_iter().flat_map(|result| [result; ITEMS]);
        Program::spirv(specializable().assemble())
            .launch("k", ITEMS, 16)
            .input(0..32)
            .expect(expected)
            .passes_on(&[&format!("bmg {arguments}")]);
    }
}

#[test]
fn ocloc_reads_the_values_from_a_file() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, bytes: &[u8]| std::fs::write(folder.path().join(name), bytes).unwrap();
    let binary = |line: &str| {
        xegen_in(folder.path(), &format!("{line} -o k.bin")).succeeded();
        std::fs::read(folder.path().join("k.bin")).unwrap()
    };
    write("k.spv", &specializable().assemble());
    write("values", b"0: 5\r\n1: 1077936128\r\n2: 0\r\n3: 5\r\n4: 9\r\n");
    let (ocloc, own) =
        ("ocloc -file k.spv -spirv_input -device bmg -spec_const values", "compile k.spv -p bmg --emit zebin");
    let specialized = binary(ocloc);
    assert!(
        specialized == binary(&format!("{own} --spec-constant 0=5 --spec-constant 1=3.0"))
            && specialized != binary(own)
    );
    write("values", b"0: 5\n1: 2.5\n");
    xegen_in(folder.path(), ocloc).failed_with(2, &["values:2", "expected an id"]);
}

#[test]
fn the_library_specializes_and_checks_its_values() {
    let compile = |input: Input, values: &[(u32, SpecConstant)]| {
        let mut options = Options::new(Platform::from_name("bmg").unwrap());
        values.iter().for_each(|&(id, value)| options.set_spec_constant(id, value));
        xegen::compile(&input, &options)
    };
    let module = || Input::memory("k.spv", specializable().assemble());
    let program = compile(module(), &[(1, SpecConstant::Float(111.0))]).unwrap();
    assert!(program.visa("k").unwrap().contains(&format!("{:#x}", 111 * 111)));
    assert!(program.ze_info().replace([' ', '\n', '-', '[', ','], "").contains("required_work_group_size:1611"));
    for (input, id, value, words) in [
        (module(), 7, SpecConstant::Integer(1), "no specialization constant 7; it has: 0, 1, 2, 3"),
        (module(), 0, SpecConstant::Integer(1 << 32), "constant 0 has the type int"),
        (module(), 0, SpecConstant::Float(0.5), "constant 0 has the type int"),
        (module(), 1, SpecConstant::Float(1e300), "constant 1 has the type float"),
        (module(), 2, SpecConstant::Integer(2), "constant 2 has the type bool"),
        (Input::memory("k.cl", ""), 0, SpecConstant::Integer(1), "only SPIR-V"),
    ] {
        let error = compile(input, &[(id, value)]).err().unwrap();
        assert!(error.kind == ErrorKind::Usage && error.message.contains(words), "{error}");
    }
}
