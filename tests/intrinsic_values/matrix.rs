//! Matrix products and 2D blocks.

use half::{bf16, f16};

use crate::case::{Case, random_words};

fn vector(scalar: &str, count: usize) -> String {
    if count == 1 { scalar.to_owned() } else { format!("{scalar}{count}") }
}

/// Loads `count` elements, a row of all lanes after another.
fn load(scalar: &str, count: usize, word: usize, lanes: usize) -> String {
    let elements: Vec<_> =
        (0..count).map(|row| format!("((global const {scalar} *)(in + {word}))[{row} * {lanes} + i]")).collect();
    format!("({})({})", vector(scalar, count), elements.join(", "))
}

/// Packs numbers of a format into words, the first lowest.
fn pack(format: &str, numbers: impl Iterator<Item = i32>) -> Vec<u32> {
    let bits = format.trim_start_matches(char::is_alphabetic).parse::<usize>().unwrap();
    let encode = |number: i32| match format {
        "f16" => f16::from_f32(number as f32).to_bits().into(),
        "bf16" => bf16::from_f32(number as f32).to_bits().into(),
        "tf32" | "f32" => (number as f32).to_bits(),
        _ => number as u32 & u32::MAX >> (32 - bits),
    };
    let fields: Vec<u32> = numbers.map(encode).collect();
    fields
        .chunks(32 / bits)
        .map(|fields| fields.iter().enumerate().map(|(at, field)| field << (at * bits)).sum())
        .collect()
}

/// Small integers, which every format holds and multiplies exactly.
fn product(lanes: usize, [a_format, b_format]: [&str; 2], depth: usize, rows: usize) -> Case {
    let numbers = |format: &str, seed, count| -> Vec<i32> {
        let span = if format.ends_with("i2") || format.ends_with("u2") { 4 } else { 16 };
        random_words(seed, count)
            .iter()
            .map(|word| (word % span) as i32 - if format.starts_with('u') { 0 } else { span as i32 / 2 })
            .collect()
    };
    let (a, b, sum) =
        (numbers(a_format, 1, rows * depth), numbers(b_format, 2, depth * lanes), numbers("i8", 3, rows * lanes));
    let dot =
        |at: usize| sum[at] + (0..depth).map(|k| a[at / lanes * depth + k] * b[k * lanes + at % lanes]).sum::<i32>();
    let (sum_format, sum_type) = if a_format.contains('f') { ("f32", "float") } else { ("i32", "int") };

    let columns: Vec<_> = (0..lanes).map(|lane| pack(b_format, (0..depth).map(|k| b[k * lanes + lane]))).collect();
    let b_words = columns[0].len();
    let mut input = pack(sum_format, sum.iter().copied());
    input.extend((0..b_words).flat_map(|row| columns.iter().map(move |column| column[row])));
    let a_start = input.len();
    input.extend(pack(a_format, a.iter().copied()));
    let a_bytes = 4 * (input.len() - a_start);
    input.resize(input.len() + lanes, 0);

    let sign = |format: &str| if format.starts_with('u') { "u" } else { "" };
    let (a_value, b_type) = match a_format {
        "tf32" => (load("float", rows.div_ceil(2), a_start, lanes), "float".to_owned()),
        _ => {
            let scalar = ["char", "short", "int"][(a_bytes / rows / lanes).ilog2() as usize];
            (load(&format!("{}{scalar}", sign(a_format)), rows, a_start, lanes), format!("{}int", sign(b_format)))
        }
    };
    let (b_value, sum_value) = (load(&b_type, b_words, rows * lanes, lanes), load(sum_type, rows, 0, lanes));
    let body = format!(
        "union {{ {} all; uint rows[{rows}]; }} result = {{intel_sub_group_{a_format}_{b_format}_matrix_mad_k{depth}({a_value}, {b_value}, {sum_value})}};
        for (int row = 0; row < {rows}; row++) out[row * {lanes} + i] = result.rows[row];",
        vector(sum_type, rows)
    );
    Case::new("", &body, lanes, input, pack(sum_format, (0..rows * lanes).map(dot))).in_sub_groups_of(lanes as u32)
}

#[test]
fn matrices_multiply_in_every_precision() {
    let forms = [
        (["i8", "i8"], 32, 8),
        (["u8", "i8"], 32, 1),
        (["i8", "u4"], 32, 2),
        (["i4", "i8"], 32, 4),
        (["u4", "u4"], 64, 8),
        (["i2", "i4"], 64, 4),
        (["u8", "i2"], 32, 8),
        (["f16", "f16"], 16, 8),
        (["bf16", "bf16"], 16, 2),
    ];
    for (formats, depth, rows) in forms {
        product(8, formats, depth, rows).check(&["dg2"]);
        product(16, formats, depth, rows).check(&["bmg"]);
    }
    product(16, ["tf32", "tf32"], 8, 8).check(&["pvc", "bmg"]).check_with_igc("bmg");
    product(16, ["i8", "u4"], 32, 2).check_with_igc("bmg");
    product(8, ["bf16", "bf16"], 16, 8).check_with_igc("dg2");
}

