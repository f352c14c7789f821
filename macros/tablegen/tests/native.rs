//! Mistakes in the definitions of machine code are reported where they are written.

mod support;

use support::{assert_blamed, outcome};

const BASE: &str = "\
platform old { }
platform new : old { }
enum type(bytes) { d(4) f(4) }
bitfield lanes: number
bitfield on: flag
bitfield operand.type: type
encoding first { platforms old; opcode = 6:0; compacted = 29 }
encoding second : first { platforms new }
codes first.types { d = 0, f = 1 }
layout first.header { lanes = 18:16 }
layout first.plain { with header; dst.type = 39:36 as types }
native first.mov: plain = 0x61
register first.acc = 0x20..0x27
table first.sizes(18:16, 31) { (0, 0) (4, 1) }
";

#[test]
fn mistakes_are_reported_at_their_line_and_column() {
    let cases = [
        ("layout first.new { lanes = 18:16; on = ^17 }", "two fields overlap at bit 17"),
        ("layout first.new { with header; either { on = 40 } or { fixed ^16 = 1 } }", "overlap at bit 16"),
        ("layout first.new { on = ^29 }\nnative first.new: new = 1", "overlap at bit 29"),
        ("layout first.new { lanes = 9:8, ^8 }", "listed twice"),
        ("layout first.new { lanes = ^128 }", "below 128"),
        ("layout first.new { lanes = ^8:9 }", "HIGH:LOW"),
        ("layout first.new { on = ^9:8 }", "a flag has fewer bits"),
        ("layout first.new { ^lane = 8 }", "did you mean `lanes`?"),
        ("layout first.new { ^src0.type = 9:8 }", "needs `as CODES`"),
        ("layout first.new { src0.type = 9:8 as ^kinds }", "unknown codes"),
        ("layout first.new { src0.type is ^q }", "unknown value"),
        ("layout first.new { on is ^2 }", "type mismatch"),
        ("layout first.new { fixed 9:8 = ^4 }", "does not fit"),
        ("layout first.new { fixed 9:8, gap 1 = ^1 }", "does not fit"),
        ("layout first.new { with ^new }", "contain itself"),
        ("layout first.new { text ^\"{width}\" }", "unknown field"),
        ("layout first.new { text ^\"{dst:colour}\" }", "unknown view"),
        ("layout first.new { text ^\"{?{on}\" }", "needs its `?}`"),
        ("layout ^third.new { }", "unknown encoding"),
        ("layout first.^header { }", "defined twice"),
        ("codes second.types { d = 0, ^f = 0 }", "a code one value"),
        ("codes second.types { d = ^16 }", "does not fit"),
        ("native second.add: plain = ^0x61", "two instructions have this opcode"),
        ("native first.add: plain = ^0x80", "does not fit"),
        ("native first.add: ^plane = 1", "unknown layout"),
        ("native first.add: plain = 1 needs ^fast", "unknown feature"),
        ("register second.mme = ^0x27..0x2f", "two registers have one number"),
        ("bitfield ^lanes: flag", "defined twice"),
        ("bitfield new: ^colour", "unknown type"),
        ("encoding ^third { }", "it needs `opcode = BITS`"),
        ("encoding third : ^third { }", "in a circle"),
        ("encoding third : first { platforms ^new }", "defined twice"),
        ("encoding third : first { without ^add }", "inherits no instruction"),
        ("compaction first.plain { table sizes = 8; 63:56 = ^15:8 }", "overlap at bit 8"),
        ("compaction first.plain { ^9:8 = 15:8 }", "more bits than there is room for"),
        ("compaction first.plain { 71:64 = ^71:64 }", "below 64"),
        ("table first.^t(9:8) { (1) (2) }\ncompaction first.plain { table t = 9:8 }", "has 2 rows"),
        ("table first.t(9:8) { (1) ^(2, 3) }\ncompaction first.plain { table t = 8 }", "expected 1 numbers"),
    ];
    for (marked, words) in cases {
        assert_blamed(BASE, marked, words);
    }
}

#[test]
fn a_child_is_checked_with_its_own_parts_in_its_parents_layouts() {
    assert!(outcome(BASE, "layout second.header { lanes = 20:18 }").is_ok());
    assert!(outcome(BASE, "layout second.header { lanes = 37:35 }").unwrap_err().contains("overlap at bit 36"));
}
