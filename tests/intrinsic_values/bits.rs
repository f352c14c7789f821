//! Bit fields, boolean functions and dot products.

use crate::case::{Case, random_words};

#[test]
fn bit_fields_are_taken_and_put() {
    let prelude =
        "G uint __genisa_ubfe(uint, uint, uint), __genisa_ibfe(uint, uint, uint), __genisa_bfi(uint, uint, uint, uint);
        #define FIELD x[0] % 16 + 1, x[1] % 16";
    let expressions = ["__genisa_ubfe(FIELD, x[2])", "__genisa_ibfe(FIELD, x[2])", "__genisa_bfi(FIELD, x[2], x[3])"];
    let reference = |[width, offset, x, base]: [u32; 4]| {
        let (width, offset) = (width % 16 + 1, offset % 16);
        let (top, mask) = (x << (32 - width - offset), ((1 << width) - 1) << offset);
        vec![top >> (32 - width), (top as i32 >> (32 - width)) as u32, base & !mask | x << offset & mask]
    };
    Case::each(prelude, &expressions.map(String::from), random_words(1, 4 * 40), reference).check(&["tgllp", "bmg"]);
}

#[test]
fn any_boolean_function_is_computed() {
    let tables = [0x00, 0x17, 0x96, 0xca, 0xd8, 0xe1, 0xff];
    let expressions = tables.map(|table| format!("__genisa_bfn(x[0], x[1], x[2], (uchar){table})"));
    let reference = |[a, b, c]: [u32; 3]| {
        let row = |bit: u32| (a >> bit & 1) + 2 * (b >> bit & 1) + 4 * (c >> bit & 1);
        tables.iter().map(|table: &u32| (0..32).map(|bit| (table >> row(bit) & 1) << bit).sum()).collect()
    };
    Case::each("G uint __genisa_bfn(uint, uint, uint, uchar);", &expressions, random_words(2, 3 * 16), reference)
        .check(&["tgllp", "bmg"]);
}

#[test]
fn four_bytes_multiply_with_each_sign() {
    let forms = ["ss", "su", "us", "uu"];
    let prelude: String =
        forms.iter().map(|form| format!("G uint __genisa_dp4a_{form}(uint, uint, uint, bool);")).collect();
    let calls = forms
        .iter()
        .flat_map(|form| [false, true].map(|clamps| format!("__genisa_dp4a_{form}(x[0], x[1], x[2], {clamps})")));
    let reference = |[sum, a, b]: [u32; 3]| {
        let results = |form: &str| {
            let bytes = |word: u32, sign| {
                word.to_le_bytes().map(|byte| if sign == b's' { i64::from(byte as i8) } else { byte.into() })
            };
            let dot: i64 =
                bytes(a, form.as_bytes()[0]).iter().zip(bytes(b, form.as_bytes()[1])).map(|(a, b)| a * b).sum();
            let (sum, least, most) = if form == "uu" {
                (sum.into(), 0, u32::MAX.into())
            } else {
                (i64::from(sum as i32), i32::MIN.into(), i32::MAX.into())
            };
            [(sum + dot) as u32, (sum + dot).clamp(least, most) as u32]
        };
        forms.into_iter().flat_map(results).collect()
    };
    let mut input = random_words(3, 3 * 32);
    input
        .chunks_mut(3)
        .zip([0x7fff_fff0, 0x8000_0010, 0xffff_fff0].into_iter().cycle())
        .take(18)
        .for_each(|(words, sum)| words[0] = sum);
    Case::each(&prelude, &calls.collect::<Vec<_>>(), input, reference).check(&["tgllp", "bmg"]);
}
