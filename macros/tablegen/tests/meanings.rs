//! Mistakes in meanings are reported where they are written.

mod support;

use support::{assert_blamed, outcome};

const BASE: &str = "\
platform only { }
enum type(bytes, is_float) { d(4, false) ud(4, false) f(4, true) df(8, true) }
enum test { eq, lt }
enum approximation(ulps) { inv(1) }
opcode plus(out dst, a, b) { types d | ud; types f | df }
opcode compare(out dst, a, b) { how: test; bias: bits8; allows predicate; types d }
message get(out data: raw, address: raw) { }
types number = i32 | f32
operation add(a: T, b: T) -> T where T: number { pure; uniform if operands; structural }
operation load(address: i32) -> i32 { reads memory; varying; structural }
";

#[test]
fn mistakes_are_reported_at_their_line_and_column() {
    let doubling = (0..12).map(|n| format!("function f{n}(x) => sum(f{0}(x), f{0}(x))\n", n + 1)).collect::<String>();
    let cases = [
        ("meaning ^ad(a, b) => a", "did you mean `add`?"),
        ("meaning ^plus(dst, a, b) => a", "marks its results with `out`"),
        ("meaning ^add(a) => a", "takes 2 operands, not 1"),
        ("meaning ^plus(out dst, a) => a", "not the operands of `plus`"),
        ("meaning ^plus(dst, out a, b) => b", "not the operands of `plus`"),
        ("meaning ^load(address) => address", "only a pure function"),
        ("meaning ^get(out data, address) => address", "only an opcode"),
        ("meaning add(a, ^a) => a", "defined twice"),
        ("meaning add(a:^q, b) => a", "unknown view"),
        ("meaning add(a, b) => ^summ(a, b)", "did you mean `sum`?"),
        ("meaning add(a, b) => ^sum(a)", "takes 2 operands, not 1"),
        ("meaning add(a, b) => sum(a, ^c)", "unknown value `c`"),
        ("meaning add(a, b) => xor(^a, b)", "expected integer, found real"),
        ("meaning add(a, b) => sum(a, ^1)", "expected real, found integer"),
        ("meaning add(a, b) => sum(a, ^1:i32)", "has no type"),
        ("meaning add(a, b) => ^a, b", "expected 1 values, found 2"),
        ("meaning add(a, b) => ^rtz sum(a, b)", "rounds nothing here"),
        ("meaning add(a, b) where a: f32 => ^rtx sum(a, b)", "unknown rounding mode"),
        ("meaning add(a, b) where a: f32 => sum<^i32>(a, b)", "unknown format"),
        ("meaning add(a, b) where a: f32 => approximate(^exp, a, b)", "unknown value `exp`"),
        ("meaning add(a, b) ^where a: i64 => a", "no such types"),
        ("meaning add(a, b) where ^c: i32 => a", "unknown operand"),
        ("meaning add(a, b) => width(^sum(a, b))", "only an operand has a type"),
        ("meaning plus(out dst, a, b) => ^dst", "an output has no value"),
        ("meaning plus(out dst, a, b) => choose(^predicate, a, b)", "unknown value"),
        ("meaning compare(out dst, a, b) => choose(^predicate, a, b)", "unknown value"),
        ("effects compare { predicate written }\nmeaning compare(out dst, a, b) => ^a", "expected 2 values, found 1"),
        ("effects plus { halves dst }\nmeaning plus(out dst, a, b) => ^product(a, b)", "expected integer, found real"),
        ("meaning compare.^gt(out dst, a, b) => a", "no field of `compare` can be `gt`"),
        ("meaning add(a, b) => a\nmeaning ^add(a, b) => b", "two meanings overlap"),
        ("meaning plus(out dst, a, b) where a: d => a\nmeaning ^plus(out dst, a, b) where b: d => b", "overlap"),
        ("function ^idle(x) => x", "no meaning calls `idle`"),
        ("function ^sum(x) => x", "is a primitive"),
        ("function again(x) => ^again(x)\nmeaning add(a, b) => again(a)", "cannot call itself"),
        ("function biased(x) => sum(x, ^bias)\nmeaning compare(out dst, a, b) => biased(a)", "unknown value"),
    ];
    for (marked, words) in cases {
        assert_blamed(BASE, marked, words);
    }
    let endless = format!("{doubling}function f12(x) => x\nmeaning add(a, b) => f0(a)");
    assert!(outcome(BASE, &endless).unwrap_err().contains("at most 2000 terms"));
}

#[test]
fn the_more_specific_meaning_comes_first() {
    let text = "meaning compare(out dst, a, b) => sum(a, bias)\nmeaning compare.lt(out dst, a, b) => less(a, b)";
    let code = outcome(BASE, text).unwrap();
    assert!(code.find("integer::less").unwrap() < code.find("integer::sum").unwrap());
}
