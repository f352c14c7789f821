//! Chains of matrix products, and the dummies that go before them where fused threads share the unit.

use crate::simulate::folder_with;
use crate::{said, xegen};

const TRIPS: i32 = 3;

/// Each byte of the three left matrices is 1, 2 or 3, and each of the right one is the trip's number, from 1 on.
fn source(lanes: i32) -> String {
    let (left, ones) = if lanes == 8 { ("int8", 0x0101_0101) } else { ("short8", 0x0101) };
    let sum = |factor: i32| 32 * factor * (1..=TRIPS).sum::<i32>();
    format!(
        "/*!\n[config]\nglobal_size: {lanes} 0 0\nlocal_size: {lanes} 0 0\nkernel_name: k\n[test]
        arg_out: 0 buffer int[{}] repeat {}\narg_in: 1 int {TRIPS}\n!*/
        __attribute__((intel_reqd_sub_group_size({lanes}))) kernel void k(global int8 *out, int trips) {{
            int8 a = 0, b = 0, c = 0;
            for (int trip = 1; trip <= trips; trip++) {{
                int8 right = 0x01010101 * trip + (int8)(1, 2, 3, 4, 5, 6, 7, 8) * (int)(get_global_id(0) >> 8);
                a = intel_sub_group_i8_i8_matrix_mad_k32(({left}){ones}, right, a);
                b = intel_sub_group_i8_i8_matrix_mad_k32(({left})(2 * {ones}), right, b);
                c = intel_sub_group_i8_i8_matrix_mad_k32(({left})(3 * {ones}), right, c);
            }}
            out[get_global_id(0)] = a + 1000 * b - c;
        }}",
        8 * lanes,
        sum(1) + 1000 * sum(2) - sum(3),
    )
}

#[test]
fn products_of_one_right_matrix_are_a_chain() {
    for (platform, lanes, expected) in [("dg2", 8, "daa."), ("pvc", 16, "aa."), ("bmg", 16, "aa.")] {
        let folder = folder_with(&source(lanes));
        for finalizer in ["intel", "xegen"] {
            let options = format!("k.cl -p {platform} --finalizer {finalizer}");
            let (_, message) = said(folder.path(), &format!("test {options} --native"));
            assert!(message.ends_with("1 passed, 0 failed, 0 skipped\n"), "{options}: {message}");
            xegen(folder.path(), &format!("compile {options} --emit zebin -o k.bin"));
            assert_eq!(said(folder.path(), "verify k.bin"), (0, String::new()), "{options}");
        }
        let kind = |line: &str| match (line.contains(" null:"), line.contains("Atomic")) {
            (true, true) => 'd',
            (_, true) => 'a',
            _ => '.',
        };
        let listing = xegen(folder.path(), "disassemble k.bin").1;
        assert_eq!(
            listing.lines().filter(|it| it.contains("dpas")).map(kind).collect::<String>(),
            expected,
            "{listing}"
        );
    }
}
