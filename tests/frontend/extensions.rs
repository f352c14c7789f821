//! Intel's extensions to OpenCL C.

use crate::support::{Program, random, xegen_on};

fn words(count: usize) -> Vec<u32> {
    random(21).take(count).map(|bits| bits as u32).collect()
}

#[test]
fn pairs_of_sub_groups_share_a_matrix_product() {
    // Four sub-groups of 8 each give 2 rows of 32 bytes, and have 8 columns of their own.
    let (a, b) = (words(32 * 2), words(32 * 9).split_off(32));
    let expected = (0..32).flat_map(|item| {
        let (a, b) = (&a, &b);
        (0..4).map(move |row| {
            let giver = item / 16 * 16 + row / 2 * 8;
            let product = |k: usize| {
                let (left, right) = (a[(giver + k / 4) * 2 + row % 2], b[item * 8 + k / 4]);
                i32::from(left.to_le_bytes()[k % 4] as i8) * i32::from(right.to_le_bytes()[k % 4])
            };
            2 * (0..32).map(product).sum::<i32>() + item as i32
        })
    });
    let mut program = Program::opencl(
        "__attribute__((intel_reqd_sub_group_size(8))) kernel void k(global int2 *a, global uint8 *b, global int4 *out) {
            int i = get_global_id(0);
            int4 once = intel_sub_group_i8_u8_split_matrix_mad_k32(a[i], b[i], (int4)i);
            out[i] = intel_sub_group_i8_u8_split_matrix_mad_k32(a[i], b[i], once);
        }
        __attribute__((intel_reqd_sub_group_size(8))) kernel void halves(global float2 *out) {
            int i = get_global_id(0), a = as_int((ushort2)(i < 8 ? 0x3c00 : 0x4000));
            out[i] = intel_sub_group_f16_f16_split_matrix_mad_k16(a, (int8)0x42004200, (float2)i);
        }",
    );
    program.launch("k", 32, 32).input(a.iter().map(|&word| word as i32)).input(b.clone()).expect(expected);
    program.launch("halves", 16, 16).expect((0..16u8).flat_map(|item| [48.0, 96.0].map(|sum| sum + f32::from(item))));
    program.passes_on(&["dg2", "dg2 --compiler igc"]);
    assert!(
        program.launch("halves", 8, 8).expect([0f32; 16]).run("dg2").out.contains("not all threads reach this dpasw")
    );
}

#[test]
fn extended_block_reads_return_their_blocks() {
    let matrix = words(32 * 32);
    let byte = |row: usize, column: usize| u32::from(matrix[row * 32 + column / 4].to_le_bytes()[column % 4]);
    let half = |row, column: usize| byte(row, 2 * column) | byte(row, 2 * column + 1) << 8;
    let expected = (0..16).flat_map(|lane| {
        [
            half(2, 16 + lane),
            half(4, 16 + lane),
            (0..4).map(|n| byte(9 + n, lane) << (8 * n)).sum(),
            half(7, lane) | half(8, lane) << 16,
            matrix[(1 + lane) * 32 + 6],
            matrix[(1 + lane) * 32 + 2],
            matrix[(1 + lane) * 32 + 5],
            matrix[(1 + lane) * 32] ^ matrix[(1 + lane) * 32 + 6],
        ]
    });
    let source = |attribute: &str| {
        format!(
            "#define READ(name) intel_subgroup_block_read_##name(in, 128, 32, 128, (int2)(0, 1))
            {attribute} kernel void k(global uint *in, global uint8 *out) {{
                uint8 wide = as_uint8(READ(transpose_u64_k4));
                out[get_global_id(0)] = (uint8)(READ(u8_m2k32v2).s3, READ(u16_m8k16v2).sb, READ(transform_u8_k32).s2,
                    READ(transform_u16_k16).s3, READ(transpose_u32_k8).s6, wide.s2, wide.s5, wide.s0 ^ wide.s6);
            }}"
        )
    };
    let (sixteen, expected) = ("__attribute__((intel_reqd_sub_group_size(16)))", expected.collect::<Vec<_>>());
    for (attribute, targets) in
        [(sixteen, &["pvc", "bmg --compiler igc", "bmg --compiler igc-spirv"][..]), ("", &["bmg"])]
    {
        Program::opencl(source(attribute))
            .launch("k", 16, 16)
            .input(matrix.clone())
            .expect(expected.clone())
            .passes_on(targets);
    }
    xegen_on("k.cl", source(&sixteen.replace("16", "32")), "compile k.cl -p bmg").failed_with(1, &["sub-groups of 16"]);
}