/// The input as a matrix of 40 rows of 128 bytes, read at a corner from which part of some blocks lies outside.
const ROW_BYTES: usize = 128;
const ROWS: usize = 40;
const CORNER: (usize, usize) = (8, 12);

/// `place` gives the bytes of a lane's element: each as a block, and a row and a byte within it.
fn block_read(
    name: &str,
    scalar: &str,
    count: usize,
    bytes: usize,
    place: impl Fn(usize, usize) -> Vec<(usize, usize)>,
) -> Case {
    let input = random_words(4, ROWS * ROW_BYTES / 4);
    let matrix: Vec<u8> = input.iter().flat_map(|word| word.to_le_bytes()).collect();
    let byte = |(row, column): (usize, usize)| {
        let (row, column) = (CORNER.1 + row, CORNER.0 * bytes + column);
        if row < ROWS && column < ROW_BYTES { u32::from(matrix[row * ROW_BYTES + column]) } else { 0 }
    };
    let expected = (0..count * 16)
        .map(|at| place(at / 16, at % 16).into_iter().rev().fold(0, |word, spot| word << 8 | byte(spot)));
    let body = format!(
        "{scalar} data[{count}];
        intel_sub_group_2d_block_{name}((global void *)in, {ROW_BYTES}, {ROWS}, {ROW_BYTES}, (int2){CORNER:?}, data);
        for (int e = 0; e < {count}; e++) out[e * 16 + i] = data[e];"
    );
    Case::new("", &body, 16, input.clone(), expected.collect()).in_sub_groups_of(16)
}

#[test]
fn blocks_are_read_plain_interleaved_and_transposed() {
    let run = |row, first: usize, bytes| (first..first + bytes).map(|column| (row, column)).collect();
    let cases = [
        block_read("read_32b_8r16x1c", "uint", 8, 4, |element, lane| run(element, 4 * lane, 4)),
        block_read("read_16b_32r16x2c", "ushort", 64, 2, |element, lane| {
            run(element % 32, 32 * (element / 32) + 2 * lane, 2)
        }),
        block_read("read_16b_1r16x2c", "ushort", 2, 2, |block, lane| run(0, 32 * block + 2 * lane, 2)),
        block_read("read_8b_1r32x1c", "ushort", 1, 1, |_, lane| run(0, 2 * lane, 2)),
        block_read("read_transform_8b_32r16x1c", "uint", 8, 1, |element, lane| {
            (0..4).map(|row| (4 * element + row, lane)).collect()
        }),
        block_read("read_transpose_32b_16r8x1c", "uint", 8, 4, |element, lane| run(lane, 4 * element, 4)),
        block_read("read_8b_1r32x2c", "ushort", 2, 1, |block, lane| run(0, 32 * block + 2 * lane, 2)),
    ];
    for case in &cases {
        case.check(&["pvc", "bmg"]);
    }
    cases[2].check_with_igc("bmg");
    cases[4].check_with_igc("bmg");
}

#[test]
fn two_blocks_of_eight_dwords_each_start_a_register() {
    let case =
        block_read("", "", 2, 4, |block, lane| (0..4).map(|byte| (0, 32 * block + 4 * (lane % 8) + byte)).collect());
    let (x, y) = CORNER;
    let body = format!(
        "uint2 data = __genisa_LSC2DBlockRead((long)in, 127, 39, 127, {x}, {y}, 32, 8, 1, 2, false, false, 0);
        data = (uint2)(sub_group_shuffle(data.x, i % 8), sub_group_shuffle(data.y, i % 8));
        out[i] = data.x, out[16 + i] = data.y;"
    );
    let prelude = format!("G uint2 __genisa_LSC2DBlockRead(long, {}bool, bool, int);", "int, ".repeat(9));
    Case { prelude, body, ..case }.check(&["bmg"]);
}

