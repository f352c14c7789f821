//! Each restriction has code that breaks it.

use std::collections::BTreeSet;

use xegen::internals::native::Code;

use crate::{ROOT, intel};

const END: &str = "(W) send.gtwy (1|M0) null r127 null:0 0x0 0x2000010 {$9,EOT}";

/// The rule, the platform, and instructions with `;` between them.
const CASES: &[(&str, &str, &str)] = &[
    ("extended_code", "bmg", "send.ugm (1|M0) r2 r4 null:0 0xB000 0x2100403 {$0}"),
    ("discarding_fence", "bmg", "(W) send.ugm (1|M0) r2 r0 null:0 0x0 0x210301f {$0}"),
    ("sampler_length", "dg2", "send.smpl (16|M0) r2 r10 r20:10 0x0 0x4844000 {$0}"),
    ("lane_group", "bmg", "mov (16|M8) r2.0<1>:d r4.0<1;1,0>:d"),
    ("null_source", "bmg", "add (16|M0) r2.0<1>:d null<0;1,0>:d r4.0<1;1,0>:d"),
    ("element_alignment", "tgllp", "mov (1|M0) r2.0<1>:d r4.0<0;1,0>:d"),
    ("row_width", "tgllp", "mov (4|M0) r2.0<1>:d r4.0<8;8,1>:d"),
    ("message_lanes", "cri", "sendg.ugm (32|M0) r2 r4:2 null:0 0x9000 {$0}"),
    ("flat_region", "cri", "add (16|M0) r2.0<1>:d r4.0<1;1,0>:d r6.0<1;1,0>:d"),
    ("product_order", "cri", "mul (16|M0) r2.0<1>:d r4.0<2;1,0>:w r6.0<1;1,0>:d"),
    ("whole_table", "cri", "shfl.idx4 (16|M0) r2.0<1>:ud r4.1<1;1,0>:ud r6.0<4;1,0>:ub"),
    ("single_element_row", "tgllp", "mov (8|M0) r2.0<1>:d r4.0<1;1,1>:d"),
    ("row_in_register", "tgllp", "mov (8|M0) r2.0<1>:d r4.4<8;8,1>:d"),
    ("second_row_in_register", "tgllp", "add (8|M0) r2.0<1>:d r6.0<8;8,1>:d r4.4<8;8,1>:d"),
    ("source_span", "dg2", "mov (16|M0) r2.0<1>:d r4.0<2;1,0>:d"),
    ("destination_span", "dg2", "mov (16|M0) r2.1<1>:d r6.0<1;1,0>:d"),
    ("packed_bytes", "tgllp", "add (8|M0) r2.0<1>:b r4.0<8;8,1>:b 1:w"),
    ("narrow_destination", "bmg", "mov (16|M0) r2.0<1>:w r4.0<1;1,0>:d"),
    ("narrow_alignment", "bmg", "mov (16|M0) r2.1<2>:w r4.0<1;1,0>:d"),
    ("vector_immediate", "bmg", "mov (8|M0) r2.2<1>:w 0x76543210:v"),
    ("lane_position", "bmg", "add (8|M0) r2.0<1>:f r4.1<1;1,0>:f 1.0:f"),
    ("row_addresses", "dg2", "mov (8|M0) r2.0<1>:f r[a0.0]<1,0>:f"),
    ("byte_row_addresses", "bmg", "mov (16|M0) r2.0<1>:w r[a0.0]<1,0>:b"),
    ("word_regions", "bmg", "mov (16|M0) r2.0<1>:w r4.0<4;1,0>:w"),
    ("doubles", "dg2", "mov (4|M0) r2.0<1>:df r4.0<1;1,0>:df"),
    ("long_integers", "mtl", "mov (4|M0) r2.0<1>:q r4.0<1;1,0>:q"),
    ("distant_conversion", "bmg", "mov (1|M0) r2.0<1>:q r4.0<0;1,0>:b"),
    ("half_conversion", "bmg", "mov (16|M0) r2.0<1>:hf r4.0<1;1,0>:w"),
    ("mixed_sources", "tgllp", "add (8|M0) r2.0<1>:f r4.0<8;8,1>:f r6.0<8;8,1>:d"),
    ("ternary_conversion", "bmg", "mad (16|M0) r2.0<1>:f r4.0<1;0>:f r5.0<1;0>:f r6.0<1>:f"),
    ("ternary_result", "tgllp", "mad (1|M0) r2.0<1>:f r4.0<0;0>:f r5.0<0;0>:f r6.0<0>:f"),
    ("bit_operands", "bmg", "and (16|M0) r2.0<1>:f r4.0<1;1,0>:f r6.0<1;1,0>:f"),
    ("product_order", "bmg", "mul (16|M0) r2.0<1>:d r4.0<2;1,0>:w r6.0<1;1,0>:d"),
    ("dword_product", "dg2", "mul (8|M0) r2.0<1>:d r4.0<1;1,0>:d r6.0<1;1,0>:d"),
    ("saturated_product", "bmg", "mul (16|M0) (sat)r2.0<1>:d r4.0<1;1,0>:d 3:w"),
    ("integer_mad", "bmg", "mad (16|M0) r2.0<1>:d r4.0<1;0>:d r5.0<1;0>:d r6.0<1>:d"),
    ("comparison", "bmg", "cmp (16|M0) (eq)f0.0 r2.0<1>:d r4.0<1;1,0>:d 0:w"),
    ("selection", "bmg", "sel (16|M0) r2.0<1>:d r4.0<1;1,0>:d 0:w"),
    ("conditional_selection", "bmg", "csel (16|M0) (eq)f0.0 r2.0<1>:d r4.0<1;0>:d r5.0<1;0>:d r6.0<2>:w"),
    ("math_registers", "bmg", "math.inv (16|M0) acc0.0<1>:f r4.0<1;1,0>:f"),
    ("math_types", "bmg", "math.inv (16|M0) r2.0<1>:f r4.0<2;1,0>:hf"),
    ("three_integers", "bmg", "add3 (16|M0) r2.0<1>:f r4.0<1;0>:f r5.0<1;0>:f r6.0<1>:f"),
    ("matrix_shape", "bmg", "dpas.8x8 (8|M0) r20:f r20:f r40:hf r60.0:hf"),
    ("scalar_register", "ptl", "mov (1|M0) s0.0<1>:ud r4.0<0;1,0>:ud"),
    ("message_lanes", "dg2", "send.ugm (32|M0) r12 r2 null:0 0x0 0x8200580"),
    ("message_payload", "bmg", "send.ugm (16|M0) r12 r2 null:0 0x0 0x100580"),
    ("payload_overlap", "bmg", "send.ugm (16|M0) null r2 r3:1 0x0 0x4000584"),
    ("unwritten_descriptor", "tgllp", "nop; send.dc1 (8|M0) null r20 r98 0x140 a0.0"),
    ("own_token", "bmg", "send.ugm (16|M0) r12 r2 null:0 0x0 0x4100580"),
    ("last_answer", "bmg", "(W) send.gtwy (1|M0) r2 r127 null:0 0x0 0x2100010 {EOT}"),
    ("last_payload", "dg2", "(W) send.gtwy (1|M0) null r2 null:0 0x0 0x2000010 {EOT}"),
    ("answer_overlap", "pvc", "send.ugm (16|M0) r3 r2 null:0 0x0 0x4100580"),
    ("sampler_header", "bmg", "send.smpl (16|M0) r12 r2 null:0 0x0 0x4438000"),
    (
        "writes_before_end",
        "tgllp",
        "send.dc1 (16|M0) null r2 r4 0x80 0x4025e00; (W) send.ts (1|M0) null r127 null 0x0 0x2000010 {EOT}",
    ),
    ("fence_before_end", "dg2", "send.ugm (8|M0) null r2 r4:1 0x0 0x4000584; END"),
    ("fence_action", "dg2", "(W) send.ugm (1|M0) r2 r0 null:0 0x0 0x210061f"),
    ("register_count", "bmg", "mov (32|M0) r127.0<1>:d r4.0<1;1,0>:d"),
    ("token_count", "bmg", "sync.nop null {$16.dst}"),
    ("jump_order", "bmg", "(f0.0) goto (16|M0) FAR NEAR; NEAR:; join (16|M0) FAR; FAR:; nop"),
];

