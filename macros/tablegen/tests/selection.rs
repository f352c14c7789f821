//! Mistakes in operations and rules are reported where they are written.

mod support;

use support::{assert_blamed, outcome};

const BASE: &str = "\
feature wide
feature triple
platform new { has wide, triple }
platform old : new { without wide, triple }
enum type(bytes) { d(4) ud(4) q(8) uq(8) f(4) }
opcode plus(out dst, a, b) {
    allows negate
    types d | ud
    types q | uq if wide
}
opcode plus3(out dst, a, b, c) { needs triple; types d }
types int = i32 | i64
operation add(a: T, b: T) -> T where T: int { pure; uniform if operands; commutes a, b }
operation half(a: i64) -> i32 { pure; uniform if operands; structural }
operation zext(a: S) -> T where S: int, T: int { pure; uniform if operands; widens; structural }
operation load(address: i32) -> i32 { reads memory; varying; structural }
rule add(a, b) => plus(result, a, b)
unsupported add<i64>(_, _) if not wide because \"it is narrow\"
";

#[test]
fn mistakes_are_reported_at_their_line_and_column() {
    let cases = [
        ("rule ^ad(a, 0) => plus(result, a, a)", "did you mean `add`?"),
        ("raw_message ask = 3 { kind = 3:0 }\nexpand load(a) => ask(a, ^a)", "`ask` has 1 fields"),
        ("raw_message ask = 3 { kind = 3:0 }\nexpand half(a) => ask(^a)", "type mismatch"),
        ("rule add(a, 0) => ^plos(result, a, a)", "did you mean `plus`?"),
        ("rule add(a, 0) => plus(result, a, ^b)", "unknown value `b`"),
        ("rule add(a, 0) if ^wyde => plus(result, a, a)", "unknown feature"),
        ("rule ^nws add(a, 0) => plus(result, a, a)", "unknown flag"),
        ("rule ^add(a) => plus(result, a, a)", "takes 2 operands, not 1"),
        ("rule add(a, 0) => ^plus(result, a)", "takes 3 operands, not 2"),
        ("rule add(a, ^1.5) => plus(result, a, a)", "type mismatch"),
        ("rule add<i32>(a, 0) => ^plus(result, a:f, a)", "there is no `plus` of d, f, d"),
        ("rule add<i32>(a, 0) => plus(result, ^a:q, a)", "cannot be read as that type"),
        ("rule add<i32>(a, 0) => ^plus3(result, -a, a, a)", "does not allow `negate`"),
        ("rule add(a, 0) => plus(^a, a, a)", "only `result` and temporaries"),
        ("rule ^add<i32>(a, 0) => {\n    let t: d\n    plus(t, a, a)\n}", "never writes `result`"),
        ("rewrite add<i64>(a, 0) => ^half(a)", "type mismatch"),
        ("rewrite add(a, 0) => ^zext(half(a))", "the pattern also matches i32"),
        ("rewrite add<i32>(a, 0) => half(^zext(zext(a)))", "cannot tell the type"),
        ("rule add(^load(p), b) => plus(result, p, b)", "cannot be folded"),
        (
            "rule add(a, 0) priority 1 => plus(result, a, a)\nrule ^add(add(a, b), 0) => plus(result, a, b)",
            "can never fire",
        ),
        ("expand add<i32>(a, _) => a\nrule ^add<i32>(a, 1) => plus(result, a, a)", "can never fire"),
        ("rule ^add(a, 1) if wide, not wide => plus(result, a, a)", "can never fire"),
        ("rewrite add(a, const c ^in 5..=1) => a", "can never fire"),
        ("rewrite add(a, 0) => a\nrewrite ^add(add(a, b), c) => a", "overlap at one priority"),
        ("rewrite add(a, const c in 0..=9) => a\nrewrite ^add(a, const c in 9..=20) => c", "overlap at one priority"),
        ("rule add<i64>(a, 1) if not wide priority 1 => ^plus(result, a, a)", "which old cannot run"),
        (
            "platform odd : old { has wide }\nrule add<i32>(a, 1) if wide => ^plus3(result, a, a, a)",
            "which odd cannot run",
        ),
        (
            "operation ^twice(a: int) -> i32 { pure; uniform }\nrule twice(a: i32) => plus(result, a, a)",
            "no lowering on new, old",
        ),
        ("intrinsic ^peek() -> i32 { pure }", "must state its effect and its uniformity"),
        ("emitter ^unused(a: int)", "no rule uses `unused`"),
        ("sequence ^unused(a) => plus(result, a, a)", "no rule uses `unused`"),
        ("sequence s(x) => plus(result, x, ^a)\nrule add(a, 0) => s(a)", "unknown value `a`"),
        ("sequence s(x) => plus(result, x, x)\nrule add(a, 0) => ^s(a, a)", "takes 1 operands, not 2"),
        ("sequence s(x) => ^s(x)\nrule add(a, 0) => s(a)", "at most 8 deep"),
        ("rule add(a, 0) => repeat i in 0..^a { plus(result, a, a) }", "expected a constant"),
        (
            "rule add(a, 0) => {\n    repeat i in 0..2 { plus(result, a, a) }\n    plus(result, a, ^i:d)\n}",
            "unknown value `i`",
        ),
        ("rule add(a, 0) => when ^mni(1, 2) { plus(result, a, a) }", "did you mean `min`?"),
        ("rule add(a, 0) => ^thread copy(result, a)", "chooses its own lanes"),
        (
            "rule add<i32>(a, 1) if wide => when 1 { ^plus3(result, a, a, a) }\nplatform odd : old { has wide }",
            "which odd cannot run",
        ),
    ];
    for (marked, words) in cases {
        assert_blamed(BASE, marked, words);
    }
}

#[test]
fn overlaps_that_are_decided_are_accepted() {
    let decided = [
        "rewrite add(a, 0) priority 1 => a\nrewrite add(add(a, b), c) => a",
        "rewrite add(a, const c in 0..=8) => a\nrewrite add(a, const c in 9..=20) => c\nrewrite add(a, 3) => a",
        "rewrite add(a, 0) if wide => a\nrewrite add(add(a, b), c) if not wide => a",
        "rule add<i32>(once add(a, b), c) => plus3(result, a, b, c)",
        "platform odd : old { has wide }\nrule add<i32>(a, 1) if wide => when triple { plus3(result, a, a, a) } else { copy(result, a) }",
        "emitter s(x: int)\nsequence s(x) => plus(result, x, x)\nrule add(a, 0) => s(a)",
    ];
    for text in decided {
        assert_eq!(outcome(BASE, text).err(), None, "{text}");
    }
}