#[test]
fn media_blocks_are_read_and_written() {
    let image = |direction: &str, index: u32, texels: &[u32]| {
        let texels: Vec<_> = texels.iter().map(u32::to_string).collect();
        format!(
            "arg_{direction}: {index} image uint {} image_type 2d image_width 8 image_height 4 image_channel_order R \
             image_channel_data_type UNSIGNED_INT32",
            texels.join(" ")
        )
    };
    // A block of 4 by 4 from column 2 becomes two rows of 8, and each of those is written twice.
    let texels = words(32);
    let block: Vec<u32> = (0..32).map(|n| texels[n % 16 / 4 * 8 + 2 + n % 4]).collect();
    Program::opencl(
        "__attribute__((intel_reqd_sub_group_size(8))) kernel void k(read_only image2d_t in, write_only image2d_t out) {
            uint2 block = intel_sub_group_media_block_read_ui2((int2)(8, 0), 4, 4, in);
            intel_sub_group_media_block_write_ui2((int2)(0, 0), 8, 2, block, out);
            intel_sub_group_media_block_write_us4((int2)(0, 2), 16, 2, intel_sub_group_media_block_read_us4((int2)(8, 0), 8, 4, in), out);
        }",
    )
    .launch("k", 8, 8)
    .line(&image("in", 0, &texels))
    .line(&image("out", 1, &block))
    .passes_on(&["tgllp", "mtl", "dg2 --compiler igc", "dg2 --compiler igc-spirv"]);
}

#[test]
fn a_matrix_product_for_another_sub_group_size_is_refused() {
    for (a, right, wrong) in [("int", "dg2", "bmg"), ("short", "bmg", "dg2")] {
        let source = format!(
            "kernel void k(global {a} *a, global int8 *b, global int *c) {{ *c = intel_sub_group_i8_i8_matrix_mad_k32(*a, *b, *c); }}"
        );
        xegen_on("k.cl", &source, &format!("compile k.cl -p {right}")).succeeded();
        xegen_on("k.cl", &source, &format!("compile k.cl -p {wrong}")).failed_with(1, &["a matrix product needs SIMD"]);
    }
}

#[test]
fn forms_that_only_intels_compiler_declares_compute() {
    let image = "image_type 2d image_width 2 image_height 1 image_channel_order R image_channel_data_type FLOAT";
    Program::opencl(
        "__attribute__((intel_reqd_sub_group_size(16))) kernel void k(global ulong *in, global ulong *out, read_write image2d_t image) {
            int i = get_global_id(0);
            out[i] = intel_sub_group_block_read_ul16(in).sd + native_sqrt((double2)(i * i)).y + native_recip(0.5f);
            if (i < 2) write_imagef(image, (int2)(i, 0), 0, (float4)(i + 5));
        }",
    )
    .launch("k", 16, 16)
    .input(0..256u64)
    .expect((0..16u64).map(|lane| 13 * 16 + 2 * lane + 2))
    .line(&format!("arg_out: 2 image float 5 6 {image}"))
    .passes_on(&["bmg", "mtl"]);
    let source = "kernel void k(global int *out) { out[get_global_id(0)] = ctz(get_global_id(0) + 3); }";
    Program::opencl(source).launch("k", 2, 2).expect([0, 2]).passes_on(&["bmg -cl-std=CL1.2"]);
}

#[test]
fn each_extension_that_ocloc_lists_has_its_macro() {
    for platform in ["tgllp", "dg2", "mtl", "pvc", "lnl", "bmg", "ptl"] {
        let (ocloc, folder) = (dirs::cache_dir().unwrap().join("current-igc/bin/ocloc"), tempfile::tempdir().unwrap());
        let mut query = std::process::Command::new(ocloc);
        let listed =
            query.args(["query", "CL_DEVICE_EXTENSIONS", "-device", platform]).current_dir(&folder).output().unwrap();
        let names: Vec<_> = str::from_utf8(&listed.stdout).unwrap().split_whitespace().collect();
        assert!(names.len() > 50);
        let checks: String = names.iter().map(|name| format!("#ifndef {name}\n#error {name}\n#endif\n")).collect();
        xegen_on("k.cl", checks + "kernel void k() {}", &format!("compile k.cl -p {platform}")).succeeded();
    }
}
