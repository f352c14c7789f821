//! Mistakes in platforms, opcodes and messages are reported where they are written.

mod support;

use support::{assert_blamed, outcome};

const BASE: &str = "\
feature fast
feature faster needs fast
parameter width: number
platform old { width = 4; has fast, faster; aliases \"first\" }
enum type(bytes) { d(4) f(4) }
enum unit(far) { near(false) remote(true) }
clauses usual { allows predicate }
";

#[test]
fn mistakes_are_reported_at_their_line_and_column() {
    let cases = [
        ("^platfrom new : old {}", "did you mean `platform`?"),
        ("platform new : ^olde {}", "unknown platform `olde`"),
        ("platform new : ^new {}", "in a circle"),
        ("platform ^new {}", "gives no value for `width`"),
        ("platform ^FIRST : old {}", "defined twice"),
        ("platform new : old {\n    without ^fsat\n}", "did you mean `fast`?"),
        ("platform new : old { width = ^\"wide\" }", "expected a number"),
        ("platform new : old { width = ^4294967296 }", "at most 32 bits"),
        ("platform new : old { without fast; has ^faster }", "`faster` needs `fast`"),
        ("platform new : old ^{ has fast", "not closed"),
        ("feature ^fast", "first defined here"),
        ("feature new needs ^slow", "unknown feature"),
        ("parameter new: ^colour", "unknown parameter type"),
        ("enum new(a) { x(1) ^y }", "expected 1 values, found 0"),
        ("enum new(a) { x(1) y(^true) }", "type mismatch"),
        ("typeset new = d | ^q", "unknown type `q`"),
        ("opcode new(a, ^a) {}", "defined twice"),
        ("extend opcode ^new { types d }", "unknown opcode `new`"),
        ("opcode new(a) { types d }\nextend opcode new { types ^q }", "unknown type `q`"),
        ("opcode new(a: ^rwa) {}", "did you mean `raw`?"),
        ("opcode new(a) { needs ^slow }", "unknown feature"),
        ("opcode new(a) { types ^b: d }", "unknown operand `b`"),
        ("opcode new(a) { allows ^everything }", "unknown modifier"),
        ("opcode new(a) { with ^unusual }", "unknown clause list"),
        ("opcode new(a) { lanes in [^3] }", "an execution size is"),
        ("opcode new(a) { ^42 }", "syntax error"),
        ("opcode new(a, b) { ^text \"new {a}\" }", "leaves out `b`"),
        ("opcode new(a) { ^text \"new {a} {c}\" }", "unknown field or operand `c`"),
        ("opcode {name}(a) {} for name in [one, ^one]", "defined twice"),
        (
            "opcode {name}(a) { needs what } for (name, what) in [\n    (one, fast),\n    (two, ^slow),\n]",
            "unknown feature",
        ),
        ("opcode {name}(a) {} for (name, what) in [^one]", "a value for each of name, what"),
        ("message new(a: raw) { to: ^place }", "unknown enum"),
        ("message new(a: raw) { to: unit in [^far] }", "unknown value `far`"),
        ("message new(a: raw) { n: bits8 = ^256 }", "does not fit"),
        ("message new(a: raw) { to: unit; require to == ^3 }", "expected a value of `unit`, found a number"),
        ("message new(a: raw) { to: unit; size a = ^to.far }", "expected a number, found a condition"),
        ("message new(a: raw) { size a = lanes * ^height }", "unknown field, feature or number"),
    ];
    for (marked, words) in cases {
        assert_blamed(BASE, marked, words);
    }
}

#[test]
fn families_multiply_and_fill_in_docs() {
    let code =
        outcome(BASE, "/// Goes {way}.\nopcode {verb}_{way}(a) {} for verb in [shift, turn] for way in [left, right]")
            .unwrap();
    for name in ["shift_left", "shift_right", "turn_left", "turn_right"] {
        assert!(code.contains(&format!("pub fn {name}(")), "{name}");
    }
    assert!(code.contains("Goes right."));
}

#[test]
fn a_platform_loses_what_needs_a_feature_that_it_lacks() {
    let error =
        outcome(BASE, "platform new : old { without fast }\nplatform newer : new { without faster }").unwrap_err();
    assert!(error.contains("does not inherit `faster`"), "{error}");
}

#[test]
fn line_endings_and_byte_order_marks_change_nothing() {
    let text = "/// Café.\nplatform new : old {\n    width = 8\n}\n";
    assert_eq!(
        outcome(BASE, &format!("\u{feff}{}", text.replace('\n', "\r\n"))).unwrap(),
        outcome(BASE, text).unwrap()
    );
}

#[test]
fn damaged_definitions_never_panic() {
    let seed = r#"
/// Sends {what}.
message {name}(out data: raw | value, rest?: raw...) for (name, what) in [(get, "a, b"), (put, ())] {
    with usual; needs faster; is load; lanes in [1, 16]
    to: unit = remote in [near, remote]; count: bits8 in [1, 2]; wide: flag "w"; offset: bits16 signed
    types data: d | f, d if fast else emulated
    require not wide or to in [near] and count * 2 <= width because "no"
    size data = if to.far then round_up(lanes, width) else element_bytes(data)
    text "{name}.{to}{?x{count}?}{wide} {exec} {data}{offset} {rest}"
}
enum mode(a, b) { x(1, true) "X" | "x", y(2, false) }
platform new : old { width = 0x10; aliases "n"; without faster }
"#;
    outcome(BASE, seed).unwrap();
    let words = [
        "",
        " ",
        "\n",
        "_",
        "0",
        "é",
        "\"",
        "self",
        "type",
        "{name}",
        "not ",
        "(",
        "]",
        ",",
        "//",
        "///",
        "{?",
        " for x in [a] ",
    ];
    let mut rng = fastrand::Rng::with_seed(1);
    let rounds = std::env::var("FUZZ_ROUNDS").map_or(1000, |rounds| rounds.parse().unwrap());
    let accepted = (0..rounds).filter(|_| {
        let mut text = seed.to_owned();
        for _ in 0..rng.u8(1..3) {
            let start = text.floor_char_boundary(rng.usize(..text.len()));
            let end = text.floor_char_boundary(start + rng.usize(..6));
            text.replace_range(start..end, words[rng.usize(..words.len())]);
        }
        outcome(BASE, &text).is_ok()
    });
    assert!((1..rounds).contains(&accepted.count()));
}

#[test]
fn deep_nesting_is_refused() {
    let brackets = format!("opcode new(a) {{ require {}fast{} }}", "(".repeat(10_000), ")".repeat(10_000));
    assert!(outcome(BASE, &brackets).unwrap_err().contains("nest more than"));
    let conditions = format!("opcode new(a) {{ size a = {}1 }}", "if fast then 1 else ".repeat(10_000));
    assert!(outcome(BASE, &conditions).is_err());
}