fn broken_rules(rule: &str, platform: &str, text: &str) -> BTreeSet<String> {
    let (platform, text) = (platform.parse().unwrap(), text.replace("END", END).replace("; ", "\n") + "\n");
    let bytes = intel::assemble(&text, platform).unwrap_or_else(|said| panic!("{rule}: {said}"));
    let mut code = Code::decode(&bytes, platform).unwrap_or_else(|why| panic!("{rule}: {why}"));
    // The assembler has no words for these.
    let first = &mut code.instructions[0].instruction;
    match rule {
        "element_alignment" => first.operands[1].byte = 2,
        "ternary_conversion" => first.operands[0].r#type = xegen::internals::native::NativeType::D,
        "ternary_result" => first.operands[0].byte = 4,
        "message_lanes" => first.lanes = 64,
        "flat_region" => first.operands[2].vertical = 255,
        "scalar_register" => first.operands[1].negated = true,
        "comparison" => first.condition = xegen::internals::native::NativeCondition::None,
        _ => {}
    }
    code.verify(128).unwrap().into_iter().map(|finding| finding.rule).collect()
}

#[test]
fn each_restriction_can_be_broken() {
    let missed: Vec<_> =
        CASES.iter().filter(|(rule, platform, text)| !broken_rules(rule, platform, text).contains(*rule)).collect();
    assert!(missed.is_empty(), "{missed:#?}");

    let page = std::fs::read_to_string(format!("{ROOT}/docs/reference/native.md")).unwrap();
    let table = page.split("## Restrictions").nth(1).unwrap().split("\n## ").next().unwrap();
    let stated: Vec<_> = table.lines().filter_map(|row| row.split('`').nth(1)).collect();
    let untested: Vec<_> = stated.iter().filter(|name| !CASES.iter().any(|case| case.0 == **name)).collect();
    assert!(stated.len() > 40 && untested.is_empty(), "{untested:?}");
}

