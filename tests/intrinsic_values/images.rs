//! Blocks of images, and images that differ from lane to lane.

use crate::case::{Case, list, random_words};

fn image(direction: &str, index: usize, width: usize, texels: &[u32]) -> String {
    let shape = format!("image_type 2d image_width {width} image_height {}", texels.len() / width);
    format!(
        "arg_{direction}: {index} image uint {} {shape} image_channel_order R image_channel_data_type UNSIGNED_INT32",
        list(texels)
    )
}

#[test]
fn blocks_of_an_image_are_read_and_written() {
    for lanes in [16, 32] {
        let (texels, width) = (random_words(1, 9 * (lanes + 2)), lanes + 2);
        let block: Vec<u32> = texels.chunks(width).skip(1).flat_map(|row| row[2..].to_vec()).collect();
        let body = "uint8 rows = intel_sub_group_block_read8(from, (int2)(8, in[0]));
            intel_sub_group_block_write8(to, (int2)(0), rows);
            out[i] = rows.s7;";
        let more = vec![
            ("read_only image2d_t from", image("in", 2, width, &texels)),
            ("write_only image2d_t to", image("out", 3, lanes, &block)),
        ];
        let case = Case { more, ..Case::new("", body, lanes, vec![1], block[7 * lanes..].to_vec()) }
            .in_sub_groups_of(lanes as u32);
        case.check(&["tgllp", "dg2", "bmg"]);
        if lanes == 16 {
            case.check_with_igc("tgllp");
        }
    }
}

/// OpenCL C has no variables of image type, so `launder` turns each into a plain handle.
#[test]
fn each_lane_reads_its_own_image() {
    let prelude = "typedef __attribute__((address_space(393468))) void *surface;
        G surface __genisa_launder(read_only image2d_t);
        G float4 __genisa_ldptr(int, int, int, int, surface, surface, int, int, int);";
    let body = "surface first = __genisa_launder(a), second = __genisa_launder(b);
        out[i] = as_uint(__genisa_ldptr(i, 0, 0, 0, 0, in[i] & 1 ? first : second, 0, 0, 0).x);";
    let [input, a, b] = [2, 3, 4].map(|seed| random_words(seed, 40));
    let expected = (0..40).map(|i| if input[i] & 1 == 1 { a[i] } else { b[i] }).collect();
    let more =
        vec![("read_only image2d_t a", image("in", 2, 40, &a)), ("read_only image2d_t b", image("in", 3, 40, &b))];
    Case { more, ..Case::new(prelude, body, 40, input, expected) }.check(&["tgllp", "dg2", "bmg"]);
}

/// Its elements are dealt out to the lanes in turn.
#[test]
fn a_rectangle_of_an_image_is_read_and_written() {
    let prelude = "G uint2 __genisa_MediaBlockRead(read_only image2d_t, int, int, int, int, int);
        G void __genisa_MediaBlockWrite(write_only image2d_t, int, int, int, int, int, uint2);";
    let body = "uint2 block = __genisa_MediaBlockRead(from, 8, in[0], 0, 4, 8);
        __genisa_MediaBlockWrite(to, 0, 0, 1, 8, 4, block);
        out[i] = block.x, out[16 + i] = block.y;";
    let texels = random_words(5, 7 * 10);
    let block: Vec<u32> = texels.chunks(7).skip(1).take(8).flat_map(|row| row[2..6].to_vec()).collect();
    let more = vec![
        ("read_only image2d_t from", image("in", 2, 7, &texels)),
        ("write_only image2d_t to", image("out", 3, 8, &block)),
    ];
    Case { more, ..Case::new(prelude, body, 16, vec![1], block) }.in_sub_groups_of(16).check(&["tgllp", "bmg"]);
}

/// A row takes the next power of two of bytes, and at least four.
#[test]
fn the_rows_of_a_rectangle_are_padded() {
    let (texels, widths) = (random_words(6, 20 * 32), [4usize, 5, 8, 9, 16, 17, 32, 33, 64]);
    let bytes: Vec<u8> = texels.iter().flat_map(|it| it.to_le_bytes()).collect();
    let (mut body, mut expected) = (String::new(), Vec::new());
    for (index, width) in widths.into_iter().enumerate() {
        let pitch = width.next_power_of_two();
        body += &format!(
            "{{ uchar8 block = __genisa_MediaBlockRead(from, 4, 0, 0, {width}, {});
            for (int e = 0; e < 8; e++) out[{index} * 128 + 16 * e + i] = (16 * e + i) % {pitch} < {width} ? block[e] : 0; }}\n",
            128 / pitch
        );
        expected.extend(
            (0..128).map(|at| if at % pitch < width { bytes[at / pitch * 80 + 4 + at % pitch].into() } else { 0 }),
        );
    }
    let prelude = "G uchar8 __genisa_MediaBlockRead(read_only image2d_t, int, int, int, int, int);";
    let more = vec![("read_only image2d_t from", image("in", 2, 20, &texels))];
    Case { more, ..Case::new(prelude, &body, 16, vec![0], expected) }.in_sub_groups_of(16).check(&["tgllp"]);
}