#[test]
fn blocks_of_narrow_elements_are_transposed() {
    for (bytes, width) in [(2, 4), (2, 8), (2, 16), (1, 4), (1, 8), (1, 16)] {
        let (rows, (x, y)) = (2 / bytes, CORNER);
        let place =
            |column: usize, lane| (0..2).map(|at| (rows * lane + at / bytes, bytes * column + at % bytes)).collect();
        let shape = format!("{}, {width}, {}, 1, true, false, 0", 8 * bytes, 16 * rows);
        let case = Case {
            prelude: format!("G ushort{width} __genisa_LSC2DBlockRead(long, {}bool, bool, int);", "int, ".repeat(9)),
            body: format!(
                "ushort{width} data = __genisa_LSC2DBlockRead((long)in, 127, 39, 127, {x}, {y}, {shape});
                for (int e = 0; e < {width}; e++) out[e * 16 + i] = data[e];"
            ),
            ..block_read("", "", width, bytes, place)
        };
        case.check(&["bmg"]);
    }
}

#[test]
fn blocks_move_through_descriptors() {
    let prelude = "G long __genisa_LSC2DBlockCreateAddrPayload(long, int, int, int, int, int, int, int, int), __genisa_LSC2DBlockCopyAddrPayload(long);
        G void __genisa_LSC2DBlockSetAddrPayloadField(long, int, int, bool), __genisa_LSC2DBlockSetAddrPayloadField(long, int, long, bool);
        G uint4 __genisa_LSC2DBlockReadAddrPayload(long, int, int, int, int, int, int, bool, bool, int);
        G void __genisa_LSC2DBlockWriteAddrPayload(long, int, int, int, int, int, int, bool, bool, int, uint4);
        #define SHAPE 32, 16, 4, 1, false, false, 0";
    // Copies the right half of a matrix of 32 columns to one of 16, four rows at a time.
    let body = "long from = __genisa_LSC2DBlockCreateAddrPayload((long)in, 127, 11, 127, 0, 0, 16, 4, 1);
        long to = __genisa_LSC2DBlockCopyAddrPayload(from);
        __genisa_LSC2DBlockSetAddrPayloadField(to, 1, (long)out, false);
        __genisa_LSC2DBlockSetAddrPayloadField(to, 4, 63, false);
        __genisa_LSC2DBlockSetAddrPayloadField(to, 2, 63, false);
        for (int row = 0; row < in[0]; row += 4) {
            __genisa_LSC2DBlockWriteAddrPayload(to, 0, 0, SHAPE, __genisa_LSC2DBlockReadAddrPayload(from, 16, 0, SHAPE));
            __genisa_LSC2DBlockSetAddrPayloadField(from, 6, 4, true);
            __genisa_LSC2DBlockSetAddrPayloadField(to, 6, row + 4, false);
        }";
    let mut input = random_words(5, 12 * 32);
    input[0] = 12;
    let expected = input.chunks(32).flat_map(|row| row[16..].to_vec()).collect();
    Case::new(prelude, body, 16, input, expected).in_sub_groups_of(16).check(&["pvc", "bmg"]);
}

#[test]
fn an_offset_too_large_for_the_message_moves_the_descriptor() {
    let prelude = "G long __genisa_LSC2DBlockCreateAddrPayload(long, int, int, int, int, int, int, int, int);
        G uint4 __genisa_LSC2DBlockReadAddrPayload(long, int, int, int, int, int, int, bool, bool, int);
        G void __genisa_LSC2DBlockWriteAddrPayload(long, int, int, int, int, int, int, bool, bool, int, uint4);
        #define SHAPE 32, 16, 4, 1, false, false, 0";
    let body = "long from = __genisa_LSC2DBlockCreateAddrPayload((long)in, 127, 11, 127, -1000, -2000, 16, 4, 1);
        long to = __genisa_LSC2DBlockCreateAddrPayload((long)out, 63, 3, 63, 700, 900, 16, 4, 1);
        __genisa_LSC2DBlockWriteAddrPayload(to, -700, -900, SHAPE, __genisa_LSC2DBlockReadAddrPayload(from, 1008, 2003, SHAPE));";
    let input = random_words(7, 12 * 32);
    let expected = input.chunks(32).skip(3).take(4).flat_map(|row| row[8..24].to_vec()).collect();
    Case::new(prelude, body, 16, input, expected).in_sub_groups_of(16).check(&["pvc", "bmg"]);
}

#[test]
fn blocks_are_written() {
    let body = "ushort rows[4];
        for (int row = 0; row < 4; row++) rows[row] = ((global const ushort *)in)[16 * row + i];
        for (int x = 0; x < 32; x += 16) intel_sub_group_2d_block_write_16b_4r16x1c(out, 64, 3, 64, (int2)(x, 0), rows);
        intel_sub_group_2d_block_prefetch_16b_4r16x1c(out, 64, 3, 64, (int2)(0));";
    let input = random_words(6, 4 * 8);
    let expected = input.chunks(8).take(3).flat_map(|row| row.repeat(2)).collect();
    Case::new("", body, 16, input, expected).in_sub_groups_of(16).check(&["pvc", "bmg"]).check_with_igc("bmg");
}