#[test]
fn a_fence_must_lie_on_every_path() {
    let code = |before: &str| {
        format!(
            "send.ugm (8|M0) null r2 r4:1 0x0 0x4000584; {before}; (W) send.ugm (1|M0) r9 r0 null:0 0x0 0x210641f; LAST:; END"
        )
    };
    assert!(!broken_rules("", "dg2", &code("nop")).contains("fence_before_end"));
    assert!(broken_rules("", "dg2", &code("(W&f0.0) jmpi LAST")).contains("fence_before_end"));
}

#[test]
fn the_scoreboard_is_checked_on_each_path_and_pipe() {
    let load = "send.ugm (16|M0) r12 r2 null:0 0x0 0x4100580 {$1}";
    let (float, user) = ("add (16|M0) r12.0<1>:f r4.0<1;1,0>:f 1.0:f", "add (16|M0) r20.0<1>:d r12.0<1;1,0>:d 1:w");
    let (other, wait) = ("mov (16|M0) r30.0<1>:f 0.0:f", "sync.nop null {$1.dst}");
    let (test, set) = ("cmp (16|M0) (lt)f0.0 null<1>:f r4.0<1;1,0>:f 1.0:f", "(W) mov (1|M0) f0.0<1>:uw 0:uw");
    for (text, expected) in [
        (format!("{float}; {user} {{F@1}}"), ""),
        (format!("{float}; {user} {{I@1}}"), "read_after_write"),
        (format!("{float}; {other}; {user} {{F@2}}"), ""),
        (format!("{other}; {float}; {user} {{F@2}}"), "read_after_write"),
        (format!("{float}; mov (16|M0) r12.0<1>:d 0:w"), "write_after_write"),
        (format!("{test}; {set}"), "write_after_write"),
        (format!("{test}; (f0.0) mov (16|M0) r9.0<1>:d 0:w; {set}"), ""),
        (format!("{test}; (f1.0) mov (16|M0) r9.0<1>:d 0:w; {set}"), "write_after_write"),
        (format!("{load}; {user} {{$1.dst}}"), ""),
        (format!("{load}; {user} {{$1.src}}"), "read_after_write"),
        (format!("{load}; mov (16|M0) r3.0<1>:d 0:w {{$1.src}}"), ""),
        (format!("{load}; mov (16|M0) r3.0<1>:d 0:w"), "write_after_read"),
        (format!("{load}; (W&f0.0) jmpi PAST; {wait}; PAST:; {user}"), "read_after_write"),
        (format!("AGAIN:; {user}; {load}; (W&f0.0) jmpi AGAIN; nop"), "read_after_write write_after_read"),
        (format!("call (16|M0) r100.0 SUB; {user}; END; SUB:; {load}; ret (16|M0) r100.0"), "read_after_write"),
        (format!("{load}; calla (16|M0) r100.0 r101.0; nop"), "pending_at_call"),
        ("mov (16|M0) r127.0<1>:d 0:w; END".into(), "read_after_write"),
        (format!("{float}; (W) or (1|M0) cr0.0<1>:ud cr0.0<0;1,0>:ud 0x30:uw"), "state_register"),
    ] {
        let found = broken_rules("", "bmg", &text);
        assert!(
            found.iter().all(|rule| expected.contains(rule)) && found.is_empty() == expected.is_empty(),
            "{text}: {found:?}"
        );
    }
}

