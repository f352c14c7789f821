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

const VISA: &str = "\
enum shared_function { port }
opcode copy(out dst, src) { types d }
message read(out data: raw) { count: bits8 = 1; unit: shared_function = port; text \"read {count} {unit} {data}\" }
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

#[test]
fn mistakes_in_formulas_are_reported() {
    let cases = [
        ("term first.a = ^lane + 1", "unknown field"),
        ("term first.a = b\nterm first.b = ^a", "cannot use itself"),
        ("term first.a(x) = x.type.bytes\nterm first.b = ^a(dst, src0)", "takes 1 operands"),
        ("term first.a = dst.type.^bits", "unknown attribute"),
        ("term first.a = opcode == ^move", "unknown instruction"),
        ("term first.^latency = lanes == 1", "`latency` is a number"),
        ("restriction first.a = ^lanes from \"a manual\"", "type mismatch"),
        ("restriction first.a = on until ^lanes from \"a manual\"", "type mismatch"),
        ("restriction first.a = within(dst, ^flag) from \"a manual\"", "unknown register"),
        ("means first.^move { copy(dst, src0) }", "unknown instruction"),
        ("means first.mov { ^clone(dst, src0) }", "unknown opcode or meaning"),
        ("means first.mov { ^copy(dst) }", "has 2 operands"),
        ("means first.mov { copy(dst, ^src3) }", "unknown operand"),
    ];
    for (marked, words) in cases {
        assert_blamed(&format!("{BASE}{VISA}"), marked, words);
    }
}

#[test]
fn mistakes_in_descriptors_are_reported() {
    let cases = [
        ("descriptor first.^write { }", "unknown"),
        ("descriptor first.read { to ^cache }", "unknown"),
        ("descriptor first.read { count = 3:0; fixed ^3 = 1 }", "overlap at bit 3"),
        ("section first.a { count = 3:0 }\ndescriptor first.read { with a; free ^0 }", "overlap at bit 0"),
        ("descriptor first.read { count = ^32 }", "below 32"),
        ("descriptor first.read { ^unit = 1:0 }", "needs `as CODES`"),
        ("descriptor first.read { ^counts = 1:0 }", "did you mean `count`?"),
        ("descriptor first.read { count is ^many }", "expected a number"),
        ("descriptor first.read { sends ^address }", "unknown"),
        ("raw_message a = 3 { fixed 4 = 1; wide = ^4 }", "overlap at bit 4"),
        ("raw_message a = 3 { wide = ^4, 2 }", "one run of bits"),
        ("raw_message a = 3 { }\nraw_message ^a = 4 { }", "defined twice"),
    ];
    for (marked, words) in cases {
        assert_blamed(&format!("{BASE}{VISA}"), marked, words);
    }
}

#[test]
fn mistakes_in_lowerings_are_reported() {
    let cases = [
        ("lowering first.^clone { => mov(dst, src0) }", "unknown opcode"),
        ("lowering first.copy { => ^move(dst, src0) }", "unknown"),
        ("lowering first.copy { => mov(dst, ^src1) }", "unknown operand"),
        ("lowering first.copy { => mov(dst, ^middle), mov(middle, src0) }", "unknown operand"),
        ("lowering first.copy { => mov(^1, src0) }", "neither written nor negated"),
        ("lowering first.copy { => mov(dst, src0:^middle) }", "unknown view"),
        ("lowering first.copy { => ^mov(dst, src0, src0, src0, src0) }", "at most three sources"),
        ("lowering first.copy { if ^lanes => mov(dst, src0) }", "type mismatch"),
        ("lowering first.copy { => mov(dst, src0, on = ^2) }", "type mismatch"),
        ("lowering first.copy { narrows ^src2; => mov(dst, src0) }", "unknown operand"),
        ("precaution first.a = ^lanes from \"a manual\"", "type mismatch"),
    ];
    for (marked, words) in cases {
        assert_blamed(&format!("{BASE}{VISA}"), marked, words);
    }
}
