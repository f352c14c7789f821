//! No definition, however wrong, makes the checker or a generator panic.

#[path = "support/damage.rs"]
mod damage;

use xegen_tablegen::{Sources, compile};

const SEED: &str = include_str!("support/fuzz.def");

fn outcome(text: &str) -> Result<Vec<xegen_tablegen::Generated>, String> {
    let mut sources = Sources::default();
    sources.add("new.def", text);
    compile(&sources)
}

#[test]
fn damaged_definitions_of_every_kind_are_taken_or_refused() {
    outcome(SEED).unwrap_or_else(|message| panic!("{message}"));
    let (mut rng, mut taken, mut panics) = (damage::generator(), 0, Vec::new());
    for _ in 0..damage::rounds(500) {
        let text = damage::damaged(SEED, &mut rng);
        match std::panic::catch_unwind(|| outcome(&text)) {
            Ok(result) => taken += u32::from(result.is_ok()),
            Err(_) => panics.extend(text.lines().filter(|line| !SEED.contains(line)).map(str::to_owned)),
        }
    }
    assert!(panics.is_empty() && taken > 0, "{taken} were taken, and these lines panic: {panics:#?}");
}

#[test]
fn a_name_that_rust_cannot_spell_is_refused() {
    for (old, new) in [
        ("operation half", "operation _"),
        ("lane()", "self()"),
        ("fetch(address:", "fetch(_:"),
        ("implicit local_id:", "implicit _1:"),
    ] {
        assert!(outcome(&SEED.replace(old, new)).unwrap_err().contains("cannot be a name"), "{new}");
    }
}

#[test]
fn long_chains_are_refused_without_overflow() {
    let chain = |link: &dyn Fn(usize) -> String| (0..1000).map(link).collect::<String>();
    for text in [
        format!("opcode x(a) {{ require {} wide }}", "not ".repeat(20_000)),
        format!("opcode x(a) {{ size a = {} 1 }}", "1 + ".repeat(20_000)),
        format!("opcode x(a) {{ require {} wide }}", "wide implies ".repeat(20_000)),
        chain(&|n| format!("clauses c{n} {{ with c{} }}\n", n + 1)) + "clauses c1000 {}\nopcode x(a) { with c0 }",
        chain(&|n| format!("typeset t{n} = t{}\n", n + 1)) + "opcode x(a) { types t0 }",
        chain(&|n| format!("platform p{n} : p{} {{}}\n", n + 1)) + "platform p1000 : new {}",
        chain(&|n| format!("feature f{n} needs f{}\n", n + 1)),
    ] {
        assert!(outcome(&format!("{SEED}{text}")).is_err(), "{}", &text[..40]);
    }
}

#[test]
fn a_file_as_an_editor_saves_it_gives_the_same_code() {
    let saved = format!("\u{feff}{}", SEED.trim_end().replace("\n    ", "\n\t").replace('\n', " \r\n"));
    assert_eq!(outcome(&saved), outcome(SEED));
}