#[test]
fn the_hazards_of_single_platforms_are_found_on_those() {
    let bytes = "mov (16|M0) r4.0<2>:ub r8.0<1;1,0>:uw; mov (16|M0) r4.1<2>:ub r9.0<1;1,0>:uw";
    let local =
        "send.slm (16|M0) r8 r2 null:0 0x0 0x2200500 {$1}; WAIT; (W) send.slm (1|M0) r12 r0 null:0 0x0 0x210001f {$2}";
    let (indirect, other) = ("mov (8|M0) r4.0<1>:d r[a0.0]<1;1,0>:d", "mov (8|M0) r9.0<1>:d 0:w");
    let flag = "cmp (8|M0) (lt)f0.0 null<1>:df r2.0<1;1,0>:df r4.0<1;1,0>:df {$1}; (f0.0) mov (8|M0) r9.0<1>:d 0:w";
    for (rule, platform, text, is_reported) in [
        ("empty_pipes", "dg2", format!("{indirect}; {other}"), true),
        ("empty_pipes", "dg2", format!("{indirect}; {other} {{A@1}}"), false),
        ("empty_pipes", "mtl", format!("{indirect}; {other}"), false),
        ("merged_write", "bmg", bytes.into(), true),
        ("merged_write", "bmg", format!("{bytes} {{I@1}}"), false),
        ("merged_write", "dg2", bytes.into(), false),
        ("message_order", "dg2", local.replace("WAIT", "nop"), true),
        ("message_order", "dg2", local.replace("WAIT", "sync.nop null {$1.dst}"), false),
        ("message_order", "bmg", local.replace("WAIT", "nop"), false),
        ("read_after_write", "mtl", flag.into(), true),
        ("read_after_write", "mtl", format!("{flag} {{$1.dst}}"), false),
    ] {
        assert_eq!(broken_rules("", platform, &text).contains(rule), is_reported, "{platform}: {text}");
    }
}

#[test]
fn a_payload_that_is_read_late_is_free_after_a_probe() {
    let (load, write) = ("send.ugm (16|M0) r12 r2 null:0 0x0 0x4100580 {$1}", "mov (16|M0) r3.0<1>:f 0.0:f");
    let probe = |register| format!("sync.nop null {{$1.src}}; (W) mov (1|M0) null<1>:ud r{register}.0<0;1,0>:ud");
    for (platform, text, is_reported) in [
        ("pvc", format!("{write} {{$1.src}}"), true),
        ("bmg", format!("{write} {{$1.src}}"), false),
        ("pvc", format!("{write} {{$1.dst}}"), false),
        ("pvc", format!("{}; {write}", probe(3)), true),
        ("pvc", format!("{}; {write} {{I@1}}", probe(3)), false),
        ("pvc", format!("{}; {write} {{I@1}}", probe(9)), true),
    ] {
        let found = broken_rules("", platform, &format!("{load}; {text}"));
        assert_eq!(Vec::from_iter(found), Vec::from_iter(is_reported.then_some("payload_reuse")), "{platform}: {text}");
    }
}
