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
    let call = |ty, table| format!("__genisa_bfn(({ty})x[0], ({ty})x[1], ({ty})x[2], (uchar){table})");
    let expressions = ["uint", "uchar"].map(|ty| tables.map(|table| call(ty, table))).concat();
    let reference = |[a, b, c]: [u32; 3]| {
        let row = |bit: u32| (a >> bit & 1) + 2 * (b >> bit & 1) + 4 * (c >> bit & 1);
        [32, 8].map(|bits| tables.map(|table: u32| (0..bits).map(|bit| (table >> row(bit) & 1) << bit).sum())).concat()
    };
    let prelude = "G uint __genisa_bfn(uint, uint, uint, uchar); G uchar __genisa_bfn(uchar, uchar, uchar, uchar);";
    Case::each(prelude, &expressions, random_words(2, 3 * 16), reference).check(&["tgllp", "bmg"]);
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

#[test]
fn sums_and_truncations_saturate() {
    let prelude = "G int __genisa_isat(int); G uint __genisa_usat(uint); G short __genisa_isat(short); G uchar __genisa_usat(uchar);
        G uint2 __genisa_ptr_to_pair(long);";
    let expressions = [
        "__genisa_isat((int)(x[0] + x[1]))",
        "__genisa_usat(x[0] + x[1])",
        "__genisa_isat((short)((int)x[0] >> 15))",
        "__genisa_usat((uchar)(x[0] >> 23))",
        "__genisa_ptr_to_pair(upsample((int)x[0], x[1])).x",
        "__genisa_ptr_to_pair(upsample((int)x[0], x[1])).y",
    ];
    let reference = |[a, b]: [u32; 2]| {
        let short = (a as i32 >> 15).clamp(-32768, 32767);
        vec![(a as i32).saturating_add(b as i32) as u32, a.saturating_add(b), short as u32, (a >> 23).min(255), b, a]
    };
    Case::each(prelude, &expressions.map(String::from), random_words(9, 2 * 40), reference).check(&["tgllp", "bmg"]);
}

#[test]
fn pairs_of_dwords_are_long_numbers() {
    let prelude = "G uint2 __genisa_add_pair(uint, uint, uint, uint), __genisa_sub_pair(uint, uint, uint, uint), __genisa_mul_pair(uint, uint, uint, uint);";
    let halves = |name| ["x", "y"].map(|half| format!("__genisa_{name}_pair(x[0], x[1], x[2], x[3]).{half}"));
    let reference = |words: [u32; 4]| {
        let [a, b] = [0, 2].map(|at| u64::from(words[at + 1]) << 32 | u64::from(words[at]));
        [a.wrapping_add(b), a.wrapping_sub(b), a.wrapping_mul(b)]
            .into_iter()
            .flat_map(|it| [it as u32, (it >> 32) as u32])
            .collect()
    };
    Case::each(prelude, &["add", "sub", "mul"].map(halves).concat(), random_words(10, 4 * 40), reference)
        .check(&["tgllp", "bmg"]);
}
